// Rings of LPs, each with one token. Ring r holds the ids r, r + rings, and so on, so the ids hide who talks to whom.
// One ring has no parallelism at all.
#include <cmath>
#include <cstdint>
#include <fstream>
#include <string>
#include <tw/tw.hpp>

#include "support.hpp"

struct Setup {
  tw::LpId lps = 64;
  tw::LpId rings = 1;
  bool numbers_itself = false;
  std::string log;
  tw::Counter hops;
  tw::Tally digit;
  tw::Table<tw::LpId, tw::Time, std::uint64_t> seen;
};

struct Token {
  std::uint64_t hash;
};
struct Alarm {};

std::uint64_t constructed = 0;

template <bool kMovable>
class Stop {
 public:
  using Events = tw::Events<Token, Alarm>;
  static constexpr bool movable = kMovable;

  Stop(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    if (setup.numbers_itself) ++constructed;
    if (!setup.log.empty()) std::ofstream{setup.log, std::ios::app} << std::to_string(ctx.self()) + '\n';
    ctx.print("{} opens\n", ctx.self());
    ctx.count(setup.hops, 1000);
    if (ctx.self() < setup.rings) ctx.schedule(1, Token{ctx.self()});
  }

  void on(tw::Context& ctx, const Token& token) {
    hash_ = mix(hash_, token.hash + ctx.random()());
    ctx.count(setup_.hops);
    ctx.observe(setup_.digit, static_cast<double>(hash_ % 10));
    if (hash_ % 64 == 0) ctx.print("{} has {:016x} at {}\n", ctx.self(), hash_, ctx.now());
    // Most alarms are cancelled on the token's next visit, so a move finds live timers at every LP.
    ctx.cancel(alarm_);
    alarm_ = ctx.schedule(hash_ % 32 == 1 ? 0.5 : 1e6, Alarm{});
    ctx.send((ctx.self() + setup_.rings) % setup_.lps, 1, Token{hash_});
  }

  void on(tw::Context& ctx, const Alarm&) { ctx.record(setup_.seen, ctx.self(), ctx.now(), hash_); }

  void finish(tw::Context& ctx) const {
    ctx.print("{} closes with {:016x}\n", ctx.self(), hash_);
    if (constructed > setup_.lps) ctx.print("{} constructors ran in one process\n", constructed);
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(hash_, alarm_);
  }

 private:
  const Setup& setup_;
  std::uint64_t hash_ = 0;
  tw::Timer alarm_;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"placed", "Tokens that go round rings"};
  Setup setup;
  bool movable = false;
  std::string hint = "none";
  sim.option("--lps", setup.lps, "Number of LPs, a multiple of the rings").at_least(1);
  sim.option("--rings", setup.rings, "Number of rings").at_least(1);
  sim.option("--movable", movable, "Whether the LPs may migrate");
  sim.option("--hint", hint, "What group_by is given").one_of({"none", "ring", "nan"});
  sim.option("--global", setup.numbers_itself, "Constructors count themselves in a global");
  sim.option("--log", setup.log, "Constructors append their ids to this file");
  sim.default_end_time(200);
  setup.hops = sim.counter("hops", "Tokens passed on");
  setup.digit = sim.tally("digit", "A digit of each hash");
  setup.seen = sim.table<tw::LpId, tw::Time, std::uint64_t>("seen", {"stop", "time", "hash"});
  return sim.run(argc, argv, [&](tw::Model& model) {
    movable ? model.add<Stop<true>>(setup.lps, setup) : model.add<Stop<false>>(setup.lps, setup);
    if (hint == "ring") model.group_by([&](tw::LpId lp) { return lp % setup.rings; });
    if (hint == "nan") model.group_by([](tw::LpId lp) { return lp == 5 ? std::nan("") : 0.0; });
  });
}
