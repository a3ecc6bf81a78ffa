#include "engine/run/results.hpp"

#include <algorithm>
#include <fstream>
#include <functional>

#include "engine/job/collective.hpp"

namespace tw::engine {
namespace {

constexpr std::array kCounts{&EngineCounts::processed,        &EngineCounts::bare,
                             &EngineCounts::rollbacks,        &EngineCounts::preempted_rollbacks,
                             &EngineCounts::revoked,          &EngineCounts::peeks,
                             &EngineCounts::peek_hits,        &EngineCounts::ticks,
                             &EngineCounts::ipis_sent,        &EngineCounts::ipis_skipped,
                             &EngineCounts::abandoned,        &EngineCounts::suspended,
                             &EngineCounts::resumed,          &EngineCounts::faults_contained,
                             &EngineCounts::checkpoint_bytes, &EngineCounts::pebs_missed_chunks,
                             &EngineCounts::migrations,       &EngineCounts::steals,
                             &EngineCounts::pages_moved,      &EngineCounts::committed_as_placed,
                             &EngineCounts::between_workers,  &EngineCounts::between_ranks,
                             &EngineCounts::left_at_poll,     &EngineCounts::left_at_tick,
                             &EngineCounts::left_at_ipi,      &EngineCounts::placed_by_node};
static_assert(sizeof(EngineCounts) == kCounts.size() * sizeof(std::uint64_t) + sizeof(EngineCounts::checkpoints));

/// One rank's share of the results, or several ranks'.
struct RankFigures {
  CommittedTotals totals;
  EngineCounts counts;
  double wall_seconds = 0;
  std::uint64_t peak_rss_bytes = 0;

  void merge(const RankFigures& more) {
    totals.merge(more.totals);
    add(counts, more.counts);
    wall_seconds = std::max(wall_seconds, more.wall_seconds);
    peak_rss_bytes = std::max(peak_rss_bytes, more.peak_rss_bytes);
  }
  template <class Archive>
  void serialize(Archive& archive) {
    archive(totals, cereal::binary_data(&counts, sizeof counts), wall_seconds, peak_rss_bytes);
  }
};

/// Not `getrusage`, whose figure starts from that of the process that launched this one.
std::uint64_t peak_rss_bytes() {
  std::ifstream status{"/proc/self/status"};
  std::uint64_t kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kib) break;
  }
  return kib << 10;
}

}  // namespace

void add(EngineCounts& all, const EngineCounts& more) {
  for (const auto count : kCounts) all.*count += more.*count;
  std::ranges::transform(all.checkpoints, more.checkpoints, all.checkpoints.begin(), std::plus{});
}

EngineCounts count_rank(RankState& rank, WorkerSet& workers, nic::ControlProgram& card) {
  EngineCounts counts;
  const auto count_worker = [&](Worker& worker) {
    EngineCounts own = worker.records().counts;
    own.ticks = preempt::this_thread.ticks.exchange(0, std::memory_order_relaxed);
    own.between_workers = worker.router().between_workers();
    own.between_ranks = worker.router().between_ranks();
    own.ipis_sent = card.port(worker.index()).ipis_sent();
    own.ipis_skipped = card.port(worker.index()).ipis_skipped();
    return own;
  };
  for (const EngineCounts& each : workers.collect<EngineCounts>(count_worker)) add(counts, each);
  counts.peeks = card.peeks();
  counts.peek_hits = card.peek_hits();
  counts.pages_moved = rank.space.pages_moved();
  counts.placed_by_node = rank.space.worker_nodes().empty() ? 0 : 1;
  counts.pebs_missed_chunks = rank.space.pebs_missed_chunks();
  return counts;
}

Result combine_results(comm::Cluster& cluster, CommittedTotals totals, const EngineCounts& counts, double wall_seconds,
                       const CommittedTotals& resumed) {
  RankFigures all = combine(cluster, RankFigures{std::move(totals), counts, wall_seconds, peak_rss_bytes()},
                            [](RankFigures& figures, const RankFigures& more) { figures.merge(more); });
  all.totals.merge(resumed);

  Result result;
  result.digest = all.totals.digest;
  result.committed = all.totals.committed;
  result.committed_before = resumed.committed;
  result.statistics = std::move(all.totals.statistics);
  result.wall_seconds = all.wall_seconds;
  result.counts = all.counts;
  result.peak_rss_bytes = all.peak_rss_bytes;
  return result;
}

}  // namespace tw::engine
