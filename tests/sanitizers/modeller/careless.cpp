// A model that makes the mistake that --mistake names, in its tenth event.
#include <cstdlib>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <string>
#include <tw/tw.hpp>
#include <vector>

struct Tick {};

class Careless {
 public:
  using Events = tw::Events<Tick>;

  Careless(tw::Context& ctx, const std::string& mistake) : mistake_(mistake) { ctx.schedule(1, Tick{}); }

  void on(tw::Context& ctx, const Tick& /*tick*/) {
    ticks_.push_back(static_cast<int>(ticks_.size()));
    if (ticks_.size() == 1) first_ = ticks_.data();
    block_ = static_cast<int*>(std::realloc(block_, ticks_.size() * sizeof(int)));
    // A sanitizer that knew nothing of the engine's stacks would object to this.
    try {
      throw std::runtime_error{"caught at once"};
    } catch (const std::runtime_error&) {
      block_[0] = 0;
    }
    if (ticks_.size() == 10) err();
    ctx.send((ctx.self() + 1) % ctx.lp_count(), 1, Tick{});
  }

  void finish(tw::Context& ctx) const { ctx.print("{}\n", std::accumulate(ticks_.begin(), ticks_.end(), 0)); }

 private:
  void err() {
    if (mistake_ == "overflow") block_[ticks_.size()] = 1;
    if (mistake_ == "dangling") ticks_[0] = *first_;
    if (mistake_ == "arithmetic") ticks_[0] = std::numeric_limits<int>::max() + ticks_.back();
    if (mistake_ == "throw") throw std::runtime_error{"on purpose"};
  }

  std::string mistake_;
  std::vector<int> ticks_;
  int* first_ = nullptr;
  int* block_ = nullptr;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"careless", "Mistakes for the sanitizers to find"};
  std::string mistake = "none";
  sim.option("--mistake", mistake, "overflow, dangling, arithmetic, throw or none");
  sim.default_end_time(20.5);
  return sim.run(argc, argv, [&](tw::Model& model) { model.add<Careless>(2, mistake); });
}
