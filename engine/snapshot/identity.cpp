#include "engine/snapshot/identity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

namespace tw::engine {
namespace {

constexpr const char* kSeed = "the seed";
constexpr const char* kWarmup = "the warm-up";

template <class Number>
Number number_of(const Manifest& saved, const std::string& what) {
  const auto fact = std::ranges::find(saved.identity, what, &Fact::what);
  const std::string_view text = fact != saved.identity.end() ? fact->value : std::string_view{};
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) throw std::runtime_error("snapshot.json does not give " + what);
  return number;
}

/// Statistics can start afresh, but cannot be worked out again for another warm-up among the events that have run.
void check_new_warmup(const Manifest& saved, Time warmup) {
  if (saved.saved_at ? warmup >= *saved.saved_at : warmup > saved.totals.last_time) return;
  throw std::runtime_error(fmt::format("the warm-up must be {}, as in the saved run, or else {} {}; it is now {}",
                                       warmup_of(saved), saved.saved_at ? "at least" : "above", saved.time(), warmup));
}

std::string advice_on(const Fact& fact, bool branching) {
  if (fact.branchable) return "; --branch in place of --resume allows a change";
  return branching && fact.what.starts_with("--") ? "; a branch may change only what --help calls branchable" : "";
}

}  // namespace

std::vector<Fact> identity_of(const Job& job) {
  std::vector<Fact> facts = job.identity;
  facts.push_back({.what = kSeed, .value = fmt::format("{}", job.settings.seed), .branchable = true});
  facts.push_back({.what = kWarmup, .value = fmt::format("{}", job.settings.warmup), .branchable = true});
  facts.push_back({"the number of LPs", fmt::format("{}", job.population.size())});
  facts.push_back({"the hash of the LPs' types", fmt::format("{:016x}", hash_of_lp_types(job.population))});
  return facts;
}

std::vector<Branch::Change> compare_identity(const Manifest& saved, const Job& job) {
  const bool branching = job.settings.branches;
  std::map<std::string, std::string> unmatched;
  for (const Fact& fact : saved.identity) unmatched[fact.what] = fact.value;
  std::vector<Branch::Change> changes;
  for (const Fact& fact : identity_of(job)) {
    const auto then = unmatched.extract(Manifest::as_stored(fact.what));
    if (then ? then.mapped() == Manifest::as_stored(fact.value) : fact.may_be_new) continue;
    if (!branching || !fact.branchable) {
      throw std::runtime_error(fmt::format("{} was {} in the saved run, and is now '{}'{}", fact.what,
                                           then ? fmt::format("'{}'", then.mapped()) : "unknown", fact.value,
                                           advice_on(fact, branching)));
    }
    if (fact.what == kWarmup) check_new_warmup(saved, job.settings.warmup);
    const std::string name = fact.what == kSeed ? "seed" : fact.what == kWarmup ? "warmup" : fact.what;
    changes.push_back({name, then ? std::optional{then.mapped()} : std::nullopt, fact.value});
  }
  // An option that now names another file has no more use for the first.
  for (const Branch::Change& change : changes) unmatched.erase(checksum_fact(change.from.value_or("")));
  if (!unmatched.empty()) {
    throw std::runtime_error(fmt::format("the saved run had {}, and this one has not", unmatched.begin()->first));
  }
  return changes;
}

std::uint64_t seed_of(const Manifest& saved) { return number_of<std::uint64_t>(saved, kSeed); }

Time warmup_of(const Manifest& saved) { return number_of<Time>(saved, kWarmup); }

}  // namespace tw::engine
