#include "engine/run/profile_report.hpp"

#include <algorithm>
#include <map>

#include "engine/job/collective.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kCausesNamed = 10;

/// Items that travel between ranks as their bytes.
template <class T>
struct PlainItems {
  static_assert(std::is_trivially_copyable_v<T>);
  std::vector<T> items;

  template <class Archive>
  void serialize(Archive& archive) {
    std::uint64_t count = items.size();
    archive(count);
    items.resize(count);
    archive(cereal::binary_data(items.data(), count * sizeof(T)));
  }
};

/// Every rank's items in rank order, on rank 0.
template <class T>
std::vector<T> concatenate(comm::Cluster& cluster, std::vector<T> mine) {
  const auto append = [](PlainItems<T>& all, const PlainItems<T>& more) {
    all.items.insert(all.items.end(), more.items.begin(), more.items.end());
  };
  return combine_on_rank_0(cluster, PlainItems<T>{std::move(mine)}, append).items;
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

void add_to_profile(Profile& mine, std::span<const std::unique_ptr<Worker>> workers, std::int64_t start_ns) {
  mine.workers.resize(workers.size());
  for (const std::unique_ptr<Worker>& worker : workers) {
    const Tracer& tracer = worker->records().tracer;
    mine.workers[static_cast<std::size_t>(worker->index())].merge(worker->time_spent());
    mine.causes.insert(mine.causes.end(), tracer.causes().begin(), tracer.causes().end());
    for (TimelineRecord record : tracer.timeline()) {
      record.start_ns -= start_ns;
      mine.timeline.push_back(record);
    }
  }
  mine.causes = summed(mine.causes);
}

Profile gather_profile(comm::Cluster& cluster, const Profile& mine) {
  Profile all;
  all.workers = concatenate(cluster, mine.workers);
  all.causes = summed(concatenate(cluster, mine.causes));
  all.causes.resize(std::min(all.causes.size(), kCausesNamed));
  all.timeline = concatenate(cluster, mine.timeline);
  all.moves = concatenate(cluster, mine.moves);
  std::ranges::stable_sort(all.moves, {}, &Move::wall_seconds);
  all.placement = combine_on_rank_0(cluster, mine.placement, [](IdsByWorker& ids, const IdsByWorker& more) {
    ids.insert(ids.end(), more.begin(), more.end());
  });
  return all;
}

}  // namespace tw::engine
