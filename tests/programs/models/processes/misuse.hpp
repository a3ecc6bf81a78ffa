// Mistakes that compile, and models whose processes cannot be saved.
#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "setup.hpp"

struct Crate {
  std::array<int, 20> numbers{};
};
struct Introduction {
  tw::ProcessId process;
};

inline tw::Resource ownerless_desk{1};
inline tw::Resource* first_lps_desk = nullptr;

/// LP 1 makes the mistake, at time 1.
class Misuser {
 public:
  using Events = tw::Events<Note, Crate, Introduction>;

  Misuser(tw::Context& ctx, const Setup& setup) : ctx_(ctx), mistake_(setup.variant) {
    if (ctx.self() != 0) return;
    if (is("other-lps-resource")) first_lps_desk = &desk_;
    ctx.send(1, 0.5, Introduction{ctx.start(sleep(2))});
    is("long-event-by-reference") ? ctx.send(1, 1, Crate{}) : ctx.send(1, 1, Note{});
  }

  void on(tw::Context& /*ctx*/, const Introduction& introduction) { stranger_ = introduction.process; }
  void on(tw::Context& ctx, const Crate& crate) { ctx.start(keep(crate.numbers[3])); }
  void on(tw::Context& ctx, const Note& note) {
    const int local = 0;
    if (is("event-by-reference")) ctx.start(keep(note.number));
    if (is("local-by-pointer")) ctx.start(point_at(&local));
    if (is("lambda-captures")) ctx.start([&]() -> tw::Process { co_await ctx.wait(local); }());
    if (is("never-started")) static_cast<void>(sleep(1));
    try {
      own_ = ctx.start(misbehave());
    } catch (...) {
      ctx.print("the starter caught it\n");
    }
    if (is("uncaught-interrupt")) ctx.interrupt(own_);
  }

  void finish(tw::Context& ctx) {
    if (is("start-in-finish") && ctx.self() == 1) ctx.start(sleep(1));
  }

 private:
  [[nodiscard]] bool is(const char* mistake) const { return mistake_ == mistake; }

  tw::Process sleep(tw::Time delay) { co_await ctx_.wait(delay); }
  tw::Process keep(const int& number) { co_await ctx_.wait(number); }
  tw::Process point_at(const int* number) { co_await ctx_.wait(*number); }
  tw::Process queue_at(tw::Resource& desk) { const tw::Claim claim = co_await desk.claim(); }

  tw::Process misbehave() {
    if (is("throw-at-once")) throw std::runtime_error("out of ink");
    co_await ctx_.wait(0);
    if (is("throw")) throw std::runtime_error("out of ink");
    if (is("negative-delay")) co_await ctx_.wait(-1);
    if (is("nan-delay")) co_await ctx_.wait(std::nan(""));
    if (is("negative-patience")) static_cast<void>(co_await desk_.claim({.patience = -1}));
    if (is("negative-patience-to-receive")) co_await ctx_.receive<Note>(-2);
    if (is("no-capacity")) tw::Resource{0};
    if (is("negative-capacity")) tw::Store<int>{-1};
    if (is("overfull-stock")) tw::Stock{1, 2};
    if (is("negative-amount")) co_await tank_.take(-1);
    if (is("amount-above-capacity")) co_await tank_.put(11);
    if (is("other-lps-resource")) static_cast<void>(co_await first_lps_desk->claim());
    if (is("ownerless-resource")) static_cast<void>(co_await ownerless_desk.claim());
    if (is("other-lps-process")) ctx_.interrupt(stranger_);
    if (is("join-self")) co_await ctx_.join(own_);
    if (is("unlisted-event")) co_await ctx_.receive<double>();
    if (is("never-awaited")) static_cast<void>(ctx_.wait(1));
    if (is("awaited-twice")) {
      tw::Process process = sleep(0);
      for (int i = 0; i < 2; ++i) co_await std::move(process);  // NOLINT(bugprone-use-after-move): the mistake
    }
    if (is("destroyed-with-a-line") || is("moved-in-use")) {
      std::vector<tw::Resource> desks;
      const tw::Claim claim = co_await desks.emplace_back(1).claim();
      if (is("moved-in-use")) desks.emplace_back(1);
      ctx_.start(queue_at(desks[0]));
    }
  }

  tw::Context& ctx_;
  const std::string& mistake_;
  tw::Resource desk_{1};
  tw::Stock tank_{10};
  tw::ProcessId own_;
  tw::ProcessId stranger_;
};

/// It claims to be serialisable, so only its first process or resource shows that it is not.
template <bool kMovable>
class Saveable {
 public:
  using Events = tw::Events<Note>;
  static constexpr bool movable = kMovable;

  Saveable(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    if (setup.variant == "early") ctx.start(sleep(ctx));
    if (setup.variant == "resource") desk_ = std::make_unique<tw::Resource>(1);
    ctx.schedule(1, Note{});
  }

  void on(tw::Context& ctx, const Note& note) {
    if (setup_.variant == "late" && ctx.now() == 5) ctx.start(sleep(ctx));
    ctx.count(setup_.arrived);
    ctx.schedule(1, note);
  }

  template <class Archive>
  void serialize(Archive& /*archive*/) {}

 private:
  static tw::Process sleep(tw::Context& ctx) { co_await ctx.wait(1); }

  const Setup& setup_;
  std::unique_ptr<tw::Resource> desk_;
};
