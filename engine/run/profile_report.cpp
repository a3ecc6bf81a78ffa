#include "engine/run/profile_report.hpp"

#include <algorithm>
#include <map>

#include "engine/job/collective.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kCausesNamed = 10;
/// On their way to rank 0, no more than so many are kept.
constexpr std::size_t kMostCauses = 4096;
constexpr std::size_t kMostMovesOfGroups = 1024;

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

/// Every rank's items in rank order, on rank 0. `shorten` may drop some whenever those of more ranks are added.
template <class T>
std::vector<T> concatenate(comm::Cluster& cluster, std::vector<T> mine, void (*shorten)(std::vector<T>&) = nullptr) {
  const auto append = [&](PlainItems<T>& all, const PlainItems<T>& more) {
    all.items.insert(all.items.end(), more.items.begin(), more.items.end());
    if (shorten != nullptr) shorten(all.items);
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

void keep_worst(std::vector<RollbackCause>& causes) {
  causes = summed(causes);
  causes.resize(std::min(causes.size(), kMostCauses));
}

void keep_earliest(std::vector<Move>& moves) {
  std::ranges::stable_sort(moves, {}, &Move::wall_seconds);
  std::size_t of_groups = 0;
  std::erase_if(moves,
                [&](const Move& move) { return move.kind == MoveKind::groups && ++of_groups > kMostMovesOfGroups; });
}

}  // namespace

void add_to_profile(Profile& mine, const WorkerSet& workers, std::int64_t start_ns) {
  const std::vector<WorkerTime> times = workers.time_spent();
  mine.workers.resize(times.size());
  for (std::size_t thread = 0; thread < times.size(); ++thread) mine.workers[thread].merge(times[thread]);
  for (const std::unique_ptr<Worker>& worker : workers.all()) {
    const Tracer& tracer = worker->records().tracer;
    mine.causes.insert(mine.causes.end(), tracer.causes().begin(), tracer.causes().end());
    for (TimelineRecord record : tracer.timeline()) {
      record.start_ns -= start_ns;
      mine.timeline.push_back(record);
    }
  }
  keep_worst(mine.causes);
}

Profile gather_profile(comm::Cluster& cluster, const Profile& mine) {
  Profile all;
  all.workers = concatenate(cluster, mine.workers);
  all.causes = concatenate(cluster, mine.causes, keep_worst);
  all.causes.resize(std::min(all.causes.size(), kCausesNamed));
  all.timeline = concatenate(cluster, mine.timeline);
  all.moves = concatenate(cluster, mine.moves, keep_earliest);
  all.placement = combine_on_rank_0(cluster, mine.placement, [](IdsByWorker& ids, const IdsByWorker& more) {
    ids.insert(ids.end(), more.begin(), more.end());
  });
  return all;
}

}  // namespace tw::engine
