// Short scripts that print what happens when. test_processes.py holds what each must print.
#pragma once

#include <cereal/types/string.hpp>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "setup.hpp"

constexpr tw::Time kForever = std::numeric_limits<tw::Time>::infinity();

struct Letter {
  std::string text;
  template <class Archive>
  void serialize(Archive& archive) {
    archive(text);
  }
};

class Stories {
 public:
  using Events = tw::Events<Note, Letter>;

  Stories(tw::Context& ctx, const Setup& setup) : ctx_(ctx), setup_(setup) {
    const std::map<std::string, tw::Process (Stories::*)()> stories{
        {"start", &Stories::start},         {"calls", &Stories::calls},
        {"receive", &Stories::receive},     {"until", &Stories::until},
        {"interrupt", &Stories::interrupt}, {"join", &Stories::join},
        {"first", &Stories::first},         {"all", &Stories::all},
        {"priority", &Stories::priority},   {"patience", &Stories::patience},
        {"preempt", &Stories::preempt},     {"claims", &Stories::claims},
        {"store", &Stories::store},         {"stock", &Stories::stock}};
    ctx.start(std::invoke(stories.at(setup.variant), this));
  }

  void on(tw::Context& /*ctx*/, const Note& note) {
    say("handler {}", note.number);
    number_ = note.number;
  }
  void on(tw::Context& /*ctx*/, const Letter& letter) { say("handler {}", letter.text); }

 private:
  template <class... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) {
    ctx_.print("{} {}\n", ctx_.now(), fmt::format(format, std::forward<Args>(args)...));
  }

  // Parts.

  tw::Process sleeper(char name, tw::Time delay) {
    say("{} sleeps", name);
    try {
      co_await ctx_.wait(delay);
      say("{} wakes", name);
    } catch (const tw::Interrupted& interruption) {
      say("{} interrupted by {}", name, interruption.cause());
    }
  }

  tw::ProcessOf<int> twice(int number, tw::Time delay) {
    if (delay > 0) co_await ctx_.wait(delay);
    if (number < 0) throw std::domain_error("negative");
    co_return 2 * number;
  }

  tw::Process customer(tw::Resource& desk, char name, tw::Time service, tw::Resource::Request request) {
    try {
      const tw::Claim claim = co_await desk.claim(request);
      say("{} {}", name, claim ? "served" : "gives up");
      if (claim) co_await ctx_.wait(service);
    } catch (const tw::Preempted& preemption) {
      say("{} preempted by {}", name, preemption.cause());
    } catch (const tw::Interrupted&) {
      say("{} interrupted", name);
    }
  }

  tw::Process listener(char name, tw::Time patience) {
    const std::optional<Note> note = co_await ctx_.receive<Note>(patience);
    say("{} got {}", name, note ? note->number : -1);
  }

  tw::Process watcher(char name, int least, tw::Time patience) {
    if (co_await ctx_.until([&] { return number_ >= least; }, patience)) {
      say("{} sees {}", name, number_);
      number_ -= least;
    } else {
      say("{} gives up", name);
    }
  }

  using Shelf = tw::Store<std::unique_ptr<int>>;

  tw::Process putter(Shelf& shelf, int item, tw::Request request) {
    const bool done = co_await shelf.put(std::make_unique<int>(item), request);
    say("put {} {}", item, done);
  }

  tw::Process taker(Shelf& shelf, char name, tw::Request request) {
    const auto item = co_await shelf.take(request);
    say("{} took {}", name, item ? **item : -1);
  }

  tw::Process drawer(tw::Stock& tank, double amount, tw::Request request) {
    const bool done = co_await tank.take(amount, request);
    say("took {} {}", amount, done);
  }

  // The stories.

  tw::Process start() {
    ctx_.start(sleeper('a', 2));
    ctx_.start(sleeper('b', 0));
    ctx_.schedule(2, Note{1});
    ctx_.start(sleeper('c', 2));
    say("started");
    co_return;
  }

  tw::Process calls() {
    say("got {}", co_await twice(4, 1));
    try {
      co_await twice(-1, 1);
    } catch (const std::domain_error& error) {
      say("caught {}", error.what());
    }
    // Far more than the stack would hold, were each call to leave something on it.
    int sum = 0;
    for (int i = 0; i < 300'000; ++i) sum += co_await twice(1, 0);
    say("sum {}", sum);
  }

  tw::Process receive() {
    ctx_.start(listener('a', kForever));
    ctx_.start(listener('b', 0.5));
    ctx_.start(listener('c', 100));
    ctx_.start(listener('d', 0));
    for (const int i : {1, 2, 3}) ctx_.schedule(i, Note{i});
    for (const int i : {4, 5}) ctx_.schedule(i, Letter{std::string(40, 'x')});
    const std::optional<Letter> letter = co_await ctx_.receive<Letter>();
    say("letter of {}", letter->text.size());
  }

  tw::Process until() {
    ctx_.start(watcher('a', 0, 0));
    ctx_.start(watcher('b', 5, kForever));
    ctx_.start(watcher('c', 2, 100));
    ctx_.start(watcher('d', 2, kForever));
    ctx_.start(watcher('e', 9, 1.5));
    ctx_.schedule(1, Note{3});
    co_await ctx_.wait(2);
    number_ = 7;
  }

  tw::Process nested() { co_await sleeper('c', kForever); }

  tw::Process interrupt() {
    tw::Resource desk{1};
    const tw::ProcessId a = ctx_.start(sleeper('a', 100));
    const tw::ProcessId c = ctx_.start(nested());
    ctx_.start(customer(desk, 'x', 3, {}));
    const tw::ProcessId y = ctx_.start(customer(desk, 'y', 1, {}));
    ctx_.start(customer(desk, 'z', 1, {}));
    co_await ctx_.wait(1);
    ctx_.interrupt(c, 7);
    ctx_.interrupt(a, 8);
    ctx_.interrupt(a, 9);
    ctx_.interrupt(y);
    say("alive {}", a.alive());
    co_await ctx_.wait(1);
    // These take the places of those that have ended.
    for (const char name : {'d', 'e', 'f'}) ctx_.start(sleeper(name, 0.5));
    ctx_.interrupt(a);
    ctx_.interrupt({});
    say("alive {}, waiting {}", a.alive(), desk.waiting());
    co_await ctx_.wait(3);
  }

  tw::Process join() {
    const tw::ProcessId a = ctx_.start(sleeper('a', 2));
    for (const tw::Time patience : {1.0, 100.0, 0.0}) {
      const bool ended = co_await ctx_.join(a, patience);
      say("joined {}", ended);
    }
  }

  tw::Process first() {
    tw::Resource left{1};
    tw::Resource right{1};
    ctx_.start(customer(left, 'l', 2, {}));
    ctx_.start(customer(right, 'r', 1, {}));
    const auto desk = co_await tw::first_of(left.claim(), right.claim(), ctx_.wait(100));
    say("first {}, waiting {}, in use {}", desk.index(), left.waiting(), right.in_use());
    const auto value = co_await tw::first_of(sleeper('a', 100), twice(3, 2));
    say("first {} is {}, in use {}", value.index(), std::get<1>(value), left.in_use());
    const auto at_once = co_await tw::first_of(twice(1, 0), left.claim());
    say("first {}, in use {}", at_once.index(), left.in_use());
  }

  tw::Process hoarder(tw::Resource& desk) {
    try {
      co_await tw::all_of(desk.claim(), ctx_.wait(100));
    } catch (const tw::Interrupted&) {
      say("hoarder interrupted, in use {}", desk.in_use());
    }
  }

  tw::Process all() {
    const auto values = co_await tw::all_of(twice(1, 2), twice(2, 0), tw::first_of(ctx_.wait(1), ctx_.wait(100)));
    say("all {} {} {}", std::get<0>(values), std::get<1>(values), std::get<2>(values).index());
    try {
      co_await tw::all_of(ctx_.wait(100), twice(-1, 1));
    } catch (const std::domain_error& error) {
      say("caught {}", error.what());
    }
    tw::Resource desk{1};
    ctx_.interrupt(ctx_.start(hoarder(desk)));
    say("in use {}", desk.in_use());
    co_await ctx_.wait(1);
  }

  tw::Process priority() {
    tw::Resource desk{2};
    char name = 'a';
    for (const int priority : {0, 0, -1, 0, 5, 2, 5, 0, 3, 1}) ctx_.start(customer(desk, name++, 1, {priority}));
    co_await ctx_.wait(5);
  }

  tw::Process patience() {
    tw::Resource& desk = desks_.emplace_back(1, setup_.usage);
    ctx_.start(customer(desk, 'a', 4, {.patience = 0}));
    ctx_.start(customer(desk, 'b', 1, {.patience = 0}));
    ctx_.start(customer(desk, 'c', 1, {.patience = 2}));
    ctx_.start(customer(desk, 'd', 2, {.patience = 100}));
    // This moves the resource, once it is idle.
    co_await ctx_.wait(7);
    desks_.emplace_back(4, setup_.usage);
    co_await ctx_.wait(1);
  }

  tw::Process preempt() {
    tw::Resource desk{3};
    ctx_.start(customer(desk, 'a', 5, {.priority = 0}));
    ctx_.start(customer(desk, 'b', 6, {.priority = 1}));
    ctx_.start(customer(desk, 'c', 100, {.priority = 0}));
    co_await ctx_.wait(1);
    ctx_.start(customer(desk, 'd', 3, {.priority = 2, .preempt = true}));
    co_await ctx_.wait(1);
    ctx_.start(customer(desk, 'e', 1, {.priority = 0, .preempt = true}));
    ctx_.start(customer(desk, 'f', 1, {.priority = 9, .patience = 1}));
    ctx_.start(customer(desk, 'g', 9, {.priority = 3, .preempt = true}));
    co_await ctx_.wait(20);
  }

  tw::Process keeper(tw::Claim claim) {
    co_await ctx_.wait(1);
    say("keeper holds {}", static_cast<bool>(claim));
  }

  tw::Process claims() {
    auto desk = std::make_unique<tw::Resource>(2);
    tw::Claim one = co_await desk->claim();
    tw::Claim two = co_await desk->claim();
    ctx_.start(keeper(std::move(one)));
    one = std::move(two);
    say("in use {} of {}", desk->in_use(), desk->capacity());
    one.release();
    one.release();
    say("in use {}", desk->in_use());
    co_await ctx_.wait(2);
    say("in use {}", desk->in_use());
    one = co_await desk->claim();
    desk.reset();
    say("holds {}", static_cast<bool>(one));
  }

  tw::Process store() {
    Shelf shelf{2};
    ctx_.start(taker(shelf, 'a', {}));
    ctx_.start(taker(shelf, 'b', {.priority = 1}));
    ctx_.start(taker(shelf, 'c', {.patience = 0.5}));
    co_await ctx_.wait(1);
    for (const int item : {1, 2, 3, 4, 5}) ctx_.start(putter(shelf, item, {}));
    ctx_.start(putter(shelf, 6, {.patience = 0.5}));
    say("try_take {}", shelf.try_take().has_value());
    co_await ctx_.wait(1);
    say("size {}, waiting {}, try_put {}", shelf.size(), shelf.waiting(), shelf.try_put(nullptr));
    say("try_take {}", **shelf.try_take());
    co_await ctx_.wait(1);
  }

  tw::Process stock() {
    tw::Stock tank{10, 2.5, setup_.usage};
    ctx_.start(drawer(tank, 8, {.patience = 1}));
    ctx_.start(drawer(tank, 1, {}));
    ctx_.start(drawer(tank, 6, {}));
    say("try_take {}", tank.try_take(1));
    co_await ctx_.wait(2);
    co_await tank.put(8);
    say("amount {}", tank.amount());
    co_await tank.put(5);
    say("amount {}, try_put {}", tank.amount(), tank.try_put(2));
    co_await ctx_.wait(2);
  }

  tw::Context& ctx_;
  const Setup& setup_;
  int number_ = 0;
  std::vector<tw::Resource> desks_;
};
