#include "engine/run/sleeping_ranks.hpp"

#include <algorithm>

#include "engine/job/collective.hpp"

namespace tw::engine {
namespace {

// Each waking takes a core from a worker, and each pause waits for one. So a sleep is one part in `kPartsOfStretch` of
// the time since the last pause, within these bounds.
constexpr std::int64_t kShortestSleepNs = 4'000'000;
constexpr std::int64_t kLongestSleepNs = 20'000'000;
constexpr std::int64_t kPartsOfStretch = 32;
constexpr std::int64_t kShortWaitNs = 100'000;

}  // namespace

void SleepingRanks::sleep_until_pause() {
  RemoteRouter& remote = control_.remote();
  ++notices_awaited_;
  std::uint16_t told = 0;
  const std::int64_t start_ns = rank_.clock.now_ns();
  while (control_.card().step(nic::Caller::progress_thread), remote.notices_received() < notices_awaited_) {
    if (const std::uint16_t requests = pauses_.requests(); requests != std::exchange(told, requests)) {
      remote.send_notice(0, requests);
      ++notices_sent_;
    }
    threads_.sleep(std::clamp((rank_.clock.now_ns() - start_ns) / kPartsOfStretch, kShortestSleepNs, kLongestSleepNs));
  }
}

PauseFacts SleepingRanks::meet(const PauseFacts& own) {
  if (!any()) return own;
  comm::Cluster& cluster = rank_.job.cluster;
  RemoteRouter& remote = control_.remote();
  for (int other = 1; cluster.rank() == 0 && other < cluster.size(); ++other) {
    if (!std::ranges::binary_search(rank_.partition().awake_ranks(), other)) remote.send_notice(other, 0);
  }
  // Nothing may be in flight in a pause, so rank 0 takes in what it has been sent. A sleeping rank says it again.
  const std::int64_t sent = cluster.sum(notices_sent_);
  while (cluster.rank() == 0 && remote.notices_received() < sent) {
    threads_.sleep(kShortWaitNs);
    control_.card().step(nic::Caller::progress_thread);
  }
  return from_rank_0(cluster, own);
}

}  // namespace tw::engine
