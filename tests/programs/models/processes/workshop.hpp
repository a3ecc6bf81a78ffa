// Every kind of wait at once, in LPs that pass orders to each other. Each outcome goes into a hash that routes the
// later orders, so whatever a rollback, a move or an interrupt of the engine gets wrong changes the answer.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "../support.hpp"
#include "setup.hpp"

/// An order takes --delay at least, and an event --size rounds of work at most. In the variant "rings", orders stay
/// among the LPs whose ids are a multiple of 16 apart; in "serial", there is only one order.
class Workshop {
 public:
  struct Order {
    std::uint64_t hash;
  };
  using Events = tw::Events<Order, Note>;

  Workshop(tw::Context& ctx, const Setup& setup) : ctx_(ctx), setup_(setup), machines_(2, setup.usage) {
    const std::uint64_t orders = setup.variant != "serial" ? 6 : ctx.self() == 0 ? 1 : 0;
    for (std::uint64_t i = 0; i < orders; ++i) ctx.start(fill(mix(ctx.self(), i)));
  }

  void on(tw::Context& ctx, const Order& order) { recent_[order.hash % recent_.size()] = ctx.start(fill(order.hash)); }
  void on(tw::Context& /*ctx*/, const Note& note) { absorb(note.number); }

  void finish(tw::Context& ctx) const { ctx.print("{} ends with {:016x}\n", ctx.self(), hash_); }

 private:
  void absorb(std::uint64_t outcome) { hash_ = mix(hash_, outcome); }
  /// In eighths, so that many events tie.
  tw::Time some_time() { return static_cast<double>(ctx_.random()() % 8) / 8; }
  int some_priority() { return static_cast<int>(ctx_.random()() % 7); }

  tw::Process fill(std::uint64_t order) {
    // It lives on the heap, across every wait.
    const std::string label = std::string(order % 64, '#');
    absorb(order);
    ctx_.adjust(setup_.present, +1);
    try {
      absorb(co_await step(hash_ % 8));
    } catch (const tw::Interrupted& interruption) {
      absorb(interruption.cause());
      ctx_.count(setup_.lost);
    }
    hash_ = churn(mix(hash_, label.size()), setup_.size * (hash_ % 16) / 16);
    ctx_.require(machines_.in_use() <= 2 && parts_.size() <= 3 && oil_.amount() <= 5, "capacities are kept");
    ctx_.adjust(setup_.present, -1);
    if (hash_ % 256 == 0) ctx_.print("{} has {:016x} at {}\n", ctx_.self(), hash_, ctx_.now());
    const auto hop = static_cast<tw::LpId>(setup_.variant == "rings" ? 16 : (hash_ >> 32) % ctx_.lp_count());
    const tw::LpId next = (ctx_.self() + hop) % ctx_.lp_count();
    ctx_.send(next, setup_.delay + some_time(), Order{hash_});
    if (hash_ % 4 == 0) ctx_.send(next, setup_.delay, Note{some_priority()});
  }

  tw::ProcessOf<std::uint64_t> machine(bool preempt) {
    const tw::Resource::Request request{some_priority(), some_time(), preempt};
    const tw::Claim claim = co_await machines_.claim(request);
    if (!claim) co_return 0;
    co_await ctx_.wait(1 + some_time());
    ctx_.require(static_cast<bool>(claim), "a holder that was not told of a preemption still holds");
    co_return 1;
  }

  tw::ProcessOf<std::uint64_t> step(std::uint64_t kind) {
    const tw::Request request{some_priority(), some_time()};
    const tw::ProcessId other = recent_[ctx_.random()() % recent_.size()];
    const std::uint64_t before = hash_;
    switch (kind) {
      case 0:
        co_return co_await machine(true);
      case 1:
        co_return co_await parts_.put(hash_, request);
      case 2:
        co_return (co_await parts_.take(request)).value_or(0);
      case 3:
        co_return (co_await tw::first_of(oil_.take(3), ctx_.receive<Note>(), machine(false))).index();
      case 4:
        co_return std::get<1>(co_await tw::all_of(oil_.put(1.25, request), machine(false)));
      case 5:
        co_return co_await ctx_.until([&] { return hash_ % 4 == (before + 1) % 4; }, request.patience);
      case 6:
        ctx_.interrupt(other, request.priority);
        co_await ctx_.wait(request.patience);
        co_return 0;
      default:
        co_return co_await ctx_.join(ctx_.start(nap()), request.patience);
    }
  }

  tw::Process nap() { co_await ctx_.wait(some_time()); }

  tw::Context& ctx_;
  const Setup& setup_;
  tw::Resource machines_;
  tw::Store<std::uint64_t> parts_{3};
  tw::Stock oil_{5};
  std::array<tw::ProcessId, 4> recent_;
  std::uint64_t hash_ = 0;
};
