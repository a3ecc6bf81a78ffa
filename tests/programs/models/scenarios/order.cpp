// Which events run, in what order, and how a run ends.
#include <array>
#include <cstdlib>
#include <deque>

#include "scenario.hpp"

namespace {

struct Ball {
  std::uint64_t hash;
  std::uint64_t throws_left;
};

/// Prints every event of a tangle of ties, zero delays and cancelled timers. reference.py does the same in Python.
class Juggler {
 public:
  using Events = tw::Events<Ball>;

  Juggler(tw::Context& ctx, const Setup& setup) : setup_(setup), hash_(mix(ctx.self(), setup.size)) {
    ctx.print("{} starts at {:g}\n", ctx.self(), ctx.now());
    for (int i = 0; i < 3; ++i) toss(ctx, setup.size);
  }

  void on(tw::Context& ctx, const Ball& ball) {
    hash_ = mix(hash_, ball.hash);
    if (setup_.variant == "stop" && ctx.now() >= 20 && hash_ % 16 == 0) ctx.stop();
    ctx.print("{} catches {:016x} at {:g}\n", ctx.self(), ball.hash, ctx.now());
    ctx.count(setup_.counted);
    if (ball.throws_left > 0) toss(ctx, ball.throws_left - 1);
  }

  void finish(tw::Context& ctx) const { ctx.print("{} ends at {:g}\n", ctx.self(), ctx.now()); }

 private:
  std::uint64_t draw(std::uint64_t choices) { return (hash_ = mix(hash_, 1)) % choices; }
  tw::Time delay() { return std::array{0.0, 0.0, 1e-20, 1.0, 1.0, 2.0}.at(draw(6)); }

  void toss(tw::Context& ctx, std::uint64_t throws_left) {
    const auto to = static_cast<tw::LpId>(draw(ctx.lp_count()));
    const tw::Time flight = delay();
    ctx.send(to, flight, Ball{hash_, throws_left});
    const tw::Time wait = delay();
    const tw::Timer timer = ctx.schedule(wait, Ball{hash_, 0});
    timers_.at(draw(timers_.size())) = timer;
    ctx.cancel(timers_.at(draw(timers_.size())));
  }

  const Setup& setup_;
  std::uint64_t hash_;
  std::array<tw::Timer, 3> timers_;
};

struct Alarm {
  int number;
};

/// Sets alarms 1, 2 and 3 for those times. The first cancels in the way that --variant names.
class Sleeper {
 public:
  using Events = tw::Events<Alarm>;

  Sleeper(tw::Context& ctx, const Setup& setup)
      : variant_(setup.variant),
        first_(ctx.schedule(1, Alarm{1})),
        second_(ctx.schedule(2, Alarm{2})),
        third_(ctx.schedule(3, Alarm{3})) {
    if (variant_ == "in-constructor") ctx.cancel(first_);
  }

  void on(tw::Context& ctx, const Alarm& alarm) {
    ctx.print("{} ", alarm.number);
    if (variant_ == "fired" && alarm.number == 2) ctx.cancel(first_);
    if (variant_ == "twice" && alarm.number <= 2) ctx.cancel(third_);
    if (alarm.number != 1) return;
    if (variant_ == "default") ctx.cancel(tw::Timer{});
    if (variant_ == "running") ctx.cancel(first_);
    if (variant_ == "at-once") ctx.cancel(ctx.schedule(0, Alarm{4}));
    if (variant_ == "last") ctx.cancel(third_);
    if (variant_ == "twin") {
      ctx.schedule(1, Alarm{4});
      ctx.cancel(second_);
      ctx.cancel(second_);
    }
  }

  void finish(tw::Context& ctx) const { ctx.print("until {:g}", ctx.now()); }

 private:
  const std::string& variant_;
  tw::Timer first_, second_, third_;
};

/// Like a transport protocol: each packet sets a timeout far ahead, and all but one in a hundred are cancelled.
class Retransmitter {
 public:
  using Events = tw::Events<Ball, Alarm>;

  Retransmitter(tw::Context& ctx, const Setup& setup) : setup_(setup) { ctx.schedule(0, Ball{ctx.self(), setup.size}); }

  void on(tw::Context& ctx, const Ball& ball) {
    if (ball.throws_left == 0) return;
    if (ball.throws_left % 100 == 0) {
      ctx.schedule(1e6, Alarm{1});
    } else {
      unanswered_.push_back(ctx.schedule(1e6, Alarm{0}));
    }
    if (unanswered_.size() > 50) answer(ctx);
    const std::uint64_t hash = mix(ball.hash, ctx.self());
    ctx.send(static_cast<tw::LpId>(hash % ctx.lp_count()), 1, Ball{hash, ball.throws_left - 1});
  }

  void on(tw::Context& ctx, const Alarm& alarm) {
    ctx.count(setup_.counted, alarm.number);
    ctx.require(alarm.number == 1 || !unanswered_.empty(), "a cancelled timer fired");
    if (alarm.number == 0) unanswered_.pop_front();
  }

 private:
  void answer(tw::Context& ctx) {
    ctx.cancel(unanswered_.front());
    unanswered_.pop_front();
  }

  const Setup& setup_;
  std::deque<tw::Timer> unanswered_;
};

/// Cancels --size timers in one event, which leaves it nothing to do.
class Quitter {
 public:
  using Events = tw::Events<Alarm>;

  Quitter(tw::Context& ctx, const Setup& setup) {
    ctx.schedule(1, Alarm{0});
    for (std::uint64_t i = 0; i < setup.size; ++i) timers_.push_back(ctx.schedule(10, Alarm{1}));
  }

  void on(tw::Context& ctx, const Alarm& /*alarm*/) const {
    for (const tw::Timer& timer : timers_) ctx.cancel(timer);
  }

 private:
  std::deque<tw::Timer> timers_;
};

/// An argument that tells how often it was copied.
struct Witness {
  Witness() = default;
  Witness(const Witness& other) : copies(other.copies + 1) {}
  int copies = 0;
};

class Member {
 public:
  using Events = tw::Events<>;

  Member(tw::Context& /*ctx*/, const std::string& group, const Witness& witness) : group_(group), witness_(witness) {}
  Member(const Member&) = delete;
  ~Member() { std::abort(); }

  void finish(tw::Context& ctx) const {
    ctx.print("{} of {} in {}, {} copy\n", ctx.self(), ctx.lp_count(), group_, witness_.copies);
  }

 private:
  const std::string& group_;
  const Witness& witness_;
};

/// Each group is named for the id that the `add` before it returned.
void add_groups(tw::Model& model, const Setup& /*setup*/) {
  const Witness witness;
  tw::LpId first = 0;
  for (const std::uint64_t count : {0, 2, 0, 1, 1, 0}) {
    first = model.add<Member>(count, "the group after " + std::to_string(first), witness);
  }
}

}  // namespace

Scenarios order_scenarios() {
  return {{"juggle", populate<Juggler>},
          {"alarms", populate<Sleeper>},
          {"timeouts", populate<Retransmitter>},
          {"quitters", populate<Quitter>},
          {"groups", add_groups},
          {"nothing", [](tw::Model& /*model*/, const Setup& /*setup*/) {}}};
}
