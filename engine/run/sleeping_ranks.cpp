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
constexpr std::size_t kRadix = comm::Group::kRadix;

}  // namespace

SleepingRanks::SleepingRanks(const RankState& rank, const PauseCoordinator& pauses, ControlPass& control,
                             ThreadPool& threads)
    : rank_(rank), pauses_(pauses), control_(control), threads_(threads) {
  std::vector<int> tree{0};
  for (int other = 1; any() && other < rank.job.cluster.size(); ++other) {
    if (!std::ranges::binary_search(rank.partition().awake_ranks(), other)) tree.push_back(other);
  }
  const auto own = static_cast<std::size_t>(std::ranges::find(tree, rank.job.cluster.rank()) - tree.begin());
  if (own != 0 && own != tree.size()) parent_ = tree[(own - 1) / kRadix];
  for (std::size_t child = own * kRadix + 1; child <= (own + 1) * kRadix && child < tree.size(); ++child)
    children_.push_back(tree[child]);
}

void SleepingRanks::sleep_until_pause() {
  RemoteRouter& remote = control_.remote();
  // What was asked for before the last pause is asked for again if it is still wanted.
  remote.take_noticed_requests();
  std::uint16_t told = 0;
  const std::int64_t start_ns = rank_.clock.now_ns();
  while (control_.card().step(nic::Caller::progress_thread), !remote.take_call()) {
    const std::uint16_t requests = told | pauses_.requests() | remote.take_noticed_requests();
    if (requests != std::exchange(told, requests)) remote.send_notice(parent_, requests);
    threads_.sleep(std::clamp((rank_.clock.now_ns() - start_ns) / kPartsOfStretch, kShortestSleepNs, kLongestSleepNs));
  }
}

PauseFacts SleepingRanks::meet(const PauseFacts& own) {
  if (!any()) return own;
  comm::Cluster& cluster = rank_.job.cluster;
  RemoteRouter& remote = control_.remote();
  for (const int child : children_) remote.send_notice(child, RemoteRouter::kCallToPause);
  // Nothing may be in flight in a pause.
  while (cluster.sum(remote.net_notices_sent()) != 0) {
    threads_.sleep(kShortWaitNs);
    control_.card().step(nic::Caller::progress_thread);
  }
  return from_rank_0(cluster, own);
}

}  // namespace tw::engine
