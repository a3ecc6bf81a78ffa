// An M/M/1 queue at a load of 0.9, in the two ways in which it is written with processes. on_simpy.py has the same.
#include <cstdint>
#include <string>
#include <tw/tw.hpp>

constexpr double kArrivalRate = 0.9;

/// The sum is kept by hand, as the other simulators' programs keep it.
struct Stays {
  void add(tw::Time stay) {
    sum += stay;
    ++count;
  }
  void print(tw::Context& ctx) const { ctx.print("customers {} mean {}\n", count, sum / static_cast<double>(count)); }

  double sum = 0;
  std::uint64_t count = 0;
};

/// One process puts customers in a store, and another serves them.
class TwoProcesses {
 public:
  using Events = tw::Events<>;

  TwoProcesses(tw::Context& ctx, std::uint64_t customers) {
    ctx.start(arrivals(ctx, customers));
    ctx.start(server(ctx));
  }
  void finish(tw::Context& ctx) const { stays_.print(ctx); }

 private:
  tw::Process arrivals(tw::Context& ctx, std::uint64_t customers) {
    for (std::uint64_t i = 0; i < customers; ++i) {
      co_await ctx.wait(ctx.random().exponential(1 / kArrivalRate));
      co_await line_.put(ctx.now());
    }
  }

  tw::Process server(tw::Context& ctx) {
    while (true) {
      const std::optional<tw::Time> arrived = co_await line_.take();
      co_await ctx.wait(ctx.random().exponential(1));
      stays_.add(ctx.now() - *arrived);
    }
  }

  tw::Store<tw::Time> line_;
  Stays stays_;
};

/// Each customer is a process, which claims the server.
class ProcessEach {
 public:
  using Events = tw::Events<>;

  ProcessEach(tw::Context& ctx, std::uint64_t customers) { ctx.start(arrivals(ctx, customers)); }
  void finish(tw::Context& ctx) const { stays_.print(ctx); }

 private:
  tw::Process arrivals(tw::Context& ctx, std::uint64_t customers) {
    for (std::uint64_t i = 0; i < customers; ++i) {
      co_await ctx.wait(ctx.random().exponential(1 / kArrivalRate));
      ctx.start(customer(ctx));
    }
  }

  tw::Process customer(tw::Context& ctx) {
    const tw::Time arrived = ctx.now();
    const tw::Claim claim = co_await server_.claim();
    co_await ctx.wait(ctx.random().exponential(1));
    stays_.add(ctx.now() - arrived);
  }

  tw::Resource server_{1};
  Stays stays_;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"mm1", "An M/M/1 queue, written as processes"};
  std::string style = "store";
  std::uint64_t customers = 1'000'000;
  sim.option("--style", style, "What the customers wait in").one_of({"store", "resource"});
  sim.option("--customers", customers, "Number of customers").at_least(1);
  return sim.run(argc, argv, [&](tw::Model& model) {
    style == "store" ? model.add<TwoProcesses>(1, customers) : model.add<ProcessEach>(1, customers);
  });
}
