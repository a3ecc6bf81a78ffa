#include "engine/run/profile_report.hpp"

#include <algorithm>
#include <cstring>
#include <map>

namespace tw::engine {
namespace {

constexpr std::size_t kCausesNamed = 10;

/// Every rank's items in rank order, on rank 0.
template <class T>
std::vector<T> concatenate(comm::Cluster& cluster, const std::vector<T>& mine) {
  static_assert(std::is_trivially_copyable_v<T>);
  std::vector<T> all;
  for (const comm::Bytes& bytes : cluster.gather(std::as_bytes(std::span{mine}))) {
    if (bytes.empty()) continue;
    const std::size_t before = all.size();
    all.resize(before + bytes.size() / sizeof(T));
    std::memcpy(all.data() + before, bytes.data(), bytes.size());
  }
  return all;
}

/// One for each LP, the worst first.
std::vector<RollbackCause> summed(const std::vector<RollbackCause>& causes) {
  std::map<LpId, std::uint64_t> sums;
  for (const RollbackCause& cause : causes) {
    if (cause.rollbacks != 0) sums[cause.lp] += cause.rollbacks;
  }
  std::vector<RollbackCause> worst;
  worst.reserve(sums.size());
  for (const auto& [lp, rollbacks] : sums) worst.push_back({lp, rollbacks});
  std::ranges::stable_sort(worst, std::greater{}, &RollbackCause::rollbacks);
  return worst;
}

}  // namespace

Profile gather_profile(comm::Cluster& cluster, std::span<const std::unique_ptr<Worker>> workers,
                       std::int64_t start_ns) {
  Profile mine;
  for (const std::unique_ptr<Worker>& worker : workers) {
    const Tracer& tracer = worker->tracer();
    mine.workers.push_back(worker->time_spent());
    mine.causes.insert(mine.causes.end(), tracer.causes().begin(), tracer.causes().end());
    mine.timeline.insert(mine.timeline.end(), tracer.timeline().begin(), tracer.timeline().end());
  }
  for (TimelineRecord& record : mine.timeline) record.start_ns -= start_ns;

  Profile all;
  all.workers = concatenate(cluster, mine.workers);
  all.causes = summed(concatenate(cluster, summed(mine.causes)));
  all.causes.resize(std::min(all.causes.size(), kCausesNamed));
  all.timeline = concatenate(cluster, mine.timeline);
  return all;
}

}  // namespace tw::engine
