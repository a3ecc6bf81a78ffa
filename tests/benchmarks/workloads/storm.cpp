// A storm crosses a map from north to south. Only the cells under it have work, so the load moves through the ids.
#include <cstdint>
#include <tw/tw.hpp>

#include "../../programs/models/support.hpp"

constexpr tw::Time kStay = 16;

struct Arrival {};
struct Update {
  tw::Time until;
};
struct Runoff {
  std::uint64_t water;
};

class Cell {
 public:
  using Events = tw::Events<Arrival, Update, Runoff>;

  Cell(tw::Context& ctx, const tw::Topology& map) : map_(map) {
    const tw::LpId row = ctx.self() / map.columns();
    ctx.schedule(row, Arrival{});
  }

  void on(tw::Context& ctx, const Arrival&) { on(ctx, Update{ctx.now() + kStay}); }

  void on(tw::Context& ctx, const Update& update) {
    water_ = churn(water_ + ctx.self(), 500);
    const tw::LpId to = map_.random_neighbour(ctx.self(), ctx.random());
    ctx.send(to, 0.05 + ctx.random().exponential(0.2), Runoff{water_});
    if (ctx.now() < update.until) ctx.schedule(ctx.random().exponential(0.5), update);
  }

  void on(tw::Context&, const Runoff& runoff) { water_ = mix(water_, runoff.water); }

  void finish(tw::Context& ctx) const {
    if (ctx.self() + 1 == ctx.lp_count()) ctx.print("{:016x}\n", water_);
  }

 private:
  const tw::Topology& map_;
  std::uint64_t water_ = 0;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"storm", "A front of work that moves across a grid"};
  tw::LpId side = 224;
  sim.option("--side", side, "Cells along a side").at_least(2);
  return sim.run(argc, argv, [&](tw::Model& model) { model.add<Cell>(side * side, tw::Topology::grid(side, side)); });
}
