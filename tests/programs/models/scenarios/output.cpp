// Text, rows and statistics, and when they appear.
#include <unistd.h>

#include <array>
#include <cstdio>
#include <iostream>

#include "scenario.hpp"

namespace {

/// Writes the same text through the engine, or with --variant libraries, through C and C++ streams in turn.
class Printer {
 public:
  Printer(tw::Context& ctx, const Setup& setup) : setup_(setup) { (*this)(ctx, ctx.self()); }

  std::uint64_t operator()(tw::Context& ctx, std::uint64_t hash) const {
    const std::string word(hash % 97 == 0 ? 10'000 : 3, static_cast<char>('a' + hash % 26));
    if (setup_.variant != "libraries") {
      ctx.print("{0} {1}\n{2}|{1}\n{1}!{1}{3}\n", ctx.self(), word, hash, ctx.self() + 1);
      return hash;
    }
    std::printf("%u %s\n", ctx.self(), word.c_str());
    std::cout << hash << '|';
    std::puts(word.c_str());
    ctx.print("{}", word);
    std::putchar('!');
    std::cout << word << ctx.self() + 1 << std::endl;
    std::fflush(stdout);
    return hash;
  }

 private:
  const Setup& setup_;
};

/// Does one of everything in its constructor, at each whole time, and in `finish`.
class Diarist {
 public:
  using Events = tw::Events<Tick>;

  Diarist(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    note(ctx, "born");
    ctx.schedule(1, Tick{});
  }

  void on(tw::Context& ctx, const Tick& /*tick*/) const {
    note(ctx, "said \"yes, well\"\nand left");
    ctx.schedule(1, Tick{});
  }

  void finish(tw::Context& ctx) const { note(ctx, "done"); }

 private:
  void note(tw::Context& ctx, std::string_view text) const {
    ctx.count(setup_.counted);
    ctx.observe(setup_.observed, ctx.now());
    ctx.record(setup_.rows, ctx.self(), ctx.now(), text);
    ctx.print("{} at {:g}\n", ctx.self(), ctx.now());
  }

  const Setup& setup_;
};

/// Observes values whose sum, taken in doubles, would depend on the order and lose the small ones.
class Accountant {
 public:
  using Events = tw::Events<Tick>;

  Accountant(tw::Context& ctx, const Setup& setup) : setup_(setup) { ctx.schedule(0, Tick{}); }

  void on(tw::Context& ctx, const Tick& /*tick*/) const {
    ctx.observe(setup_.observed, std::array{1e100, 3.0, -1e100}.at(ctx.self() % 3));
    ctx.count(setup_.counted, std::array<std::int64_t, 3>{1LL << 60, 1, -(1LL << 60)}.at(ctx.self() % 3));
    ctx.schedule(1, Tick{});
  }

 private:
  const Setup& setup_;
};

/// Counts its events for ever, and prints those up to time 3. With --variant stuck, LP 0's event at time 4 never ends.
class Metronome {
 public:
  using Events = tw::Events<Tick>;

  Metronome(tw::Context& ctx, const Setup& setup) : setup_(setup) { ctx.schedule(1, Tick{}); }

  void on(tw::Context& ctx, const Tick& /*tick*/) {
    ctx.count(setup_.counted);
    if (ctx.now() <= 3) ctx.print("{} beats at {:g}\n", ctx.self(), ctx.now());
    if (setup_.variant == "stuck" && ctx.self() == 0 && ctx.now() == 4) {
      // Past the engine, since this event will never commit.
      const volatile bool told = write(STDERR_FILENO, "stuck\n", 6) > 0;
      while (told) {
      }
    }
    hash_ = churn(hash_, 1000);
    ctx.schedule(1, Tick{});
  }

  void finish(tw::Context& ctx) const { ctx.print("finished with {:x}\n", hash_); }

 private:
  const Setup& setup_;
  std::uint64_t hash_ = 0;
};

/// Prints --size bytes at time 1, and then ticks in silence. It tells standard error when it reaches time 500,000.
class Orator {
 public:
  using Events = tw::Events<Tick>;

  Orator(tw::Context& ctx, const Setup& setup) : setup_(setup) { ctx.schedule(1, Tick{}); }

  void on(tw::Context& ctx, const Tick& /*tick*/) const {
    if (ctx.now() == 1) ctx.print("{:{}}", "", setup_.size);
    if (ctx.now() < 500'000) return static_cast<void>(ctx.schedule(1, Tick{}));
    std::fprintf(stderr, "LP %u is done\n", ctx.self());
  }

 private:
  const Setup& setup_;
};

}  // namespace

Scenarios output_scenarios() {
  return {{"print", populate<Courier<Printer>>},
          {"diary", populate<Diarist>},
          {"sums", populate<Accountant>},
          {"orator", populate<Orator>},
          {"metronome", populate<Metronome>}};
}
