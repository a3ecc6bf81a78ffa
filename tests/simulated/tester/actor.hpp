// The LP of the generated models. `World` is the engine or the reference simulator.
#pragma once

#include <array>
#include <bit>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/vector.hpp>
#include <cmath>
#include <map>
#include <vector>

#include "tests/simulated/tester/plan.hpp"

namespace tw::simulated {

struct Nudge {};
struct Ping {
  std::uint64_t value;
};
/// Too long to be inline.
struct Letter {
  std::array<std::uint64_t, 6> words;
};
struct Parcel {
  std::vector<std::uint64_t> words;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(words);
  }
};

/// An LP's event by its number, and a hash of all that the LP has seen up to and with it.
struct Step {
  LpId lp;
  std::uint32_t number;
  std::uint64_t hash;
};

constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return (hash ^ hash >> 29) + 1;
}

inline constexpr std::size_t kNarrowWords = 2;
inline constexpr std::size_t kWideWords = 90;

/// All that it reads goes into its hash, and the hash into all that it writes, so one wrong byte changes the answer.
template <class World, std::size_t Words>
class Actor {
 public:
  using Context = typename World::Context;
  using Events = tw::Events<Nudge, Ping, Letter, Parcel>;
  static constexpr bool movable = Words == kNarrowWords;

  Actor(Context& ctx, const Plan* plan, const World* world)
      : plan_(*plan), world_(*world), hash_(ctx.self()), fuel_(own(ctx).fuel) {
    touch_memory(ctx);
    report(ctx);
    for (std::uint32_t i = 0; i < plan_.first_sends; ++i) send(ctx);
    meet_fate(ctx, 0);
  }

  void on(Context& ctx, const Nudge& /*nudge*/) { handle(ctx, 0); }
  void on(Context& ctx, const Ping& ping) { handle(ctx, ping.value); }
  void on(Context& ctx, const Letter& letter) { handle(ctx, hash_of(letter.words)); }
  void on(Context& ctx, const Parcel& parcel) { handle(ctx, hash_of(parcel.words)); }

  void finish(Context& ctx) {
    for (const auto& [key, value] : notes_) absorb(key + value);
    ctx.print("LP {} ends at {} after {}: {:x}\n", ctx.self(), ctx.now(), handled_,
              hash_ + hash_of(words_) + hash_of(heap_));
    report(ctx);
    meet_fate(ctx, Plan::kFinish);
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(hash_, handled_, fuel_, timers_, words_, heap_, notes_);
  }

 private:
  void handle(Context& ctx, std::uint64_t content) {
    absorb(mix(content, std::bit_cast<std::uint64_t>(ctx.now())));
    const Step step{ctx.self(), ++handled_, hash_};
    const Mishap doom = world_.begin(ctx, step);
    const std::int64_t part_ns = own(ctx).event_ns * static_cast<std::int64_t>(1 + below(ctx, 8)) / 12;

    // State is written, and sends are staged, on both sides of each point at which the event can be left.
    world_.work(part_ns);
    touch_memory(ctx);
    if (chance(ctx, plan_.poll)) ctx.poll();
    send(ctx);
    if (chance(ctx, plan_.timer)) use_timer(ctx);
    if (chance(ctx, plan_.guard)) {
      [[maybe_unused]] const typename World::Guard guard;
      world_.work(part_ns);
    }
    report(ctx);
    world_.work(part_ns);
    if (doom != Mishap::none) world_.suffer(ctx, doom);
    meet_fate(ctx, handled_);
    touch_memory(ctx);
    if (chance(ctx, plan_.burst)) {
      for (std::uint64_t more = 1 + below(ctx, chance(ctx, 0.1) ? 120 : 3); more != 0; --more) send(ctx);
    }
    world_.end(step);
  }

  void meet_fate(Context& ctx, std::uint32_t number) {
    if (plan_.mishap != Mishap::none && ctx.self() == plan_.mishap_lp && number == plan_.mishap_event)
      world_.suffer(ctx, plan_.mishap);
  }

  void touch_memory(Context& ctx) {
    stir(words_[below(ctx, Words)]);
    if (handled_ < own(ctx).allocates_from) return;
    if (heap_.empty() || chance(ctx, 0.03)) {
      heap_.resize(1 + own(ctx).heap_words / 2 + below(ctx, 1 + own(ctx).heap_words / 2), hash_);
      heap_.shrink_to_fit();
    }
    stir(heap_[below(ctx, heap_.size())]);
    stir(heap_[heap_.size() - 1 - below(ctx, std::min<std::size_t>(heap_.size(), 16))]);
    const std::uint64_t key = below(ctx, 12);
    chance(ctx, 0.6) ? stir(notes_[key]) : absorb(notes_.erase(key));
  }

  void send(Context& ctx) {
    if (fuel_ == 0) return;
    --fuel_;
    const LpId to = chance(ctx, plan_.to_self) ? ctx.self() : static_cast<LpId>(below(ctx, ctx.lp_count()));
    const Time after = delay(ctx);
    if (chance(ctx, plan_.parcel)) {
      ctx.send(to, after, Parcel{std::vector<std::uint64_t>(below(ctx, 1 + plan_.most_parcel_words), hash_)});
    } else if (chance(ctx, 0.15)) {
      ctx.send(to, after, Letter{{hash_, 1, 2, 3, 4, ~hash_}});
    } else if (chance(ctx, 0.1)) {
      ctx.send(to, after, Nudge{});
    } else {
      ctx.send(to, after, Ping{hash_});
    }
  }

  /// A timer is kept after it has fired or been cancelled, so it is often cancelled again.
  void use_timer(Context& ctx) {
    typename World::Timer& timer = timers_[below(ctx, timers_.size())];
    if (chance(ctx, 0.7)) ctx.cancel(timer);
    if (fuel_ == 0 || chance(ctx, 0.2)) return;
    --fuel_;
    const Time after = chance(ctx, plan_.far_timer) ? 1e9 : 3 * delay(ctx);
    timer = chance(ctx, 0.3) ? ctx.schedule(after, Letter{{hash_}}) : ctx.schedule(after, Ping{hash_});
    if (chance(ctx, 0.1)) ctx.cancel(timer);
  }

  void report(Context& ctx) {
    if (chance(ctx, plan_.text)) ctx.print("{} at {}: {:x}\n", ctx.self(), ctx.now(), hash_);
    if (chance(ctx, plan_.text)) ctx.record(world_.table, ctx.self(), hash_);
    if (chance(ctx, plan_.long_text)) ctx.print("{:.>3000}\n", hash_);
    if (chance(ctx, plan_.statistic)) ctx.count(world_.counter, static_cast<std::int64_t>(hash_ % 100) - 30);
    if (chance(ctx, plan_.statistic)) ctx.observe(world_.tally, static_cast<double>(hash_ % 1000) / 7);
  }

  Time delay(Context& ctx) {
    const Time least = chance(ctx, plan_.short_delay) ? 0 : plan_.lookahead;
    return least + delay_beyond_lookahead(ctx);
  }

  Time delay_beyond_lookahead(Context& ctx) {
    const Time spread = static_cast<Time>(below(ctx, 1 << 20)) / (1 << 19);
    switch (plan_.delays) {
      case Plan::Delays::spread:
        return spread;
      case Plan::Delays::whole_numbers:
        return std::floor(1.5 * spread);
      case Plan::Delays::mostly_zero:
        return chance(ctx, 0.8) ? 0 : spread;
      case Plan::Delays::all_zero:
        return 0;
      case Plan::Delays::many_scales:
        // The least of these vanish when they are added to the time.
        return std::ldexp(spread, 4 - static_cast<int>(below(ctx, 64)));
    }
    return 0;
  }

  const Plan::Lp& own(Context& ctx) const { return plan_.lps[ctx.self()]; }
  std::uint64_t below(Context& ctx, std::uint64_t bound) {
    return mix(ctx.random()(), plan_.steady ? 0 : hash_) % bound;
  }
  bool chance(Context& ctx, double probability) {
    return static_cast<double>(below(ctx, 1 << 20)) < probability * (1 << 20);
  }
  void absorb(std::uint64_t value) { hash_ = mix(hash_, value); }
  void stir(std::uint64_t& word) {
    absorb(word);
    word = hash_;
  }
  static std::uint64_t hash_of(const auto& words) {
    std::uint64_t hash = words.size();
    for (const std::uint64_t word : words) hash = 31 * hash + word;
    return hash;
  }

  const Plan& plan_;
  const World& world_;
  std::uint64_t hash_;
  std::uint32_t handled_ = 0;
  std::uint32_t fuel_;
  std::array<typename World::Timer, 2> timers_{};
  std::array<std::uint64_t, Words> words_{};
  std::vector<std::uint64_t> heap_;
  std::map<std::uint64_t, std::uint64_t> notes_;
};

}  // namespace tw::simulated
