// Players pass a ball round, and each remembers its strokes.
#include <cstdio>
#include <tw/tw.hpp>
#include <vector>

#ifndef _GLIBCXX_ASSERTIONS
#error "tw_add_model must turn on the standard library's assertions"
#endif
#if __has_include("engine/run/simulate.hpp") || __has_include("comm/transport.hpp")
#error "a model must not see the engine's private headers"
#endif

struct Ball {
  int stroke;
};

class Player {
 public:
  using Events = tw::Events<Ball>;

  explicit Player(tw::Context& ctx) {
    if (ctx.self() == 0) ctx.schedule(0, Ball{0});
  }

  void on(tw::Context& ctx, const Ball& ball) {
    strokes_.push_back(ball.stroke);
    if (ball.stroke < 99) ctx.send((ctx.self() + 1) % ctx.lp_count(), 1, Ball{ball.stroke + 1});
  }

  void finish(tw::Context& ctx) const {
    std::printf("%u: %zu strokes, the last %d\n", ctx.self(), strokes_.size(), strokes_.back());
  }

 private:
  std::vector<int> strokes_;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"rally", "A model from outside the project"};
  return sim.run(argc, argv, [](tw::Model& model) { model.add<Player>(3); });
}
