// A run that a test can hold in mid-flight. Tokens wander among the LPs; at time 5 the model prints "running", and
// at time 10 one event waits until the file --gate exists. The answer does not depend on how long that takes.
#include <unistd.h>

#include <string>
#include <tw/tw.hpp>

#include "support.hpp"

struct Setup {
  std::string gate;
  std::string input;
  unsigned construct_seconds = 0;
  std::size_t print_bytes = 0;
};

struct Token {
  std::uint64_t hash;
};
struct Announce {};
struct Gate {};

class Walker {
 public:
  using Events = tw::Events<Token, Announce, Gate>;

  Walker(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    ctx.schedule(1, Token{ctx.self()});
    if (ctx.self() != 0) return;
    for (unsigned left = setup.construct_seconds; left > 0;) left = sleep(left);
    ctx.schedule(5, Announce{});
    ctx.schedule(10, Gate{});
  }

  void on(tw::Context& ctx, const Token& token) {
    hash_ = mix(hash_, token.hash);
    ctx.send(static_cast<tw::LpId>(hash_ % ctx.lp_count()), 0.5 + static_cast<double>(hash_ >> 56) / 256, Token{hash_});
  }

  void on(tw::Context& ctx, const Announce&) const { ctx.print("running\n{}", std::string(setup_.print_bytes, '\n')); }

  void on(tw::Context& ctx, const Gate&) const {
    while (!setup_.gate.empty() && access(setup_.gate.c_str(), F_OK) != 0) {
      usleep(1000);
      ctx.poll();
    }
  }

 private:
  const Setup& setup_;
  std::uint64_t hash_ = 0;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"gated", "A run that waits for a file"};
  Setup setup;
  sim.option("--gate", setup.gate, "The file to wait for");
  sim.option("--input", setup.input, "A file that every rank must be able to read");
  sim.option("--construct-seconds", setup.construct_seconds, "How long the first LP's constructor takes");
  sim.option("--print-bytes", setup.print_bytes, "Further output after the first line");
  sim.default_end_time(100);
  return sim.run(argc, argv, [&](tw::Model& model) {
    if (!setup.input.empty() && access(setup.input.c_str(), R_OK) != 0) {
      throw tw::InputError("cannot read " + setup.input);
    }
    model.add<Walker>(64, setup);
  });
}
