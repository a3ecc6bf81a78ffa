// Tokens that hop between LPs with a lookahead of 1, until an option breaks that promise.
#include <cereal/types/deque.hpp>
#include <cmath>
#include <cstdint>
#include <deque>
#include <string>
#include <tw/tw.hpp>
#include <vector>

#include "support.hpp"

struct Setup {
  std::string surprise = "none";
  tw::Time at = 2000;
  std::uint64_t one_in = 1'000'000;
  std::uint64_t print_one_in = 1024;
  tw::Counter hops;
  tw::Tally digit;
};

struct Token {
  std::uint64_t hash;
};
/// LP 0's, at the time of the surprise.
struct Alarm {};
/// The last LP's, just after it. It does harm unless a Defuse has come first.
struct Fuse {};
struct Defuse {};

class Node {
 public:
  using Events = tw::Events<Token, Alarm, Fuse, Defuse>;
  static constexpr bool movable = true;

  Node(tw::Context& ctx, const Setup& setup)
      : setup_(setup),
        shrinks_(setup.surprise == "shrink"),
        halves_(setup.surprise == "halve"),
        zero_one_in_(setup.surprise == "zero" ? setup.one_in : UINT64_MAX) {
    for (int i = 0; i < 4; ++i) ctx.schedule(ctx.random().uniform(), Token{ctx.self()});
    if (ctx.self() == 0) ctx.schedule(setup.at, Alarm{});
    if (ctx.self() == ctx.lp_count() - 1 && setup.surprise.starts_with("doomed")) ctx.schedule(setup.at + 0.25, Fuse{});
  }

  void on(tw::Context& ctx, const Token& token) {
    const std::uint64_t hash = mix(recent_.empty() ? 0 : recent_.front() + recent_.back(), token.hash);
    recent_.push_back(hash);
    if (recent_.size() > 100) recent_.pop_front();
    ctx.count(setup_.hops);
    if (hash % 64 == 0) ctx.observe(setup_.digit, static_cast<double>(hash % 10));
    if (hash % setup_.print_one_in == 0) ctx.print("{} has {:016x} at {}\n", ctx.self(), hash, ctx.now());
    const auto to = static_cast<tw::LpId>(ctx.random().below(ctx.lp_count()));
    ctx.send(to, delay(ctx), Token{hash});
  }

  void on(tw::Context& ctx, const Alarm&) {
    // Meanwhile the other workers run to the end of their window.
    recent_.push_back(churn(1, 2'000'000));
    if (setup_.surprise.starts_with("doomed")) return ctx.send(ctx.lp_count() - 1, 0.125, Defuse{});
    suffer(ctx, setup_.surprise);
  }
  void on(tw::Context&, const Defuse&) { defused_ = true; }
  void on(tw::Context& ctx, const Fuse&) {
    if (!defused_) suffer(ctx, setup_.surprise.substr(setup_.surprise.find('-') + 1));
  }

  void finish(tw::Context& ctx) const {
    if (ctx.self() % 64 == 0) ctx.print("{} closes with {:016x}\n", ctx.self(), recent_.back());
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(recent_, defused_);
  }

 private:
  tw::Time delay(tw::Context& ctx) const {
    if (ctx.random().below(zero_one_in_) == 0) return 0;
    tw::Time least = shrinks_ && ctx.now() >= setup_.at ? 0.125 : 1;
    if (halves_) least = std::ldexp(1, -static_cast<int>(ctx.now() / setup_.at));
    // The mean stays the same, and so does the number of events in a unit of time.
    return least + ctx.random().exponential(2 - least);
  }

  void suffer(tw::Context& ctx, const std::string& how) {
    if (how == "stop") ctx.stop();
    if (how == "fault") ctx.require(false, "as planned");
    if (how == "memory") hoard_.assign(std::size_t{1} << 28, 1);
    for (volatile bool for_ever = how == "loop"; for_ever;) {
    }
  }

  const Setup& setup_;
  bool shrinks_;
  bool halves_;
  bool defused_ = false;
  std::uint64_t zero_one_in_;
  std::deque<std::uint64_t> recent_;
  std::vector<char> hoard_;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"surprises", "A lookahead that does not last"};
  Setup setup;
  sim.option("--surprise", setup.surprise, "What happens")
      .one_of({"none", "shrink", "halve", "zero", "stop", "fault", "loop", "memory", "doomed-stop", "doomed-fault",
               "doomed-loop", "doomed-memory"});
  sim.option("--at", setup.at, "When it does; for halve, how often").positive();
  sim.option("--one-in", setup.one_in, "For zero: how rare a message with no delay is").at_least(1);
  sim.option("--print-one-in", setup.print_one_in, "How rare a line of text is").at_least(1);
  sim.default_end_time(3000);
  setup.hops = sim.counter("hops", "Tokens passed on");
  setup.digit = sim.tally("digit", "A digit of some hashes");
  return sim.run(argc, argv, [&](tw::Model& model) { model.add<Node>(512, setup); });
}
