// Saving a paused run, and continuing or branching from what was saved.
#pragma once

#include "engine/job/collective.hpp"
#include "engine/output/folder_lock.hpp"
#include "engine/snapshot/manifest.hpp"
#include "engine/snapshot/stored_lp.hpp"
#include "engine/worker/worker_set.hpp"

namespace tw::engine {

/// Every rank makes each call together, in a pause, and gets the same answer.
class Snapshots {
 public:
  explicit Snapshots(const Job& job) : job_(job) {}

  /// Before the constructors: refuses a model that cannot be saved, a folder that cannot be written, and a snapshot
  /// that is not of this run.
  Error prepare();
  /// After the constructors.
  Error load(const LpTable& lps, WorkerSet& workers);
  /// Once every LP is up to date. The snapshot before stays whole until this one is, and is on disk.
  /// `at` is `due_at()` if the run has just reached that, and else empty.
  Error save(WorkerSet& workers, std::optional<Time> at);

  /// What had committed before the snapshot that this run resumed.
  [[nodiscard]] const CommittedTotals& resumed() const { return resumed_.totals; }
  [[nodiscard]] bool has_saved() const { return has_saved_; }
  /// Whether the snapshot of `--snapshot-at` has been saved. No later one may replace it.
  [[nodiscard]] bool is_final() const { return is_final_; }
  /// The time of `--snapshot-at`, until then.
  [[nodiscard]] std::optional<Time> due_at() const { return is_final_ ? std::nullopt : job_.settings.snapshot_at; }
  [[nodiscard]] const std::optional<Branch>& branch() const { return resumed_.branch; }
  /// What constructors draw and `serialize` leaves out must come out as it did in the first run.
  [[nodiscard]] std::uint64_t constructor_seed() const {
    return branch() ? branch()->constructor_seed : job_.settings.seed;
  }

 private:
  std::string open_manifest();
  void check_model() const;
  void check_resumed() const;
  void check_tables() const;
  /// On rank 0: notes where the branch came from.
  void begin_branch(std::vector<Branch::Change> changes);
  /// Leaves each rank the parts that hold any of its LPs.
  Error deal_parts(const Partition& partition, const std::filesystem::path& folder);
  /// Gives this rank's, by worker.
  Error write_parts(WorkerSet& workers, const std::filesystem::path& folder, std::vector<Manifest::Part>& parts);
  [[nodiscard]] std::string refusal() const;
  Error on_workers(WorkerSet& workers, int status, const std::string& prefix, const std::function<void(Worker&)>& task);
  Error on_rank_0(int status, const std::string& prefix, const std::function<void()>& task);

  const Job& job_;
  /// Only rank 0 has its parts, until they are dealt.
  Manifest resumed_;
  /// On rank 0, until the parts are loaded. The run that saved them may be saving others meanwhile.
  std::optional<FolderLock> parts_lock_;
  LoadChanges load_changes_;
  bool has_saved_ = false;
  bool is_final_ = false;
};

}  // namespace tw::engine
