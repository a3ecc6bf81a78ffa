// Runs the processes of one LP. It lies in the LP's state, as they do, so a rollback restores all of them together.
#pragma once

#include <coroutine>
#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <span>
#include <string_view>
#include <tw/context.hpp>
#include <tw/detail/link.hpp>
#include <tw/detail/process_support.hpp>
#include <tw/process_id.hpp>
#include <vector>

namespace tw::detail {

inline constexpr Time kForever = std::numeric_limits<Time>::infinity();

/// What the scheduler knows of one coroutine. A *strand* is a chain of coroutines, each awaiting the next, and so has
/// one wait at a time. A process is a strand, and so is each branch of a `first_of` or an `all_of`.
struct Frame {
  static constexpr std::uint32_t kNotStarted = UINT32_MAX;

  std::coroutine_handle<> handle;
  /// The coroutine that awaits this one, if any.
  Frame* parent = nullptr;
  Timer timer;
  std::uint32_t strand = kNotStarted;
  /// How many of its branches must yet end before it goes on.
  std::uint8_t branches_left = 0;
  bool is_branch = false;
  /// Whether `timer` is pending.
  bool timed = false;
  /// Whether the scheduler holds an exception that its wait must throw, or that has left it.
  bool throwing = false;
};

/// Something to do later in this event. Only a task resumes a process, so no process is ever resumed inside another,
/// and none is left holding something that it has not yet been told of.
class Task : public Link {
 public:
  virtual ~Task() = default;
  virtual void run(Scheduler& scheduler) = 0;

 protected:
  Task() = default;
  Task(Task&&) = default;
};

class Listener;

class Scheduler {
 public:
  using Support = Context::ProcessSupport;

  /// That of the running LP, made on first use.
  static Scheduler& running() {
    Scheduler** const slot = Support::slot();
    return slot != nullptr && *slot != nullptr ? **slot : make();
  }
  /// The same, for where a process runs or waits.
  static Scheduler& existing() { return **Support::slot_of_call(); }
  /// For something to await that is being destroyed without having been awaited.
  static void note_never_awaited(const char* what);

  Scheduler();
  ~Scheduler();

  [[nodiscard]] Context& context() const { return context_; }

  // Starting and ending.

  /// Takes over the coroutine, and runs it to its first wait.
  ProcessId start(Frame& frame);
  /// Starts branches in order until `needed` of them have ended or one has thrown. Returns whether `parent` must wait.
  bool start_branches(Frame& parent, std::span<Frame* const> branches, std::size_t needed);
  /// Destroys them, which withdraws their waits.
  void drop_branches(std::span<Frame* const> branches);
  [[nodiscard]] ProcessId process_of(const Frame& frame) const {
    ProcessId process;
    process.owner_ = context_.self();
    process.strand_ = strands_[frame.strand].link;
    process.generation_ = strands_[process.strand_].generation;
    return process;
  }
  [[nodiscard]] bool alive(ProcessId process) const;

  // Waiting.

  /// Notes that the frame now waits, and has it resumed after `longest` at the latest.
  void suspend(Frame& frame, Time longest);
  void cancel_timer(Frame& frame);
  void await_event(Listener& listener, std::uint16_t type);
  void await_condition(Listener& listener);
  void await_end(Listener& listener, ProcessId process);

  // Resuming.

  void make_due(Task& task) { due_.push_back(task); }
  /// Only for a task.
  void resume(Frame& frame);
  void interrupt(ProcessId process, int cause);
  /// Only for a task. Does nothing if the process has ended.
  void throw_in(ProcessId process, std::exception_ptr exception);
  /// For `unhandled_exception`.
  void keep_exception(Frame& frame);
  [[noreturn]] void throw_kept(Frame& frame);

  // The calls of ProcessHooks.

  void wake(const Event& event);
  /// Returns whether a process took it.
  bool offer(const Event& event);
  /// Runs the tasks in order and, whenever none is left, the first process whose condition holds.
  void run_due() {
    if (due_.linked() || listeners_) run_tasks_and_conditions();
  }
  /// Before `finish`, in which no process may start.
  void forget_admission() { admitted_ = false; }

 private:
  struct Strand {
    /// The coroutine that waits.
    Frame* last;
    std::uint32_t generation;
    /// The strand of the process that it belongs to or, while it is unused, the next unused one.
    std::uint32_t link;
  };
  struct Listeners;
  static constexpr std::uint32_t kNone = UINT32_MAX;

  static Scheduler& make();
  std::uint32_t open_strand(Frame& frame);
  void close_strand(std::uint32_t index);
  void end_process(Frame& frame);
  Listeners& listeners();
  bool resume_first_satisfied();
  void run_tasks_and_conditions();

  Context& context_;
  Link due_;
  std::vector<Strand> strands_;
  std::uint32_t first_unused_ = kNone;
  /// Above 0 while branches are being destroyed, whose unused waits are no mistake.
  std::uint32_t dropping_ : 31 = 0;
  /// Whether the engine has already let this LP start a process.
  bool admitted_ : 1 = false;
  /// On its way from one coroutine to another, within one event.
  std::exception_ptr exception_;
  /// Made on first use, since most LPs have none and a checkpoint copies all that they hold.
  std::unique_ptr<Listeners> listeners_;
};

}  // namespace tw::detail
