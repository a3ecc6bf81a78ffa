// The threads of one rank.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "engine/job/settings.hpp"
#include "engine/worker/worker.hpp"
#include "nic-offload/control_program.hpp"
#include "preempt/interrupter.hpp"

namespace tw::engine {

/// Threads only loop over the `step` of a worker or the control program, so a test can stand in for them all.
class ThreadPool {
 public:
  virtual ~ThreadPool() = default;

  /// Runs `task(worker)` on the thread of every worker, and waits. Throws what any of them threw.
  virtual void each(const std::function<void(int)>& task) = 0;
  /// Steps each of `workers` until it pauses, and the control program until `go_on` gives false.
  virtual void run(std::span<const std::unique_ptr<Worker>> workers, nic::ControlProgram& card,
                   const std::function<bool()>& go_on) = 0;
  virtual preempt::Line* line(int worker) = 0;
};

}  // namespace tw::engine
