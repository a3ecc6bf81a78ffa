// Looks for changed shared data in the course of a run, and says what it finds.
#pragma once

#include <pthread.h>

#include <optional>

#include "engine/run/ending.hpp"
#include "engine/shared/shared_data.hpp"
#include "engine/worker/thread_pool.hpp"

namespace tw::engine {

/// It looks after the last event, when an event is stuck, and when a fault cannot be contained. Make it before the
/// first constructor, and destroy it after the workers' threads, whose own variables may hold the damage.
class SharedDataMonitor {
 public:
  SharedDataMonitor(const Job& job, ThreadPool& threads);
  SharedDataMonitor(const SharedDataMonitor&) = delete;
  SharedDataMonitor& operator=(const SharedDataMonitor&) = delete;
  ~SharedDataMonitor();

  /// Around the first constructors, where the run may wish to repeat them.
  void watch_constructors();
  void judge_constructors();
  [[nodiscard]] bool constructors_were_pure() const { return constructors_were_pure_; }
  /// In a pause. They may not if they used a file, or if they or a handler left any mark outside the LPs.
  [[nodiscard]] bool constructors_may_repeat();

  // By every rank together.

  /// Between the constructors and the first event.
  void begin_events();
  /// Between the last event and `finish`. Gives the warnings.
  void end_events();
  /// After `finish`. Adds the likely cause to a fault, and turns a hang into one.
  void explain(Ending& ending);

  /// While workers run. `committed` counts this rank's events. Returns true once shared data has hung the run, which
  /// must then end; if it has not paused a few seconds later, the process exits.
  bool step(std::int64_t now_ns, std::uint64_t committed);

  // After `explain`.

  /// Whether anything outside the LPs points into them, so that their memory must outlive the run.
  [[nodiscard]] bool lps_are_referenced() const { return findings_.may_dangle || !pointers_into_lps_.text().empty(); }
  /// Why this process may yet crash when it destroys its shared data, or nothing.
  [[nodiscard]] std::string exit_hazard() const;

 private:
  struct WorkerThread {
    pthread_t handle{};
    /// The address of the thread's `allocation_client`.
    Address client = 0;
    /// The event that it was last seen in, and since when.
    std::optional<Event> event;
    std::int64_t since_ns = 0;
    /// Whether the last sample found it in that event again.
    bool in_same_event = false;
  };

  static void on_fatal_fault(std::string_view fault);
  void report_fatal_fault(std::string_view fault);
  void describe(const Event& event, preempt::Cause& text) const;
  /// Adds nothing if shared data is not to blame.
  void describe_cause(preempt::Cause& text) const;
  /// Returns, of the workers that are in the same event as before, the one whose event is the earliest.
  const WorkerThread* sample_workers(std::int64_t now_ns);
  void judge_stuck_event(const WorkerThread& worker, std::int64_t now_ns);
  [[nodiscard]] bool data_is_untouched();
  void warn_of_kept_file();
  [[nodiscard]] std::string warning() const;

  const Job& job_;
  ThreadPool& threads_;
  SharedData data_;
  std::vector<WorkerThread> workers_;
  /// Made in advance, since the handler of a fatal signal cannot allocate.
  std::vector<std::string> lp_type_names_;
  std::vector<std::string> event_type_names_;

  /// Each worker's, before the constructors.
  std::vector<std::optional<std::uint64_t>> file_calls_;
  bool constructors_were_pure_ = false;

  SharedData::Findings findings_;
  preempt::Cause pointers_into_lps_;
  bool events_over_ = false;
  bool explained_ = false;
  bool warned_ = false;
  bool warned_of_file_ = false;

  std::uint64_t committed_ = 0;
  std::int64_t committed_ns_ = 0;
  std::int64_t next_step_ns_ = 0;
  std::int64_t next_look_ns_ = 0;
  /// Not empty once the run is judged hung.
  preempt::Cause hang_;
  std::int64_t hung_ns_ = 0;
};

}  // namespace tw::engine
