// Gate-level logic. Time is a whole number, so nearly every event ties with thousands of others.
#include <cstdint>
#include <tw/tw.hpp>
#include <utility>
#include <vector>

constexpr tw::LpId kLevels = 32;

struct Pin {
  tw::LpId gate;
  std::uint32_t input;
};
using Netlist = std::vector<std::vector<Pin>>;

// Gates are numbered level by level. Each reads two nearby gates of the level before.
Netlist draw_netlist(tw::LpId width) {
  tw::Random random{3, 0, 0};
  Netlist fan_out(width * kLevels);
  for (tw::LpId gate = width; gate < fan_out.size(); ++gate) {
    for (const std::uint32_t input : {0, 1}) {
      fan_out[(gate / width - 1) * width + (gate + random.below(16)) % width].push_back({gate, input});
    }
  }
  return fan_out;
}

struct Edge {
  std::uint32_t input;
  bool level;
};
struct Clock {};
struct Settled {};

void drive(tw::Context& ctx, const std::vector<Pin>& pins, bool level) {
  for (const Pin pin : pins) ctx.send(pin.gate, 1, Edge{pin.input, level});
}

class Source {
 public:
  using Events = tw::Events<Clock>;

  Source(tw::Context& ctx, const Netlist* netlist) : pins_((*netlist)[ctx.self()]) { ctx.schedule(10, Clock{}); }

  void on(tw::Context& ctx, const Clock&) {
    if (ctx.random().chance(0.5)) drive(ctx, pins_, level_ = !level_);
    ctx.schedule(10, Clock{});
  }

 private:
  const std::vector<Pin>& pins_;
  bool level_ = false;
};

class Gate {
 public:
  using Events = tw::Events<Edge, Settled>;

  Gate(tw::Context& ctx, const Netlist* netlist, tw::Counter toggles)
      : pins_((*netlist)[ctx.self()]), toggles_(toggles) {}

  void on(tw::Context& ctx, const Edge& edge) {
    inputs_[edge.input] = edge.level;
    if (!std::exchange(settling_, true)) ctx.schedule(1 + ctx.self() % 3, Settled{});
  }

  void on(tw::Context& ctx, const Settled&) {
    settling_ = false;
    const bool output = ctx.self() % 8 == 0 ? inputs_[0] != inputs_[1] : !(inputs_[0] && inputs_[1]);
    if (output == output_) return;
    ctx.count(toggles_);
    drive(ctx, pins_, output_ = output);
  }

 private:
  const std::vector<Pin>& pins_;
  tw::Counter toggles_;
  bool inputs_[2] = {};
  bool output_ = false;
  bool settling_ = false;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"circuit", "Levels of NAND and XOR gates under random inputs"};
  tw::LpId width = 1024;
  sim.option("--width", width, "Gates in a level").at_least(16);
  sim.default_end_time(4000);
  const tw::Counter toggles = sim.counter("toggles", "Changes of a gate's output");
  Netlist netlist;
  return sim.run(argc, argv, [&](tw::Model& model) {
    netlist = draw_netlist(width);
    model.add<Source>(width, &netlist);
    model.add<Gate>(width * (kLevels - 1), &netlist, toggles);
  });
}
