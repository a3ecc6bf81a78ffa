#include "engine/run/shared_data_monitor.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <charconv>
#include <csignal>

#include "engine/job/exit_status.hpp"
#include "engine/lp/type_names.hpp"
#include "engine/output/output_file.hpp"
#include "engine/shared/file_streams.hpp"
#include "engine/state/earlier_memory.hpp"
#include "preempt/process_handlers.hpp"

namespace tw::engine {
namespace {

constexpr std::int64_t kSecondNs = 1'000'000'000;
/// Workers are sampled only once the rank has committed nothing for this long.
constexpr std::int64_t kStalledNs = 3 * kSecondNs;
/// An event that is then seen for this long is stuck.
constexpr std::int64_t kStuckNs = 8 * kSecondNs;
/// A stuck event may be only a long one. So where the changed data cannot dangle, as with a counter, it gets longer.
constexpr std::int64_t kHungNs = 40 * kSecondNs;
constexpr std::int64_t kTimeToEndNs = 6 * kSecondNs;

/// Release and acquire: any thread may fault, also one that the engine has not started.
constinit std::atomic<SharedDataMonitor*> current_monitor{nullptr};

/// The event that a worker's fiber is running or has just run. The worker does not wait, so the copy may be torn.
std::optional<Event> read_running_event(Address client) {
  const auto* activation = static_cast<const Activation*>(reinterpret_cast<const AllocationClient*>(read_word(client)));
  if (activation == nullptr) return std::nullopt;
  std::array<std::uint64_t, sizeof(Event) / kWordBytes> words{};
  for (std::size_t i = 0; i < words.size(); ++i)
    words[i] = read_word(address_of(&activation->event()) + i * kWordBytes);
  return std::bit_cast<Event>(words);
}

void write_line(const preempt::Cause& text) {
  preempt::Cause line;
  write_fully(STDERR_FILENO, (line << program_invocation_short_name << ": " << text.text() << "\n").text());
}

/// That of the lowest rank that has any.
std::string first_text(comm::Cluster& cluster, std::string_view mine) {
  return first_error(cluster, {mine.empty() ? kStatusDone : kStatusModelFault, std::string{mine}}).message;
}

}  // namespace

SharedDataMonitor::SharedDataMonitor(const Job& job, ThreadPool& threads)
    : job_(job),
      threads_(threads),
      data_(job.settings.watch_shared_data, job.settings.caller_frame,
            job.settings.caller_has_threads ? build_heap : model_heap),
      workers_(static_cast<std::size_t>(job.settings.threads)) {
  threads.each([&](int index) {
    workers_[static_cast<std::size_t>(index)].handle = pthread_self();
    workers_[static_cast<std::size_t>(index)].client = address_of(&allocation_client);
    data_.add_this_thread();
  });
  for (const detail::LpType& type : job.population.types()) lp_type_names_.push_back(readable_name(*type.type));
  for (const EventType& type : event_types()) event_type_names_.push_back(readable_name(*type.type));
  if (job.settings.releases_lps) data_.begin_constructors();
  current_monitor.store(this, std::memory_order_release);
  preempt::fatal_fault_reporter.store(on_fatal_fault, std::memory_order_release);
}

SharedDataMonitor::~SharedDataMonitor() {
  preempt::fatal_fault_reporter.store(nullptr, std::memory_order_relaxed);
  forget_files_kept_by_lps();
}

void SharedDataMonitor::watch_constructors() {
  data_.begin_constructors();
  file_calls_.resize(workers_.size());
  threads_.each([&](int index) { file_calls_[static_cast<std::size_t>(index)] = count_file_calls(); });
}

void SharedDataMonitor::judge_constructors() {
  std::atomic<bool> used_a_file{false};
  threads_.each([&](int index) {
    const std::optional<std::uint64_t> before = file_calls_[static_cast<std::size_t>(index)];
    // Counting is itself one call.
    if (!before || count_file_calls() != *before + 1) used_a_file = true;
  });
  constructors_were_pure_ = !used_a_file && !EarlierMemory::was_freed() && data_is_untouched();
  if (constructors_were_pure_) data_.keep_record();
}

bool SharedDataMonitor::constructors_may_repeat() { return constructors_were_pure_ && data_is_untouched(); }

bool SharedDataMonitor::data_is_untouched() {
  SharedData::Findings findings;
  data_.look(findings);
  return job_.settings.watch_shared_data && findings.empty() && file_kept_by_an_lp().empty();
}

void SharedDataMonitor::begin_events() {
  data_.begin_events(job_.settings.check);
  warn_of_kept_file();
}

void SharedDataMonitor::end_events() {
  data_.renew_pins();
  findings_ = {};
  data_.look(findings_);
  events_over_ = true;
  warn_of_kept_file();
}

void SharedDataMonitor::warn_of_kept_file() {
  if (warned_of_file_) return;
  const std::string file = first_text(job_.cluster, file_kept_by_an_lp());
  warned_of_file_ = !file.empty();
  if (!warned_of_file_ || job_.cluster.rank() != 0) return;
  job_.sink.warn(fmt::format(
      "an LP keeps the file {} open. A file stream is not rolled back, and nothing flushes it, since an LP is never "
      "destroyed; declare a table with sim.table and write its rows with ctx.record",
      file));
}

std::string SharedDataMonitor::warning() const {
  std::string text;
  if (!findings_.changed.text().empty()) {
    text = fmt::format(
        "handlers changed shared data: {}. It is not rolled back, and ranks do not share it, so the answer may depend "
        "on the layout. Keep it in an LP, or see tw::shared_on_purpose; --check names the first such event",
        findings_.changed.text());
  }
  if (!findings_.thread_locals.text().empty()) {
    text += fmt::format(
        "{}thread_local data points into the memory of an LP, where a rollback may overwrite it: {}. Make it a static "
        "constant, or keep it in the LP",
        text.empty() ? "" : ". Also, ", findings_.thread_locals.text());
  }
  return text;
}

void SharedDataMonitor::explain(Ending& ending) {
  data_.list_pointers_into_lps(pointers_into_lps_);
  explained_ = true;
  // --check has already said all that there is to say.
  const bool named = job_.settings.check && ending.error.message.find(SharedData::kNamed) != std::string::npos;
  const std::string text = first_text(job_.cluster, warning());
  if (job_.cluster.rank() == 0 && !text.empty() && !warned_ && !named) job_.sink.warn(text);

  if (const std::string hang = first_text(job_.cluster, hang_.text()); !hang.empty()) {
    ending = {Outcome::failed, {kStatusModelFault, hang}};
  } else if (ending.error.status == kStatusModelFault && !named) {
    // A pointer that constructors left is no reason for a failure that the model itself chose.
    const std::string& message = ending.error.message;
    const bool chosen =
        message.find(": requirement failed") != std::string::npos || message.find(": uncaught ") != std::string::npos;
    preempt::Cause cause;
    if (!chosen || !findings_.empty()) describe_cause(cause);
    ending.error.message += first_text(job_.cluster, cause.text());
  }
}

std::string SharedDataMonitor::exit_hazard() const {
  // Constructors that ran on one thread cannot have raced.
  const bool may_be_broken = findings_.may_dangle || (lps_are_referenced() && job_.settings.threads > 1);
  if (!may_be_broken) return {};
  preempt::Cause cause;
  describe_cause(cause);
  return std::string{cause.text()};
}

void SharedDataMonitor::describe_cause(preempt::Cause& text) const {
  if (!findings_.changed.text().empty()) {
    text << ". The likeliest cause is that handlers changed shared data: " << findings_.changed.text();
  } else if (!findings_.thread_locals.text().empty()) {
    text << ". The likeliest cause is thread_local data that points into the memory of an LP: "
         << findings_.thread_locals.text();
  } else if (!pointers_into_lps_.text().empty()) {
    text << ". The likeliest cause is shared data that points into the memory of an LP: " << pointers_into_lps_.text()
         << ". Constructors and finish run on several threads at once, and what they allocate is their LP's";
  }
}

void SharedDataMonitor::describe(const Event& event, preempt::Cause& text) const {
  text << "LP " << std::int64_t{event.destination};
  if (event.destination >= job_.population.size()) return;
  text << " (" << lp_type_names_[job_.population.block_of(event.destination).type] << ")";
  std::array<char, 32> time{};
  text << " at time " << std::string_view{time.data(), std::to_chars(time.begin(), time.end(), event.key.time).ptr};
  if (event.type < event_type_names_.size()) text << " in " << event_type_names_[event.type];
}

// Stuck events.

bool SharedDataMonitor::step(std::int64_t now_ns, std::uint64_t committed) {
  if (now_ns < next_step_ns_) return hung_ns_ != 0;
  next_step_ns_ = now_ns + kSecondNs;
  data_.renew_pins();
  if (std::exchange(committed_, committed) != committed || committed_ns_ == 0) committed_ns_ = now_ns;

  if (hung_ns_ != 0) {
    if (now_ns - hung_ns_ > kTimeToEndNs) {
      write_line(hang_);
      _exit(kStatusModelFault);
    }
    // An event under a lock cannot be interrupted, but it can be made to fault, which releases the lock.
    sample_workers(now_ns);
    for (const WorkerThread& worker : workers_) {
      if (worker.in_same_event) pthread_kill(worker.handle, SIGABRT);
    }
  } else if (job_.settings.watch_shared_data && now_ns - committed_ns_ >= kStalledNs) {
    const WorkerThread* stuck = sample_workers(now_ns);
    if (stuck != nullptr && now_ns - stuck->since_ns >= kStuckNs) judge_stuck_event(*stuck, now_ns);
  }
  return hung_ns_ != 0;
}

const SharedDataMonitor::WorkerThread* SharedDataMonitor::sample_workers(std::int64_t now_ns) {
  const WorkerThread* earliest = nullptr;
  for (WorkerThread& worker : workers_) {
    // A long event is parked now and then, so finding none does not start the clock again.
    const std::optional<Event> event = read_running_event(worker.client);
    worker.in_same_event = event && worker.event && worker.event->key == event->key;
    if (worker.in_same_event) {
      if (earliest == nullptr || event->key < earliest->event->key) earliest = &worker;
    } else if (event) {
      worker.event = event;
      worker.since_ns = now_ns;
    }
  }
  return earliest;
}

void SharedDataMonitor::judge_stuck_event(const WorkerThread& worker, std::int64_t now_ns) {
  if (now_ns < next_look_ns_) return;
  next_look_ns_ = now_ns + kStuckNs;
  findings_ = {};
  data_.look(findings_);
  if (findings_.empty()) return;
  // Without rollbacks or races, the model would loop whether or not the data were shared.
  const bool parallel = job_.cluster.size() > 1 || job_.settings.threads > 1;
  if (parallel && (findings_.may_dangle || now_ns - worker.since_ns >= kHungNs)) {
    describe(*worker.event, hang_);
    hang_ << " has been stuck for " << (now_ns - worker.since_ns + kStalledNs) / kSecondNs << " s";
    describe_cause(hang_);
    hung_ns_ = now_ns;
  } else if (job_.cluster.rank() == 0 && !std::exchange(warned_, true)) {
    job_.sink.warn(warning());
  }
}

// Faults that cannot be contained.

void SharedDataMonitor::on_fatal_fault(std::string_view fault) {
  // The first thread to fault speaks, and the others give it time to.
  if (SharedDataMonitor* monitor = current_monitor.exchange(nullptr, std::memory_order_acquire)) {
    monitor->report_fatal_fault(fault);
  } else {
    sleep(2);
  }
}

void SharedDataMonitor::report_fatal_fault(std::string_view fault) {
  if (!hang_.text().empty()) {
    write_line(hang_);
    _exit(kStatusModelFault);
  }
  if (!events_over_) {
    findings_ = {};
    data_.look_unlocked(findings_);
  }
  if (!explained_) data_.list_pointers_into_lps(pointers_into_lps_);

  preempt::Cause text;
  text << fault << " outside the model's code";
  if (const std::optional<Event> event = read_running_event(address_of(&allocation_client))) {
    text << ", on a worker that last ran ";
    if (allocation_client->may_run_again) {
      describe(*event, text);
    } else {
      text << (events_over_ ? "finish for LP " : "the constructor of LP ") << std::int64_t{event->destination};
    }
  }
  const std::size_t length = text.text().size();
  describe_cause(text);
  const bool explained = text.text().size() != length;
  if (!explained) text << ". The likeliest cause is a write through a bad pointer, which a sanitizer may find";
  write_line(text);
  if (explained) _exit(kStatusModelFault);
}

}  // namespace tw::engine
