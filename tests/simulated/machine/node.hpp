// One simulated host: the threads, clock and interrupter of one rank.
#pragma once

#include <deque>
#include <functional>
#include <set>

#include "engine/worker/thread_pool.hpp"
#include "tests/simulated/machine/conditions.hpp"
#include "tests/simulated/machine/scheduler.hpp"

namespace tw::simulated {

/// For a handler: takes this much virtual time without calling the engine. Other threads run meanwhile, and a tick or
/// an IPI preempts it as it would real work.
void compute(std::int64_t ns);
/// The same for work too short to interrupt. It is far cheaper, since the time passes only at the next switch point.
/// `overhead_ns` passes after the batch, so that the engine takes it for its own.
void charge(std::int64_t ns, std::int64_t overhead_ns = 0);

/// What the nodes of one run share.
struct Site {
  Scheduler& scheduler;
  const Costs& costs;
  const Faults& faults;
  /// When an event last began to compute, or a pause ended.
  std::int64_t lull_since_ns = 0;
};

/// Made and destroyed on the thread that is to be the rank's progress thread.
class Node final : public engine::ThreadPool, public nic::Clock, public preempt::Interrupter {
 public:
  Node(Site& site, const engine::Settings& settings);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() override;

  /// Called after each step of a worker or the control program.
  std::function<void()> after_step;
  /// Where the running thread, or its whole rank, may lose its core. `entered` is a function, or null.
  static void switch_point(const void* entered);

  void each(const std::function<void(int)>& task) override;
  void run(engine::WorkerSteps& steps, nic::ControlProgram& card, const std::function<bool()>& go_on) override;
  preempt::Line* line(int worker) override { return &cores_[static_cast<std::size_t>(worker)]; }
  void sleep(std::int64_t ns) override { spend(ns); }

  std::int64_t now_ns() override;

  [[nodiscard]] std::string_view name() const override { return "simulated"; }
  std::unique_ptr<preempt::Line> attach() override { fail_run("a simulated thread has its line from the start"); }
  [[nodiscard]] std::int64_t latency_ns() const override { return costs_.interrupt_latency_ns; }
  [[nodiscard]] std::int64_t affordable_tick_period_ns() const override { return costs_.tick_period_ns; }

 private:
  friend void compute(std::int64_t ns);
  friend void charge(std::int64_t ns, std::int64_t overhead_ns);

  struct Core final : preempt::Line {
    explicit Core(Node& its_node) : node(its_node) {}
    void interrupt() override;
    void set_tick_period(std::int64_t period_ns) override;
    /// Pays for the interrupts and ticks that are due, and returns which there were; an IPI if both.
    preempt::Trigger take_interrupts();
    void compute(std::int64_t ns);

    Node& node;
    Scheduler::Thread* thread = nullptr;
    /// Null outside `run`.
    nic::Port* port = nullptr;
    std::set<std::int64_t> interrupts_ns;
    std::int64_t charged_ns = 0;
    std::int64_t overhead_ns = 0;
    std::int64_t tick_period_ns = 0;
    std::int64_t next_tick_ns = Scheduler::kForever;
  };

  [[nodiscard]] std::launch background_policy() const override { return std::launch::deferred; }
  void serve(int worker);
  void start(const std::function<void(int)>& task);
  void work(engine::WorkerSteps& steps, int thread);
  void spend(std::int64_t ns);
  [[nodiscard]] std::int64_t idle_ns() const;

  Site& site_;
  Scheduler& scheduler_;
  const Costs& costs_;
  const engine::Settings& settings_;
  /// The clocks of different hosts do not agree.
  std::int64_t clock_offset_ns_;
  std::int64_t stalled_until_ns_ = 0;

  Core progress_core_{*this};
  std::deque<Core> cores_;
  const std::function<void(int)>* task_ = nullptr;
  std::uint64_t tasks_given_ = 0;
  std::size_t working_ = 0;
};

}  // namespace tw::simulated
