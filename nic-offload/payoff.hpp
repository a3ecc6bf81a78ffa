// From what length of event each step of preemption repays its cost, for one worker.
#pragma once

#include <cstdint>

namespace tw::nic {

/// An event that is expected to take this long, or longer, gets the step.
struct Thresholds {
  /// The worker first posts what it has sent, and reads its mail.
  std::int64_t exchange_ns;
  /// It also runs a pass of the control program first, where no other thread brings in the mail of other ranks.
  std::int64_t pass_ns;
  /// It arms, so that a conflict raises the flag.
  std::int64_t flag_ns;
  /// A conflict on the same host also wakes a progress thread that naps.
  std::int64_t doorbell_ns;
  /// The factor on the time that must be left for an IPI.
  double ipi_scale;
};

/// Input: a worker's running totals of logged events, rollbacks, conflicts and doomed events. A conflict is mail that
/// is not later than the event that was running as it came, and that event was doomed if its own LP was then rolled
/// back. Both are counted whether or not the event was watched.
/// Output: the thresholds.
/// Law: r, c and d are those three counts for each of about the last kMemoryEvents events. A step is taken where it
/// should save what it costs.
/// - Mail that waits for an event of length E wastes about r E. The exchange and the pass each cost a fixed time.
/// - Leaving a doomed event saves half of it, so preemption saves d E / 2. Arming costs a fixed time, and
///   the flag, the doorbell and the IPI each cost one for every conflict, of which only the share d / c is worth it.
/// kAllowance is added to r and d. So where nothing is rolled back, a step still acts if it costs under half a percent.
///
/// With `adapts` false, the flag, the doorbell and the IPI keep fixed thresholds, as a mode that was named must.
class Payoff {
 public:
  struct Totals {
    std::uint64_t events = 0;
    std::uint64_t rollbacks = 0;
    std::uint64_t conflicts = 0;
    std::uint64_t doomed = 0;
  };

  explicit Payoff(bool adapts);

  void observe(const Totals& totals) {
    if (totals.events - last_.events >= kPeriodEvents) update(totals);
  }
  [[nodiscard]] bool adapts() const { return adapts_; }
  [[nodiscard]] const Thresholds& thresholds() const { return thresholds_; }

 private:
  static constexpr std::uint64_t kPeriodEvents = 128;
  static constexpr double kMemoryEvents = 1024;
  static constexpr double kAllowance = 0.01;

  void update(const Totals& totals);
  void set_thresholds();

  bool adapts_;
  Totals last_;
  /// Sums that fade. They start as if rollbacks were common, so that a short run of long events is preempted.
  double events_ = 32;
  double rollbacks_ = 4;
  double conflicts_ = 4;
  double doomed_ = 4;
  Thresholds thresholds_{};
};

}  // namespace tw::nic
