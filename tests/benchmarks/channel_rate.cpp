// How many events a second one thread can pack, send, receive and unpack. Run it under `mpirun -np 2`.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "comm/cluster.hpp"
#include "engine/net/links.hpp"
#include "engine/queue/mailbox.hpp"

namespace tw::engine {
namespace {

constexpr int kRounds = 9;
constexpr std::int64_t kPassesPerRound = 4000;
/// Shorter than any packet of events.
constexpr std::array<std::byte, 1> kReceipt{};

/// Both ranks send as much as they receive, as in a run.
class Pump final : comm::Transport::Receiver {
 public:
  explicit Pump(comm::Cluster& cluster)
      : cluster_(cluster),
        transport_(cluster.connect(comm::TransportKind::mpi)),
        partition_(2, {cluster.rank(), 2, 1}) {}
  Pump(const Pump&) = delete;
  Pump& operator=(const Pump&) = delete;
  ~Pump() override { transport_->close(); }

  /// Each way, in the median round.
  double events_per_second(int events_per_pass) {
    std::vector<double> rates;
    const int peer = 1 - cluster_.rank();
    const Event event{{1, 0, 0, 0}, static_cast<LpId>(peer), 0, 0, 16, {}};
    for (int round = 0; round < kRounds; ++round) {
      cluster_.sum(0);
      const auto start = std::chrono::steady_clock::now();
      const std::int64_t events = kPassesPerRound * events_per_pass;
      for (std::int64_t sent = 0; sent < events || received_ < events;) {
        if (sent < events && links_.waiting_bytes() == 0) {
          for (int i = 0; i < events_per_pass; ++i, ++sent) links_.send(peer, event);
        }
        make_pass();
      }
      // A rank in a collective neither flushes nor gives credit, so it enters the next only when its peer has
      // everything.
      transport_->send_urgent(peer, kReceipt);
      while (!std::exchange(has_receipt_, false)) make_pass();
      const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
      rates.push_back(static_cast<double>(std::exchange(received_, 0)) / seconds.count());
    }
    std::ranges::sort(rates);
    return rates[kRounds / 2];
  }

 private:
  void make_pass() {
    links_.flush();
    transport_->poll(*this);
    if (arrivals_.empty()) return;
    mailbox_.push(arrivals_);
    ChunkPool::return_to_pools(mailbox_.take());
  }

  void receive(int /*rank*/, std::span<const std::byte> packet) override {
    if (packet.size() == kReceipt.size()) {
      has_receipt_ = true;
      return;
    }
    for (comm::PacketReader reader{packet}; !reader.done(); ++received_)
      arrivals_.add(decode_event(reader.next(), partition_, 1, account_), pool_);
  }

  comm::Cluster& cluster_;
  std::unique_ptr<comm::Transport> transport_;
  Partition partition_;
  MemoryBudget budget_{UINT64_MAX};
  Account account_{budget_};
  ChunkPool pool_{budget_};
  InFlight in_flight_;
  Links links_{*transport_, 2, in_flight_, account_, nullptr};
  ScanCounter scans_;
  Mailbox mailbox_{scans_};
  Batch arrivals_;
  std::int64_t received_ = 0;
  bool has_receipt_ = false;
};

}  // namespace
}  // namespace tw::engine

int main() {
  const auto cluster = tw::comm::join_cluster();
  if (cluster->size() != 2) {
    if (cluster->rank() == 0) std::fputs("channel_rate needs two ranks: use mpirun -np 2\n", stderr);
    return 2;
  }
  tw::engine::Pump pump{*cluster};
  for (const int events : {1, 8, 64, 512}) {
    const double rate = pump.events_per_second(events);
    if (cluster->rank() == 0) std::printf("%d %.0f\n", events, rate);
  }
}
