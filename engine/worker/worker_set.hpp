// The workers of one rank, and the threads that run them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/worker/thread_pool.hpp"
#include "engine/worker/worker_pool.hpp"

namespace tw::engine {

class WorkerSet final : private WorkerSteps {
 public:
  /// Each worker is made on its own thread, so that all that it allocates is on its NUMA node.
  WorkerSet(RankState& rank, ThreadPool& threads, nic::ControlProgram& card, std::int64_t tick_period_ns);
  WorkerSet(const WorkerSet&) = delete;
  WorkerSet& operator=(const WorkerSet&) = delete;
  ~WorkerSet() override;

  [[nodiscard]] std::size_t size() const { return workers_.size(); }
  [[nodiscard]] const std::vector<std::unique_ptr<Worker>>& all() const { return workers_; }

  /// Runs `task` for every worker, on its own thread, and waits.
  void each(const std::function<void(Worker&)>& task);
  /// As `each`, and gives what `task` returned, by worker.
  template <class T>
  std::vector<T> collect(const std::function<T(Worker&)>& task) {
    std::vector<T> results(size());
    each([&](Worker& worker) { results[static_cast<std::size_t>(worker.index())] = task(worker); });
    return results;
  }
  /// By every rank together: the least of what `task` gives, over all workers and ranks.
  std::optional<Halt> least_halt(const std::function<std::optional<Halt>(Worker&)>& task);
  /// By every rank together: brings every LP's state up to date, and drops all checkpoints.
  std::optional<Halt> coast_forward();
  /// What this rank has committed in this run.
  [[nodiscard]] CommittedTotals totals() const;
  [[nodiscard]] std::uint64_t committed() const;
  // By thread. A pool's workers are shared out evenly.
  [[nodiscard]] std::vector<WorkerTime> time_spent() const;
  [[nodiscard]] IdsByWorker ids() const;

  /// Steps the active workers until they pause, and the control program until `go_on` gives false.
  void run(const std::function<bool()>& go_on);

 private:
  [[nodiscard]] int active_threads() const override { return rank_.active_threads(); }
  [[nodiscard]] bool shares_cores() const override { return rank_.shares_cores; }
  Worker::Activity step(int thread) override;
  void rest(int thread) override { seats_[static_cast<std::size_t>(thread)]->set_ticks(0); }
  void each_index(const std::function<void(std::size_t)>& task);

  RankState& rank_;
  ThreadPool& threads_;
  nic::ControlProgram& card_;
  std::vector<std::unique_ptr<Seat>> seats_;
  /// A worker's own thread is its index, modulo the threads.
  std::vector<std::unique_ptr<Worker>> workers_;
  std::optional<WorkerPool> pool_;
};

}  // namespace tw::engine
