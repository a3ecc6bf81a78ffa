// What one worker notes for the modeller: the trace, the timeline, and the causes of its rollbacks.
#pragma once

#include <string>
#include <vector>

#include "engine/worker/activation.hpp"
#include "nic-offload/clock.hpp"

namespace tw::engine {

/// It sees events through the worker's timing of them, so while it is `on` every event is timed.
class Tracer {
 public:
  Tracer(const Job& job, const LpTable& lps, nic::Clock& clock, int worker, int workers);

  [[nodiscard]] bool on() const { return on_; }

  /// The timeline has a row for each thread.
  void set_thread(int thread) { worker_ = first_worker_ + static_cast<std::uint32_t>(thread); }
  /// An event starts, or goes on after an interruption.
  void began(std::int64_t now_ns) { began_ns_ = now_ns; }
  /// The handler has returned. Its line of the trace is staged like its own text, and so appears only if it commits.
  void finished(Activation& activation);
  /// The event that `began` has stopped running.
  void left(const Event& event);
  void mark(TimelineRecord::Kind kind, const Event& event);
  void rolled_back(LpId lp, Time to, std::uint64_t undone);

  /// `sender` sent a straggler or an anti-message that forces a rollback.
  void note_rollback_cause(LpId sender);

  /// Exact for a model of up to `kCauseSlots` LPs. Beyond that several LPs share each count, which is then a lower
  /// bound for the one that caused most.
  [[nodiscard]] const std::vector<RollbackCause>& causes() const { return causes_; }
  [[nodiscard]] const std::vector<TimelineRecord>& timeline() const { return timeline_; }

 private:
  static constexpr std::size_t kCauseSlots = 4096;

  [[nodiscard]] bool wants_record(LpId lp, Time time) const { return room_ != 0 && settings_.chosen.has(lp, time); }
  void record(TimelineRecord record);

  const Settings& settings_;
  const LpTable& lps_;
  nic::Clock& clock_;
  bool on_;
  std::uint32_t first_worker_;
  std::uint32_t worker_ = 0;
  std::size_t room_ = 0;
  std::int64_t began_ns_ = 0;
  std::vector<RollbackCause> causes_;
  std::vector<TimelineRecord> timeline_;
  /// As CSV cells.
  std::vector<std::string> lp_type_names_;
  std::vector<std::string> event_type_names_;
};

}  // namespace tw::engine
