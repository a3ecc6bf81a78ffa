// Each macro turns on one mistake that must not compile.
#include <string>
#include <tw/tw.hpp>

struct Serve {};
struct Volley {};
struct Letter {
  std::string text;
};
struct Rumour {
  int day;
  const char* text;
};

struct Player {
#if defined(MISSING_HANDLER)
  using Events = tw::Events<Serve, Volley>;
#elif defined(UNSENDABLE_EVENT)
  using Events = tw::Events<Serve, Letter>;
#else
  using Events = tw::Events<Serve>;
#endif

  explicit Player(tw::Context& ctx) {
#if defined(UNSENDABLE_SEND)
    ctx.schedule(1, Letter{});
#elif defined(POINTER_IN_EVENT)
    ctx.schedule(1, Rumour{1, "let"});
#endif
    ctx.schedule(1, Serve{});
  }

  void on(tw::Context& /*ctx*/, const Serve& /*serve*/) {}
  void on(tw::Context& /*ctx*/, const Letter& /*letter*/) {}
};

int main(int argc, char** argv) {
  tw::Simulation sim{"mistakes", "Does not compile"};
  return sim.run(argc, argv, [](tw::Model& model) { model.add<Player>(1); });
}
