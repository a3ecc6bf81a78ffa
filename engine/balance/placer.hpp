// Decides, for the whole run, which rank owns which LP.
#pragma once

#include <future>
#include <optional>

#include "engine/balance/folding_policy.hpp"
#include "engine/balance/group_mover.hpp"

namespace tw::engine {

/// A new placement, and how the LPs are to get there.
struct PlacementChange {
  Placement placement;
  MoveKind kind = MoveKind::restart;
  MoveReason reason = MoveReason::uneven_load;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(placement, kind, reason);
  }
};

/// Now and then, ever less often, the ranks pause for a survey, in which they hand in their samples. Each rank plans
/// for its own workers from them. Rank 0 decides whether to fold or unfold the run, and otherwise plans for all ranks.
/// Planning goes on in the background while the run does, and a plan that repays its cost is adopted in another pause.
///
/// It lasts for the whole run, and is used by the progress thread alone.
class Placer {
 public:
  /// How far the run has come, the same on every rank.
  struct Progress {
    Time gvt;
    /// Whether events that an abandoned pilot had committed are still being run again.
    bool replaying;
  };

  Placer(const Job& job, nic::Clock& clock, ThreadPool& threads);

  [[nodiscard]] const Placement& placement() const { return placement_; }
  /// Whether the first placement leaves ranks asleep because they outnumber the cores.
  [[nodiscard]] bool starts_folded() const { return starts_folded_; }
  /// Whether the run could come to be placed afresh, for which the constructors must be watched.
  [[nodiscard]] bool may_change() const;

  /// Before the first event under each placement. `construct_ns` is what the constructors took.
  void begin(WorkerSet& workers, std::int64_t construct_ns);
  /// After a recovery, which takes back events that had been counted.
  void sample_afresh(WorkerSet& workers);
  /// From time to time while the workers run. `committed` is over all ranks.
  [[nodiscard]] bool wants_pause(std::int64_t now_ns, std::uint64_t committed) const;
  /// Whether a plan for all ranks is being made, which takes a core from the workers.
  [[nodiscard]] bool is_planning() const { return plan_.valid(); }

  // In a pause, by every rank together.

  /// Makes a survey, or proposes the plan that is ready. The caller must then `adopt` or `forbid_changes`.
  std::optional<PlacementChange> use_pause(const RankState& rank, WorkerSet& workers, GroupMover& mover,
                                           const Progress& progress);
  /// For a run that is out of memory: equal blocks on all ranks, for good, unless it has them or cannot start again.
  [[nodiscard]] std::optional<PlacementChange> last_resort() const;
  void adopt(PlacementChange change);
  void forbid_changes() { may_change_ = false; }

  /// For tests: wants a pause at every chance, and takes what `choose()` gives on rank 0 in place of any plan.
  void force_changes(std::function<std::optional<PlacementChange>()> choose) { forced_ = std::move(choose); }
  /// For tests: `wanted()` alone decides when to pause.
  void pause_only_if(std::function<bool()> wanted) { pause_is_wanted_ = std::move(wanted); }

 private:
  struct Report;
  /// What rank 0 tells the others.
  struct Decision {
    std::optional<PlacementChange> change;
    /// Until the next survey, and the messages to sample for it over all workers.
    std::int64_t gap_ns = 0;
    std::uint64_t messages = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(change, gap_ns, messages);
    }
  };
  struct PlannedPlacement {
    Placement placement;
    double time_ratio = 1;
    MoveReason reason = MoveReason::uneven_load;
    double crossing_cost = 0;
  };

  Report collect_report(const RankState& rank, WorkerSet& workers, GroupMover& mover);
  Decision decide(Report report, const std::vector<int>& awake, const Progress& progress, double crossing_cost);
  std::optional<PlacementChange> choose_ranks(const Survey& survey, const Report& report,
                                              const std::vector<int>& awake);
  void plan_for_all(Report report, double event_ns, const std::vector<int>& awake, bool by_lp);
  std::optional<PlacementChange> take_plan();
  [[nodiscard]] bool may_move() const;
  void start_sampling(WorkerSet& workers, std::int64_t gap_ns, std::uint64_t messages);

  const Job& job_;
  nic::Clock& clock_;
  ThreadPool& threads_;
  /// The ranks to run on where the model has parallelism.
  std::vector<int> unfolded_ranks_;
  Placement placement_;
  bool starts_folded_ = false;
  bool surveys_ = false;
  bool may_change_ = false;
  bool movable_ = false;
  std::function<std::optional<PlacementChange>()> forced_;
  std::function<bool()> pause_is_wanted_;
  /// For the next survey, over all ranks.
  std::uint64_t messages_wanted_ = 0;
  /// This rank's, at the last survey.
  std::uint64_t committed_here_ = 0;
  std::int64_t rollback_ns_here_ = 0;

  // The rest is rank 0's.
  FoldingPolicy folding_;
  std::int64_t start_ns_ = 0;
  std::int64_t construct_ns_ = 0;
  /// The last survey, or the start under this placement.
  std::int64_t surveyed_ns_ = 0;
  /// The next waits for this time, and for a few events more than this many.
  std::uint64_t next_survey_events_ = 0;
  std::int64_t next_survey_ns_ = 0;
  /// From the last survey: how a move would be made, and what it would cost.
  MoveKind move_kind_ = MoveKind::restart;
  MoveCosts costs_;
  double rate_ = 0;

  std::future<PlannedPlacement> plan_;
  /// The share of the time that the last plan for all ranks left to messages between them.
  double crossing_cost_ = 0;
  /// Whether the samples being taken are enough to place each LP by itself, and when that may next be tried.
  bool sampling_by_lp_ = false;
  std::int64_t next_by_lp_ns_ = 0;
  /// Until then, a plan is made only if the work is uneven.
  std::int64_t next_whole_plan_ns_ = 0;
};

}  // namespace tw::engine
