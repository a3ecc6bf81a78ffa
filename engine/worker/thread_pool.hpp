// The threads of one rank.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <system_error>

#include "comm/signal_shield.hpp"
#include "engine/job/settings.hpp"
#include "engine/worker/worker.hpp"
#include "nic-offload/control_program.hpp"
#include "preempt/interrupter.hpp"

namespace tw::engine {

/// What the threads do while events run.
class WorkerSteps {
 public:
  virtual ~WorkerSteps() = default;

  /// The first so many threads take steps, and the others sleep.
  [[nodiscard]] virtual int active_threads() const = 0;
  /// Whether no thread may spin.
  [[nodiscard]] virtual bool shares_cores() const = 0;
  virtual Worker::Activity step(int thread) = 0;
  /// Before the thread naps.
  virtual void rest(int thread) = 0;
};

/// Threads only loop over the `step` of a worker or the control program, so a test can stand in for them all.
class ThreadPool {
 public:
  virtual ~ThreadPool() = default;

  /// Runs `task(thread)` on every thread, and waits. Throws what any of them threw.
  virtual void each(const std::function<void(int)>& task) = 0;
  /// Has each active thread step until it has paused, and the control program until `go_on` gives false.
  virtual void run(WorkerSteps& steps, nic::ControlProgram& card, const std::function<bool()>& go_on) = 0;
  virtual preempt::Line* line(int thread) = 0;
  /// By the progress thread.
  virtual void sleep(std::int64_t ns) = 0;

  /// Runs `task`, which the run can do without, on a thread of its own. Destroying the future waits for it. If there is
  /// no thread to be had the future is empty, and if the task fails its result is the type's default.
  template <class Task, class Value = std::invoke_result_t<Task>>
  std::future<Value> in_background(Task task) {
    const auto attempt = [](Task own) {
      try {
        return own();
      } catch (const std::exception&) {
        return Value{};
      }
    };
    try {
      const comm::SignalShield shield;
      return std::async(background_policy(), attempt, std::move(task));
    } catch (const std::system_error&) {
      return {};
    }
  }

 private:
  /// A simulated machine runs the task when its result is asked for.
  [[nodiscard]] virtual std::launch background_policy() const = 0;
};

/// Whether `get` would return without waiting for another thread.
template <class T>
bool is_ready(const std::future<T>& future) {
  return future.valid() && future.wait_for(std::chrono::seconds{0}) != std::future_status::timeout;
}

}  // namespace tw::engine
