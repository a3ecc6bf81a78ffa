// Latency and message rate of each transport, as one line of JSON each. Run it under `mpirun -np 2`.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string_view>
#include <utility>
#include <vector>

#include "comm/cluster.hpp"

namespace tw::comm {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kRounds = 9;
constexpr std::size_t kSmallBytes = 64;

class Benchmark final : Transport::Receiver {
 public:
  Benchmark(Cluster& cluster, TransportKind kind)
      : cluster_(cluster), transport_(cluster.connect(kind)), peer_(1 - cluster.rank()) {}

  void run(const char* name) {
    const std::size_t batch_bytes = transport_->batch_bytes();
    const double latency = median_seconds(2000, [&](int count) { ping_pong(count); }) / 2;
    const double small = median_seconds(20000, [&](int count) { stream(count, kSmallBytes); });
    const double batch = median_seconds(5000, [&](int count) { stream(count, batch_bytes); });
    const double empty_poll = median_seconds(20000, [&](int count) {
      while (count-- > 0) transport_->poll(*this);
    });
    const double collective = median_seconds(200, [&](int count) {
      while (count-- > 0) barrier();
    });
    transport_->close();
    if (cluster_.rank() != 0) return;
    std::printf(R"({"transport": "%s", "latency_us": %.3f, "messages_per_second": %.0f, "batch_bytes": %zu, )"
                R"("batch_bytes_per_second": %.0f, "empty_poll_ns": %.1f, "gather_and_broadcast_us": %.2f})"
                "\n",
                name, latency * 1e6, 1 / small, batch_bytes, static_cast<double>(batch_bytes) / batch, empty_poll * 1e9,
                collective * 1e6);
  }

 private:
  void receive(int /*rank*/, std::span<const std::byte> /*packet*/) override { ++unread_; }

  void barrier() { cluster_.sum(0); }

  /// The time for one of the `count` operations that `round` makes.
  template <class Round>
  double median_seconds(int count, Round round) {
    std::vector<double> seconds;
    for (int i = 0; i < kRounds; ++i) {
      barrier();
      const auto start = Clock::now();
      round(count);
      seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count() / count);
    }
    std::ranges::sort(seconds);
    return seconds[kRounds / 2];
  }

  void send(std::size_t size) {
    while (!transport_->try_send(peer_, std::span(payload_).first(size))) transport_->poll(*this);
  }

  void await(int count) {
    while (unread_ < count) transport_->poll(*this);
    unread_ -= count;
  }

  void ping_pong(int count) {
    while (count-- > 0) {
      if (cluster_.rank() == 0) send(kSmallBytes);
      await(1);
      if (cluster_.rank() == 1) send(kSmallBytes);
    }
  }

  void stream(int count, std::size_t size) {
    if (cluster_.rank() == 0) {
      while (count-- > 0) send(size);
      await(1);
    } else {
      await(count);
      send(kSmallBytes);
    }
  }

  Cluster& cluster_;
  std::unique_ptr<Transport> transport_;
  int peer_;
  Bytes payload_ = Bytes(transport_->batch_bytes());
  int unread_ = 0;
};

}  // namespace
}  // namespace tw::comm

int main() {
  using tw::comm::TransportKind;
  const auto cluster = tw::comm::join_cluster();
  if (cluster->size() != 2) {
    if (cluster->rank() == 0) std::fputs("transport_benchmark needs two ranks: use mpirun -np 2\n", stderr);
    return 2;
  }
  for (const auto& [name, kind] : {std::pair{"mpi", TransportKind::mpi}, std::pair{"ucx", TransportKind::ucx},
                                   std::pair{"ofi", TransportKind::ofi}}) {
    try {
      tw::comm::Benchmark(*cluster, kind).run(name);
    } catch (const tw::comm::Unavailable& reason) {
      if (cluster->rank() == 0) std::fprintf(stderr, "skipped: %s\n", reason.what());
    }
  }
  return 0;
}
