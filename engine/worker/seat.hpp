// What belongs to one thread of a rank, whichever worker it is running.
#pragma once

#include <utility>

#include "engine/worker/time_meter.hpp"
#include "preempt/interrupter.hpp"
#include "preempt/thread_state.hpp"

namespace tw::engine {

/// A worker has the seat of the thread with its index, unless it is in a WorkerPool. Made and used by that thread.
struct alignas(64) Seat {
  /// `its_line` may be null.
  Seat(int its_thread, preempt::Line* its_line) : thread(its_thread), line(its_line) {}
  Seat(const Seat&) = delete;
  Seat& operator=(const Seat&) = delete;
  ~Seat() { set_ticks(0); }

  /// 0 stops them.
  void set_ticks(std::int64_t period_ns) {
    if (std::exchange(tick_period_ns_, period_ns) != period_ns) line->set_tick_period(period_ns);
  }

  const int thread;
  preempt::Line* const line;
  const std::atomic<std::uint32_t>* const guards = &preempt::this_thread.guards;
  TimeMeter meter;

 private:
  std::int64_t tick_period_ns_ = 0;
};

}  // namespace tw::engine
