// The ways in which a run ends, and its results.
#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>

#include "engine/job/exit_status.hpp"
#include "engine/run/profile_report.hpp"
#include "engine/run/rank.hpp"
#include "engine/worker/history.hpp"

namespace tw::engine {
namespace {

constexpr std::array kCounts{&EngineCounts::processed,
                             &EngineCounts::rollbacks,
                             &EngineCounts::preempted_rollbacks,
                             &EngineCounts::revoked,
                             &EngineCounts::peeks,
                             &EngineCounts::peek_hits,
                             &EngineCounts::ticks,
                             &EngineCounts::ipis_sent,
                             &EngineCounts::ipis_skipped,
                             &EngineCounts::abandoned,
                             &EngineCounts::suspended,
                             &EngineCounts::resumed,
                             &EngineCounts::faults_contained,
                             &EngineCounts::checkpoint_bytes,
                             &EngineCounts::pebs_missed_chunks,
                             &EngineCounts::migrations,
                             &EngineCounts::pages_moved};
static_assert(sizeof(EngineCounts) == kCounts.size() * sizeof(std::uint64_t));

void add(EngineCounts& all, const EngineCounts& more) {
  for (const auto count : kCounts) all.*count += more.*count;
}

/// One rank's share of the results, or several ranks'.
struct Totals {
  CommittedTotals totals;
  EngineCounts counts;
  double wall_seconds = 0;
  std::uint64_t peak_rss_bytes = 0;

  void merge(const Totals& more) {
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

std::string readable_size(std::uint64_t bytes) {
  if (bytes < 10'000) return fmt::format("{} bytes", bytes);
  if (bytes < 1'000'000) return fmt::format("{} KiB", bytes >> 10);
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20));
}

struct LpSize {
  std::uint64_t bytes;
  LpId lp;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(bytes, lp);
  }
};

void keep_largest(std::vector<LpSize>& largest, const std::vector<LpSize>& more) {
  constexpr std::size_t kNamed = 3;
  largest.insert(largest.end(), more.begin(), more.end());
  std::ranges::stable_sort(largest, std::greater{}, &LpSize::bytes);
  if (largest.size() > kNamed) largest.resize(kNamed);
}

}  // namespace

std::optional<Rank::Ending> Rank::hold(const std::function<PhaseResult(Worker&)>& ceremony) {
  std::vector<PhaseResult> held(workers_.size());
  const std::optional<Halt> halt = least_halt(
      [&](Worker& worker) { return (held[static_cast<std::size_t>(worker.index())] = ceremony(worker)).halt; });

  OutputBatch output;
  bool stopping = false;
  for (const PhaseResult& each : held) {
    for (const auto& [lp, effect] : each.effects) {
      if (!halt || lp < halt->lp) workers_.front()->totals().apply({&effect, 1});
    }
    output.append(each.output.records, each.output.least);
    stopping = stopping || each.stopping;
  }
  for (comm::Bytes& records : job_.cluster.gather(output.records)) exchange_.writer().add(std::move(records));
  exchange_.writer().release(halt ? halt->key : kLastKey);
  exchange_.writer().discard();

  if (halt) return ending_for(*halt);
  if (combine(job_.cluster, stopping, [](bool& any, bool more) { any = any || more; }))
    return Ending{Outcome::stopped, {}};
  return std::nullopt;
}

Rank::Ending Rank::ending_for(const Halt& halt) {
  if (halt.cause == Halt::Cause::stop) return {Outcome::stopped, {}};
  if (halt.cause == Halt::Cause::out_of_memory) return out_of_memory(halt.message);
  return {Outcome::failed, {halt.cause == Halt::Cause::bad_input ? kStatusBadInput : kStatusModelFault, halt.message}};
}

Rank::Ending Rank::out_of_memory(const std::string& cause) {
  const LpTable& lps = rank_state_.lps;
  std::vector<LpSize> largest;
  for (LpId lp = lps.ids().first; lp != lps.ids().end(); ++lp) {
    const LpRecord& record = lps.record(lp);
    if (record.state == nullptr) continue;
    const std::size_t bytes =
        record.has_history ? lps.history(lp).memory().state_bytes() : lps.layout(record.type).block_bytes;
    if (largest.size() < 3 || bytes > largest.back().bytes) keep_largest(largest, {{bytes, lp}});
  }

  std::string message =
      fmt::format("out of memory even without speculation: {}. The limit is {} a rank (--memory-limit)", cause,
                  readable_size(rank_state_.budget.limit()));
  std::string_view separator = "; the largest LPs are ";
  for (const LpSize& each : combine(job_.cluster, largest, keep_largest)) {
    message += fmt::format("{}LP {} ({}) with {}", std::exchange(separator, ", "), each.lp,
                           job_.population.type_name_of(each.lp), readable_size(each.bytes));
  }
  return {Outcome::failed, {kStatusNoResource, message}};
}

Rank::Ending Rank::interruption() {
  const int signal = job_.signal.load(std::memory_order_relaxed);
  Error mine;
  if (signal == SIGINT || signal == SIGTERM) {
    mine = {128 + signal, fmt::format("interrupted by {}", signal == SIGINT ? "SIGINT" : "SIGTERM")};
  }
  const Error error = first_error(job_.cluster, mine);
  // With no signal, the output has failed, which `conclude` reports.
  return {error ? Outcome::interrupted : Outcome::failed, error};
}

Rank::Ending Rank::natural_end() {
  std::atomic<bool> left{false};
  each_worker([&](Worker& worker) {
    if (worker.tidy_pending().size() != 0) left.store(true, std::memory_order_relaxed);
  });
  const bool any_left =
      combine(job_.cluster, left.load(std::memory_order_relaxed), [](bool& any, bool more) { any = any || more; });
  return {any_left ? Outcome::end_time : Outcome::drained, {}};
}

EngineCounts Rank::own_counts() {
  EngineCounts counts;
  std::vector<std::uint64_t> ticks(workers_.size());
  each_worker([&](Worker& worker) { ticks[static_cast<std::size_t>(worker.index())] = Worker::ticks(); });
  for (const std::unique_ptr<Worker>& worker : workers_) {
    add(counts, worker->counts());
    counts.ticks += ticks[static_cast<std::size_t>(worker->index())];
    counts.ipis_sent += exchange_.card().port(worker->index()).ipis_sent();
    counts.ipis_skipped += exchange_.card().port(worker->index()).ipis_skipped();
  }
  counts.peeks = exchange_.card().peeks();
  counts.peek_hits = exchange_.card().peek_hits();
  counts.migrations = migrations_;
  counts.pages_moved = rank_state_.lps.space().pages_moved();
  counts.pebs_missed_chunks = rank_state_.lps.space().pebs_missed_chunks();
  return counts;
}

Result Rank::conclude(Ending ending) {
  Time now = snapshots_.resumed().last_time;
  for (const std::unique_ptr<Worker>& worker : workers_) now = std::max(now, worker->totals().last_time);
  now = combine(job_.cluster, now, [](Time& last, Time more) { last = std::max(last, more); });
  if (ending.outcome == Outcome::end_time) now = job_.settings.end_time;

  if (ending.outcome != Outcome::failed && !ending.error) {
    std::optional<Ending> other = settle();
    if (!other) other = hold([&](Worker& worker) { return worker.finish(now); });
    if (other && other->error) ending = *other;
  }
  if (job_.cluster.rank() == 0) exchange_.writer().flush();
  const std::string& unwritten = exchange_.writer().failure();
  if (const Error error = first_error(job_.cluster, {unwritten.empty() ? kStatusDone : kStatusNoResource, unwritten});
      error && !ending.error) {
    ending = {Outcome::failed, error};
  }

  Totals mine{{}, own_counts(), static_cast<double>(paused_ns_ - start_ns_) * 1e-9, peak_rss_bytes()};
  mine.totals.statistics = Statistics{job_.counters, job_.tallies};
  for (const std::unique_ptr<Worker>& worker : workers_) mine.totals.merge(worker->totals());
  Totals all = combine(job_.cluster, std::move(mine), [](Totals& totals, const Totals& more) { totals.merge(more); });
  all.totals.merge(snapshots_.resumed());

  Result result;
  result.outcome = ending.outcome;
  result.status = ending.error.status;
  result.message = ending.error.message;
  result.end_time = now;
  result.digest = all.totals.digest;
  result.committed = all.totals.committed;
  result.committed_before = snapshots_.resumed().committed;
  result.statistics = std::move(all.totals.statistics);
  result.wall_seconds = all.wall_seconds;
  result.counts = all.counts;
  result.peak_rss_bytes = all.peak_rss_bytes;
  result.profile = gather_profile(job_.cluster, workers_, start_ns_);
  result.profile.progress = exchange_.series().between(
      snapshots_.resumed().last_time,
      {now, result.wall_seconds, result.committed - result.committed_before, result.counts.processed});
  return result;
}

}  // namespace tw::engine
