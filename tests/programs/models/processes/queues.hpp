// Queues whose means have a closed form. test_process_theory.py repeats the rates.
#pragma once

#include <array>

#include "setup.hpp"

/// M/M/2/5, with 3 arrivals for each mean time of service. In the variant "impatient", patience has a mean of 2.
class FiniteQueue {
 public:
  using Events = tw::Events<>;

  FiniteQueue(tw::Context& ctx, const Setup& setup) : setup_(setup), servers_(2, setup.usage) {
    ctx.start(arrivals(ctx));
  }

 private:
  tw::Process arrivals(tw::Context& ctx) {
    while (true) {
      co_await ctx.wait(ctx.random().exponential(1 / 3.0));
      ctx.count(setup_.arrived);
      servers_.waiting() == 3 ? ctx.count(setup_.lost) : static_cast<void>(ctx.start(customer(ctx)));
    }
  }

  tw::Process customer(tw::Context& ctx) {
    const tw::Time arrived = ctx.now();
    ctx.adjust(setup_.present, +1);
    tw::Resource::Request request;
    if (setup_.variant == "impatient") request.patience = ctx.random().exponential(2);
    if (const tw::Claim server = co_await servers_.claim(request)) co_await ctx.wait(ctx.random().exponential(1));
    ctx.adjust(setup_.present, -1);
    ctx.observe(setup_.stay[0], ctx.now() - arrived);
  }

  const Setup& setup_;
  tw::Resource servers_;
};

/// M/M/1 with three classes, each of rate 0.2. A preempted job later resumes its work.
class PreemptiveQueue {
 public:
  using Events = tw::Events<>;

  PreemptiveQueue(tw::Context& ctx, const Setup& setup) : setup_(setup), server_(1, setup.usage) {
    for (const int priority : {0, 1, 2}) ctx.start(arrivals(ctx, priority));
  }

 private:
  tw::Process arrivals(tw::Context& ctx, int priority) {
    while (true) {
      co_await ctx.wait(ctx.random().exponential(5));
      ctx.start(job(ctx, priority));
    }
  }

  tw::Process job(tw::Context& ctx, int priority) {
    const tw::Time arrived = ctx.now();
    for (tw::Time left = ctx.random().exponential(1); left > 0;) {
      const tw::Claim server = co_await server_.claim({.priority = priority, .preempt = true});
      const tw::Time began = ctx.now();
      try {
        co_await ctx.wait(left);
        left = 0;
      } catch (const tw::Preempted&) {
        left -= ctx.now() - began;
      }
    }
    ctx.observe(setup_.stay[priority], ctx.now() - arrived);
  }

  const Setup& setup_;
  tw::Resource server_;
};

/// One of three M/M/1 nodes of a Jackson network. Each network's nodes are a third of the ids apart, and a job moves
/// with no delay.
class JacksonNode {
 public:
  struct Job {
    tw::Time arrived;
  };
  using Events = tw::Events<Job>;

  JacksonNode(tw::Context& ctx, const Setup& setup) : setup_(setup), node_(ctx.self() / (ctx.lp_count() / 3)) {
    if (node_ == 0) ctx.start(arrivals(ctx));
    ctx.start(server(ctx));
  }

  void on(tw::Context& ctx, const Job& /*job*/) {
    ctx.adjust(setup_.present, +1);
    ctx.require(jobs_.try_put({ctx.now()}), "the store has no bound");
  }

 private:
  /// From each node to each. The rest leave.
  static constexpr std::array<std::array<double, 3>, 3> kRouting{{{0, 0.6, 0.4}, {0.3, 0, 0.2}, {0.1, 0, 0.2}}};

  tw::Process arrivals(tw::Context& ctx) {
    while (true) {
      co_await ctx.wait(ctx.random().exponential(2));
      on(ctx, {});
    }
  }

  tw::Process server(tw::Context& ctx) {
    const tw::LpId networks = ctx.lp_count() / 3;
    while (const std::optional<Job> job = co_await jobs_.take()) {
      co_await ctx.wait(ctx.random().exponential(1));
      ctx.adjust(setup_.present, -1);
      ctx.observe(setup_.stay[node_], ctx.now() - job->arrived);
      double draw = ctx.random().uniform();
      for (tw::LpId next = 0; next < 3; ++next) {
        draw -= kRouting[node_][next];
        if (draw >= 0) continue;
        ctx.send(next * networks + ctx.self() % networks, 0, Job{});
        break;
      }
    }
  }

  const Setup& setup_;
  tw::LpId node_;
  tw::Store<Job> jobs_;
};

/// `size` processes that all sleep at once, again and again.
class Dormitory {
 public:
  using Events = tw::Events<>;

  Dormitory(tw::Context& ctx, const Setup& setup) {
    for (std::uint64_t i = 0; i < setup.size; ++i) ctx.start(sleeper(ctx, setup));
  }

 private:
  static tw::Process sleeper(tw::Context& ctx, const Setup& setup) {
    ctx.count(setup.arrived);
    while (true) co_await ctx.wait(setup.delay + ctx.random().exponential(1));
  }
};
