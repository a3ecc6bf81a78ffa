// Models that are far larger or slower in one respect than their author meant.
#include <unistd.h>

#include <cstdio>

#include "scenario.hpp"

namespace {

/// Tells standard error, and returns once the file `go` is in the working folder.
void wait_for_leave() {
  static_cast<void>(std::fputs("waiting\n", stderr));
  while (access("go", F_OK) != 0) usleep(1000);
}

/// Ticks at each whole time, and can be saved. LP 0 waits for leave at the --place of its constructor or `finish`, and
/// with --variant stop, it stops the run at time 3. With --variant chatty, each tick prints.
class Waiter {
 public:
  using Events = tw::Events<Tick>;

  Waiter(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    if (setup.place == "constructor" && ctx.self() == 0) wait_for_leave();
    ctx.schedule(1, Tick{});
  }

  void on(tw::Context& ctx, const Tick& /*tick*/) {
    hash_ = churn(hash_, 10'000);
    ctx.count(setup_.counted);
    ctx.record(setup_.rows, ctx.self(), ctx.now(), "tick");
    if (setup_.variant == "chatty" || (ctx.now() == 1 && ctx.self() == 0)) ctx.print("under way\n");
    if (setup_.variant == "stop" && ctx.now() == 3) ctx.stop();
    ctx.schedule(1, Tick{});
  }

  void finish(tw::Context& ctx) const {
    if (setup_.place == "finish" && ctx.self() == 0) wait_for_leave();
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(hash_);
  }

 private:
  const Setup& setup_;
  std::uint64_t hash_ = 0;
};

void add_waiters(tw::Model& model, const Setup& setup) {
  if (setup.place == "build") wait_for_leave();
  model.add<Waiter>(setup.lps, setup);
}

/// Writes --size numbered lines at the --place of its constructor, one handler, as many handlers, or `finish`. The
/// --variant is print, printf, rows or counts; with failing, it prints and counts, and LP 1 then fails.
class Flooder {
 public:
  using Events = tw::Events<Tick>;

  Flooder(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    if (setup.place == "constructor") flood(ctx);
    ctx.schedule(1, Tick{});
  }

  void on(tw::Context& ctx, const Tick& /*tick*/) {
    if (setup_.place == "handler") flood(ctx);
    if (setup_.place != "handlers") return;
    write_line(ctx);
    if (lines_ < setup_.size) ctx.schedule(1, Tick{});
  }

  void finish(tw::Context& ctx) {
    if (setup_.place == "finish") flood(ctx);
  }

 private:
  void flood(tw::Context& ctx) {
    while (lines_ < setup_.size) write_line(ctx);
    ctx.require(setup_.variant != "failing" || ctx.self() != 1, "the dam has burst");
  }

  void write_line(tw::Context& ctx) {
    const std::string text = fmt::format("{} {}", ctx.self(), lines_++);
    const std::string padded = text + std::string(999 - text.size(), '.');
    ctx.count(setup_.counted);
    if (setup_.variant == "printf") {
      std::puts(padded.c_str());
    } else if (setup_.variant == "rows") {
      ctx.record(setup_.rows, ctx.self(), ctx.now(), padded);
    } else if (setup_.variant == "counts") {
      for (int i = 0; i < 63; ++i) ctx.count(setup_.counted);
    } else {
      ctx.print("{}\n", padded);
    }
  }

  const Setup& setup_;
  std::uint64_t lines_ = 0;
};

/// LP 0 schedules --size events at the --place of its constructor or a handler. The --variant gives their times: equal,
/// ascending or descending; with cancelled, they ascend and every other is cancelled.
class Planner {
 public:
  using Events = tw::Events<Tick, Parcel>;

  Planner(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    if (ctx.self() != 0) return;
    setup.place == "constructor" ? on(ctx, Tick{}) : static_cast<void>(ctx.schedule(1, Tick{}));
  }

  void on(tw::Context& ctx, const Tick& /*tick*/) const {
    const bool equal = setup_.variant == "equal";
    const bool descending = setup_.variant == "descending";
    const bool cancelling = setup_.variant == "cancelled";
    for (std::uint64_t i = 0; i < setup_.size; ++i) {
      const std::uint64_t place = descending ? setup_.size - 1 - i : i;
      const tw::Timer timer = ctx.schedule(equal ? 1 : static_cast<double>(1 + place), Parcel{place});
      if (cancelling && i % 2 == 1) ctx.cancel(timer);
    }
  }

  void on(tw::Context& ctx, const Parcel& parcel) {
    ctx.require(parcel.hash >= next_place_, "an event ran out of order");
    next_place_ = parcel.hash + 1;
  }

 private:
  const Setup& setup_;
  std::uint64_t next_place_ = 0;
};

/// Observes a few values in each of the --more-tallies.
class Surveyor {
 public:
  Surveyor(tw::Context& ctx, const Setup& setup) {
    for (const tw::Tally tally : setup.more_tallies) {
      for (int i = 0; i < 4; ++i) ctx.observe(tally, ctx.random().exponential(1));
    }
  }
  using Events = tw::Events<>;
};

}  // namespace

Scenarios accident_scenarios() {
  return {
      {"wait", add_waiters}, {"flood", populate<Flooder>}, {"plan", populate<Planner>}, {"survey", populate<Surveyor>}};
}
