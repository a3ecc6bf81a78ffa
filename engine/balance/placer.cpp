#include "engine/balance/placer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/job/collective.hpp"

namespace tw::engine {
namespace {

// The gap before a survey is twice the run so far, within these bounds. The first comes early, while a pilot is cheap.
constexpr std::int64_t kFirstGapNs = 20'000'000;
constexpr std::int64_t kShortestSurveyGapNs = 60'000'000;
constexpr std::int64_t kLongestSurveyGapNs = 5'000'000'000;
/// A survey also waits for this many events, so that a run of long events has samples to show.
constexpr std::uint64_t kFewestSurveyEvents = 1024;

// Samples over all workers, and the fewest for each.
constexpr std::uint64_t kWorkSamples = 16'384;
constexpr std::uint64_t kMessageSamples = 16'384;
constexpr std::uint64_t kFewestWorkSamplesEach = 2048;
constexpr std::uint64_t kFewestMessageSamplesEach = 256;
/// A rank plans for its own workers from all of their samples. Rank 0 gets at most this many times those wanted in all.
constexpr std::uint64_t kMostSamplesPerWanted = 3;

// Placing each LP by itself finds locality that the ids hide. It is tried where messages between owners still take
// `kCrossingCostToRefine` of the time, if sampling and planning fit in `kShareForPlanning` of the rest of the run.
constexpr double kCrossingCostToRefine = 0.12;
constexpr double kShareForPlanning = 0.05;
constexpr std::uint64_t kMessagesPerLp = 6;
constexpr std::uint64_t kMostMessages = 3'000'000;
constexpr double kPlanningNsPerMessage = 100;
constexpr std::uint64_t kPlanningBytesPerMessage = 64;
/// The next such try waits this many times what the last one cost.
constexpr double kWaitPerPlanning = 200;

/// A plan must promise this, which is more than the error of its estimate. Work is sampled less exactly than messages.
constexpr double kWorthAdopting = 0.92;
constexpr double kWorthAdoptingForLoad = 0.85;
/// A migration writes, carries and reads every LP, into pages that are all touched afresh. Meanwhile it holds this many
/// times their memory.
constexpr double kMigrationNsPerByte = 6;
constexpr std::uint64_t kMigrationCopies = 4;
/// A run is folded only if it would fill at most one part in this many of the memory, and is unfolded if it has come to
/// fill twice that.
constexpr std::uint64_t kPartsOfMemory = 4;
/// Where the run has no end time, as long again is taken to remain, and at least this.
constexpr double kLeastGuessedNs = 1e9;

std::vector<int> all_ranks(const Job& job) {
  std::vector<int> ranks(static_cast<std::size_t>(job.cluster.size()));
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

/// Whether the ids may hide locality that a plan for each LP would find, and the model is not too large for one.
bool may_plan_by_lp(const detail::Population& population) {
  const std::uint64_t messages = kMessagesPerLp * population.size();
  return messages > 2 * kMessageSamples && messages <= kMostMessages && population.hinted_groups().empty();
}

}  // namespace

/// One rank's part of a survey, or several ranks'.
struct Placer::Report {
  LoadSamples samples;
  /// Since the last survey, and in all.
  std::uint64_t new_committed = 0;
  std::uint64_t committed = 0;
  std::uint64_t used_bytes = 0;
  /// Since the last survey.
  double rollback_ns = 0;
  /// The most of its limit that any rank uses.
  double fullest = 0;

  void merge(const Report& more) {
    samples.merge(more.samples);
    new_committed += more.new_committed;
    committed += more.committed;
    used_bytes += more.used_bytes;
    rollback_ns += more.rollback_ns;
    fullest = std::max(fullest, more.fullest);
  }
  [[nodiscard]] double work_ns() const {
    return std::accumulate(samples.work.begin(), samples.work.end(), 0.0,
                           [](double sum, const WorkSample& sample) { return sum + sample.ns; });
  }
  [[nodiscard]] double rollback_share() const { return rollback_ns / std::max(work_ns(), 1.0); }
  template <class Archive>
  void serialize(Archive& archive) {
    archive(samples, new_committed, committed, used_bytes, rollback_ns, fullest);
  }
};

Placer::Placer(const Job& job, nic::Clock& clock, ThreadPool& threads)
    : job_(job), clock_(clock), threads_(threads), unfolded_ranks_(all_ranks(job)) {
  const Settings& settings = job.settings;
  const HostShare& host = settings.host;
  if (!settings.placement.is_blocks()) {
    placement_ = settings.placement;
  } else if (settings.load_sharing && job.cluster.size() * settings.threads > 1) {
    starts_folded_ = !host.ranks_with_cores.empty() && host.memory_is_pooled;
    if (starts_folded_) unfolded_ranks_ = host.ranks_with_cores;
    placement_ = deal_stripes(job.population, unfolded_ranks_, settings.threads);
    may_change_ = true;
  }
  surveys_ = settings.load_sharing && !placement_.is_blocks() && (may_change_ || settings.threads > 1);
  movable_ = std::ranges::all_of(job.population.types(), &detail::LpType::movable);
}

bool Placer::may_change() const { return may_change_ && (job_.cluster.size() > 1 || may_plan_by_lp(job_.population)); }

bool Placer::may_move() const { return may_change_ && (movable_ || job_.settings.resume_dir.empty()); }

void Placer::begin(WorkerSet& workers, std::int64_t construct_ns) {
  const bool first = std::exchange(construct_ns_, std::max<std::int64_t>(construct_ns, 1)) == 0;
  if (first) start_ns_ = clock_.now_ns();
  committed_here_ = workers.committed();
  rollback_ns_here_ = 0;
  next_survey_events_ = 0;
  sampling_by_lp_ = false;
  if (surveys_) start_sampling(workers, first ? kFirstGapNs : kShortestSurveyGapNs, kMessageSamples);
}

void Placer::sample_afresh(WorkerSet& workers) {
  committed_here_ = workers.committed();
  next_survey_events_ = 0;
  sampling_by_lp_ = false;
  if (surveys_) start_sampling(workers, kShortestSurveyGapNs, kMessageSamples);
}

void Placer::start_sampling(WorkerSet& workers, std::int64_t gap_ns, std::uint64_t messages) {
  surveyed_ns_ = clock_.now_ns();
  next_survey_ns_ = surveyed_ns_ + gap_ns;
  const std::uint64_t all = unfolded_ranks_.size() * static_cast<std::size_t>(job_.settings.threads);
  messages_wanted_ = messages;
  // A short burst comes midway, to be fresh. A long one needs all the time that there is.
  const LoadSampler::Quota quota{std::max(kWorkSamples / all, kFewestWorkSamplesEach),
                                 std::max(messages / all, kFewestMessageSamplesEach),
                                 messages > kMessageSamples ? 0 : surveyed_ns_ + gap_ns / 2};
  for (const std::unique_ptr<Worker>& worker : workers.all()) worker->records().sampler.start(quota);
}

bool Placer::wants_pause(std::int64_t now_ns, std::uint64_t committed) const {
  if (job_.cluster.rank() != 0) return false;
  if (pause_is_wanted_) return pause_is_wanted_();
  if (forced_) return true;
  if (plan_.valid()) return is_ready(plan_);
  const bool of_use = may_move() || job_.settings.threads > 1;
  return surveys_ && of_use && now_ns >= next_survey_ns_ && committed >= next_survey_events_ + kFewestSurveyEvents;
}

std::optional<PlacementChange> Placer::use_pause(const RankState& rank, WorkerSet& workers, GroupMover& mover,
                                                 const Progress& progress) {
  comm::Cluster& cluster = job_.cluster;
  if (from_rank_0(cluster, forced_ || plan_.valid())) {
    return from_rank_0(cluster, cluster.rank() != 0 ? std::nullopt : forced_ ? forced_() : take_plan());
  }
  Report report = combine_on_rank_0(cluster, collect_report(rank, workers, mover),
                                    [](Report& all, const Report& more) { all.merge(more); });
  Decision decision;
  if (cluster.rank() == 0) {
    const std::vector<int>& awake = rank.partition().awake_ranks();
    decision = decide(std::move(report), awake, progress, awake.size() > 1 ? crossing_cost_ : mover.crossing_cost());
  }
  decision = from_rank_0(cluster, std::move(decision));
  start_sampling(workers, decision.gap_ns, decision.messages);
  return std::move(decision.change);
}

Placer::Report Placer::collect_report(const RankState& rank, WorkerSet& workers, GroupMover& mover) {
  Report report;
  std::int64_t rollback_ns = 0;
  for (const std::unique_ptr<Worker>& worker : workers.all()) {
    report.samples.merge(worker->records().sampler.take());
    rollback_ns += worker->rollback_ns();
  }
  report.rollback_ns = std::max(0.0, static_cast<double>(rollback_ns - std::exchange(rollback_ns_here_, rollback_ns)));
  report.committed = workers.committed();
  report.new_committed = report.committed - std::exchange(committed_here_, report.committed);
  report.used_bytes = rank.budget.used();
  report.fullest = static_cast<double>(report.used_bytes) / static_cast<double>(rank.budget.limit());
  // Far more messages than usual are for the plan of all ranks, and would only make this one slow.
  if (report.new_committed != 0 &&
      report.samples.messages.size() <= 2 * std::max(kMessageSamples, workers.size() * kFewestMessageSamplesEach)) {
    mover.plan_from(report.samples, report.work_ns() / static_cast<double>(report.new_committed),
                    report.rollback_share());
  }
  report.samples.thin_to(
      kMostSamplesPerWanted * std::max(kWorkSamples, messages_wanted_) / rank.partition().awake_ranks().size() + 1);
  return report;
}

Placer::Decision Placer::decide(Report report, const std::vector<int>& awake, const Progress& progress,
                                double crossing_cost) {
  const std::int64_t now_ns = clock_.now_ns();
  Decision decision{
      {}, std::clamp(2 * (now_ns - start_ns_), kShortestSurveyGapNs, kLongestSurveyGapNs), kMessageSamples};
  next_survey_events_ = report.committed;
  const bool by_lp = std::exchange(sampling_by_lp_, false);
  if (!may_move() || progress.replaying || report.samples.work.empty() || report.new_committed == 0) return decision;

  Survey survey{static_cast<double>(now_ns - surveyed_ns_), static_cast<double>(report.new_committed),
                report.work_ns()};
  if (unfolded_ranks_.size() > 1) survey.slack_ns = slack_of(report.samples, survey.event_ns());
  const Time advance = progress.gvt - std::ranges::min(report.samples.work, {}, &WorkSample::time).time;
  const double remaining_ns = (job_.settings.end_time - progress.gvt) / advance * survey.elapsed_ns;
  const bool migrates = movable_ && report.fullest * kMigrationCopies < 1;
  if (!migrates && !job_.settings.resume_dir.empty()) return decision;
  move_kind_ = migrates ? MoveKind::migration : MoveKind::restart;
  costs_ = {
      static_cast<double>(construct_ns_) +
          (migrates ? kMigrationNsPerByte * static_cast<double>(report.used_bytes) / static_cast<double>(awake.size())
                    : 0),
      migrates ? 0 : static_cast<double>(report.committed),
      std::isfinite(remaining_ns) ? remaining_ns : std::max(kLeastGuessedNs, static_cast<double>(now_ns - start_ns_))};
  rate_ = survey.rate();

  decision.change = choose_ranks(survey, report, awake);
  if (decision.change || awake.size() * static_cast<std::size_t>(job_.settings.threads) == 1) return decision;
  const double messages_per_ns = static_cast<double>(report.samples.messages.size()) /
                                 static_cast<double>(report.samples.sending_events + 1) * survey.rate();
  if (by_lp || awake.size() > 1) plan_for_all(std::move(report), survey.event_ns(), awake, by_lp);

  const std::uint64_t messages = kMessagesPerLp * job_.population.size();
  const double planning_ns = kPlanningNsPerMessage * static_cast<double>(messages);
  const double sampling_ns = static_cast<double>(messages) / messages_per_ns;
  const bool affordable = planning_ns < kShareForPlanning * costs_.remaining_ns && sampling_ns < kLongestSurveyGapNs &&
                          sampling_ns < costs_.remaining_ns / 4 &&
                          kPlanningBytesPerMessage * messages < job_.settings.memory_limit_bytes / kPartsOfMemory;
  if (!by_lp && may_plan_by_lp(job_.population) && crossing_cost >= kCrossingCostToRefine && affordable &&
      now_ns >= next_by_lp_ns_) {
    sampling_by_lp_ = true;
    next_by_lp_ns_ = now_ns + static_cast<std::int64_t>(kWaitPerPlanning * planning_ns);
    // The rate of events may yet change, so the survey waits for their number.
    next_survey_events_ += static_cast<std::uint64_t>(sampling_ns * survey.rate());
    decision.gap_ns = kFirstGapNs;
    decision.messages = messages;
  } else if (static_cast<double>(now_ns - start_ns_) < kShortestSurveyGapNs) {
    // What the first plan leaves to do is known only once it is made, and starting again grows costlier meanwhile.
    decision.gap_ns = kFirstGapNs;
  }
  return decision;
}

std::optional<PlacementChange> Placer::choose_ranks(const Survey& survey, const Report& report,
                                                    const std::vector<int>& awake) {
  const HostShare& host = job_.settings.host;
  const auto onto = [&](const std::vector<int>& ranks, MoveReason reason) {
    return PlacementChange{deal_stripes(job_.population, ranks, job_.settings.threads), move_kind_, reason};
  };
  // A run that has outgrown fewer ranks starts again on all, which a resumed run cannot.
  const auto fits_on = [&](const std::vector<int>& ranks) {
    const bool loses_no_memory = host.memory_is_pooled && std::ssize(host.ranks) == job_.cluster.size();
    return loses_no_memory || (job_.settings.resume_dir.empty() &&
                               report.used_bytes / ranks.size() <=
                                   host.memory_limit_bytes(job_.settings.memory_limit_bytes, ranks) / kPartsOfMemory);
  };

  if (unfolded_ranks_.size() == 1) return std::nullopt;
  const bool folded = awake.size() == 1;
  if (folded && !fits_on(awake) && report.fullest * kPartsOfMemory > 2)
    return onto(unfolded_ranks_, MoveReason::memory);
  if (folded || fits_on({0})) {
    if (const auto reason = folding_.consider(survey, costs_, folded, static_cast<int>(unfolded_ranks_.size()))) {
      return onto(folded ? unfolded_ranks_ : std::vector{0}, *reason);
    }
  }
  const std::vector<int>& with_cores = host.ranks_with_cores;
  // Ranks that share cores take about this many times as long as fewer that have their own.
  constexpr double kSharedCoreSlowdown = 2;
  if (with_cores.empty() || awake.size() <= with_cores.size() || !fits_on(with_cores) ||
      !costs_.repaid(1 / kSharedCoreSlowdown, kSharedCoreSlowdown * rate_)) {
    return std::nullopt;
  }
  unfolded_ranks_ = with_cores;
  return onto(with_cores, MoveReason::ranks_outnumber_cores);
}

void Placer::plan_for_all(Report report, double event_ns, const std::vector<int>& awake, bool by_lp) {
  const int threads = job_.settings.threads;
  const double rollback_share = report.rollback_share();
  const bool only_if_uneven = !by_lp && clock_.now_ns() < next_whole_plan_ns_;
  plan_ = threads_.in_background([samples = std::move(report.samples), event_ns, rollback_share, only_if_uneven, awake,
                                  threads, present = placement_, unit_bits = by_lp ? 0 : placement_.unit_bits,
                                  &population = job_.population]() mutable {
    // A vertex is a group of the model's hint, or else a unit. The planner numbers only the ranks that are awake.
    const std::span<const std::uint32_t> hints = population.hinted_groups();
    const auto vertex_of = [hints, unit_bits](LpId lp) { return hints.empty() ? lp >> unit_bits : hints[lp]; };
    const auto each = static_cast<std::uint32_t>(threads);
    const std::size_t units = (std::size_t{population.size() - 1} >> unit_bits) + 1;
    PlanningTask task{std::move(samples),
                      event_ns,
                      vertex_of,
                      std::vector<std::uint32_t>(units),
                      static_cast<int>(awake.size()),
                      threads,
                      rollback_share,
                      only_if_uneven};
    for (std::size_t unit = 0; unit < units; ++unit) {
      const auto first = static_cast<LpId>(unit << unit_bits);
      const std::uint32_t worker = present.worker_of(first);
      const auto rank =
          static_cast<std::uint32_t>(std::ranges::lower_bound(awake, static_cast<int>(worker / each)) - awake.begin());
      task.owners[vertex_of(first)] = rank * each + worker % each;
    }

    const PlannedOwners plan = plan_owners(task);
    Placement placement{unit_bits, std::vector<std::uint32_t>(units)};
    for (std::size_t unit = 0; unit < units; ++unit) {
      const std::uint32_t owner = plan.owners[vertex_of(static_cast<LpId>(unit << unit_bits))];
      placement.worker_of_unit[unit] = static_cast<std::uint32_t>(awake[owner / each]) * each + owner % each;
    }
    return PlannedPlacement{std::move(placement), plan.time_ratio,
                            plan.evens_load ? MoveReason::uneven_load : MoveReason::crossing_messages,
                            plan.crossing_cost_before};
  });
}

std::optional<PlacementChange> Placer::take_plan() {
  PlannedPlacement plan = plan_.get();
  crossing_cost_ = plan.crossing_cost;
  // The run has gone on since the survey.
  const auto since_ns = static_cast<double>(clock_.now_ns() - surveyed_ns_);
  MoveCosts costs = costs_;
  costs.remaining_ns -= since_ns;
  if (move_kind_ == MoveKind::restart) costs.replayed_events += rate_ * since_ns;
  const double worth = plan.reason == MoveReason::uneven_load ? kWorthAdoptingForLoad : kWorthAdopting;
  if (!may_move() || plan.time_ratio > worth || !costs.repaid(plan.time_ratio, rate_ / plan.time_ratio)) {
    if (surveyed_ns_ >= next_whole_plan_ns_)
      next_whole_plan_ns_ = surveyed_ns_ + kWaitPerFruitlessPlan * static_cast<std::int64_t>(since_ns);
    return std::nullopt;
  }
  return PlacementChange{std::move(plan.placement), move_kind_, plan.reason};
}

std::optional<PlacementChange> Placer::last_resort() const {
  if (!may_change_ || job_.cluster.size() == 1 || !job_.settings.resume_dir.empty()) return std::nullopt;
  return PlacementChange{{}, MoveKind::restart, MoveReason::memory};
}

void Placer::adopt(PlacementChange change) {
  placement_ = std::move(change.placement);
  crossing_cost_ = 0;
  next_whole_plan_ns_ = 0;
  plan_ = {};
  if (placement_.is_blocks()) may_change_ = false;
}

}  // namespace tw::engine
