// What one worker shares with the threads that may interrupt it: its running event, and its flag.
#pragma once

#include <atomic>
#include <cstdint>

#include "comm/doorbells.hpp"
#include "nic-offload/clock.hpp"
#include "nic-offload/spin_lock.hpp"
#include "nic-offload/watch_slots.hpp"
#include "preempt/interrupter.hpp"

namespace tw::nic {

/// Decides whether a conflict, which always raises the running event's flag, is also worth an IPI.
///
/// Input: how long the event is expected to take, how long it has run, and a factor on both thresholds.
/// Output: whether to interrupt it.
/// Law: interrupt an event that is expected to take more than `threshold_ns` and has more than `residual_threshold_ns`
/// left, or one that has run for longer than both its expectation and `threshold_ns`. The port sends at most one IPI
/// for each event, and none while the event is under a guard.
struct Escalation {
  bool send_ipis = false;
  /// The paper's TR.
  std::int64_t threshold_ns = 0;
  /// The paper's beta times TR.
  std::int64_t residual_threshold_ns = 0;
  /// Null unless other ranks share this host.
  comm::Doorbells* doorbells = nullptr;

  [[nodiscard]] bool worth_an_ipi(std::int64_t expected_ns, std::int64_t elapsed_ns, double scale) const {
    const auto exceeds = [&](std::int64_t ns, std::int64_t limit_ns) {
      return static_cast<double>(ns) > scale * static_cast<double>(limit_ns);
    };
    const bool much_left =
        exceeds(expected_ns, threshold_ns) && exceeds(expected_ns - elapsed_ns, residual_threshold_ns);
    const bool overdue = elapsed_ns > expected_ns && exceeds(elapsed_ns, threshold_ns);
    return much_left || overdue;
  }
};

struct RunningEvent {
  double timestamp;
  std::int64_t start_ns;
  /// The paper's control table holds the event's type here, but only to look this up.
  std::int64_t expected_ns;
  /// These two come from the worker's Payoff.
  double ipi_scale = 1;
  bool worth_a_doorbell = true;
};

/// A sender pushes its message, fences, and reads the running event. The worker publishes that event, fences, and reads
/// its inbox. So at least one of them sees the other.
///
/// Beyond those fences everything here is relaxed: a flag or an interrupt is only a hint, and one that is
/// late, or judged from the fields of two different events, is harmless.
class alignas(128) Port {
 public:
  using Flag = std::atomic<std::uint32_t>;

  /// `watched` says that messages come from other ranks, so that `peek` has something to do.
  Port(Clock& clock, const Escalation& escalation, bool watched)
      : clock_(clock), escalation_(escalation), watched_(watched) {}

  // Called by the worker.

  /// Both are of the thread that is to run it. `line` may be null, and both must outlive every call from another
  /// thread.
  void connect(preempt::Line* line, const std::atomic<std::uint32_t>* unpreemptible_count);
  /// Returns the flag to poll. The worker must then look at its inbox before it runs the event.
  Flag& arm(const RunningEvent& event);
  void disarm();
  /// The flag to poll while not armed, lowered.
  Flag& idle_flag() {
    own_flag_.store(0, std::memory_order_relaxed);
    return own_flag_;
  }
  /// Whether a conflict at the very start of such an event would draw an IPI.
  [[nodiscard]] bool could_send_ipi(std::int64_t expected_ns, double scale) const {
    return escalation_.send_ipis && escalation_.worth_an_ipi(expected_ns, 0, scale);
  }
  /// While armed: whether a conflict has drawn an IPI for this event.
  [[nodiscard]] bool was_sent_ipi() const { return interrupted_arming_.load(std::memory_order_relaxed) == armings(); }
  /// Called on entering and on leaving the dispatch loop.
  void beat() { heartbeat_.store(heartbeat() + 1, std::memory_order_relaxed); }

  // Called by others, after pushing to the worker's inbox.

  /// A sending worker compares its message with the control table.
  void check(double timestamp);
  /// The control program compares a message with the watch slots. Returns whether it raised the flag.
  bool peek(double timestamp);
  void end_pass();

  // Called by the watchdog.

  /// Odd while the worker is in its dispatch loop.
  [[nodiscard]] std::uint64_t heartbeat() const { return heartbeat_.load(std::memory_order_relaxed); }
  /// Asks for the running event to be parked, whatever the mode.
  void force();
  /// Differs after each `arm`.
  [[nodiscard]] std::uint64_t armings() const { return arming_.load(std::memory_order_relaxed); }
  /// How long the last armed event was expected to take.
  [[nodiscard]] std::int64_t expected_ns() const { return expected_ns_.load(std::memory_order_relaxed); }

  [[nodiscard]] std::uint64_t ipis_sent() const { return ipis_sent_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t ipis_skipped() const { return ipis_skipped_.load(std::memory_order_relaxed); }

 private:
  void escalate();

  Clock& clock_;
  Escalation escalation_;
  bool watched_;
  std::atomic<preempt::Line*> line_{nullptr};
  std::atomic<const std::atomic<std::uint32_t>*> unpreemptible_count_{nullptr};

  // The control table of the running event.
  /// Odd while armed.
  alignas(64) std::atomic<std::uint64_t> arming_{0};
  std::atomic<double> timestamp_{0};
  std::atomic<std::int64_t> start_ns_{0};
  std::atomic<std::int64_t> expected_ns_{0};
  std::atomic<double> ipi_scale_{1};
  /// The arming for which an IPI has been sent.
  std::atomic<std::uint64_t> interrupted_arming_{0};
  std::atomic<Flag*> flag_{&own_flag_};
  bool watches_doorbell_ = false;

  alignas(64) Flag own_flag_{0};
  std::atomic<std::uint64_t> heartbeat_{0};

  alignas(64) std::atomic<std::uint64_t> ipis_sent_{0};
  std::atomic<std::uint64_t> ipis_skipped_{0};
  /// The slots allow one reader, and a rank may have several channels.
  SpinLock reader_;
  WatchSlots slots_;
};

}  // namespace tw::nic
