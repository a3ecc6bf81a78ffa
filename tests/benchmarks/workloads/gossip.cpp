// Peers that flood transactions through an overlay. Messages are hundreds of bytes, and most are duplicates.
#include <array>
#include <cstdint>
#include <deque>
#include <tw/tw.hpp>
#include <unordered_set>
#include <vector>

#include "../../programs/models/support.hpp"

constexpr int kLinks = 4;
constexpr std::size_t kRemembered = 256;

struct Setup {
  tw::LpId peers = 1000;
  tw::Tally latency;
  tw::Counter duplicates;
};

struct Transaction {
  std::uint64_t id;
  tw::Time made;
  std::array<std::uint64_t, 48> body;
};
struct Create {};

class Peer {
 public:
  using Events = tw::Events<Create, Transaction>;

  Peer(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    for (int i = 0; i < kLinks; ++i)
      links_.push_back({static_cast<tw::LpId>(ctx.random().below(setup.peers)), ctx.random().uniform(5, 80)});
    await_next(ctx);
  }

  void on(tw::Context& ctx, const Create&) {
    Transaction made{ctx.random()(), ctx.now(), {}};
    for (std::uint64_t& word : made.body) word = ctx.random()();
    on(ctx, made);
    await_next(ctx);
  }

  void on(tw::Context& ctx, const Transaction& transaction) {
    if (!seen_.insert(transaction.id).second) return ctx.count(setup_.duplicates);
    order_.push_back(transaction.id);
    if (order_.size() > kRemembered) {
      seen_.erase(order_.front());
      order_.pop_front();
    }
    for (const std::uint64_t word : transaction.body) checksum_ = mix(checksum_, word);
    ctx.observe(setup_.latency, ctx.now() - transaction.made);
    for (const Link& link : links_) ctx.send(link.peer, link.latency + ctx.random().exponential(2), transaction);
  }

  void finish(tw::Context& ctx) const {
    if (ctx.self() == 0) ctx.print("{:016x}\n", checksum_);
  }

 private:
  struct Link {
    tw::LpId peer;
    tw::Time latency;
  };

  void await_next(tw::Context& ctx) const { ctx.schedule(ctx.random().exponential(10.0 * setup_.peers), Create{}); }

  const Setup& setup_;
  std::vector<Link> links_;
  std::unordered_set<std::uint64_t> seen_;
  std::deque<std::uint64_t> order_;
  std::uint64_t checksum_ = 0;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"gossip", "Transactions flooded through an overlay; time is in milliseconds"};
  Setup setup;
  sim.option("--peers", setup.peers, "Number of peers").at_least(1);
  sim.default_end_time(8000);
  setup.latency = sim.tally("latency", "Time for a transaction to reach a peer");
  setup.duplicates = sim.counter("duplicates", "Messages that told a peer nothing new");
  return sim.run(argc, argv, [&](tw::Model& model) { model.add<Peer>(setup.peers, setup); });
}
