#include <map>
#include <tw/detail/process_hooks.hpp>
#include <tw/detail/promise.hpp>
#include <tw/detail/scheduler.hpp>

namespace tw {

/// Ends the timed wait of a strand. It holds no address, since a replay may put a frame elsewhere. Its name shows in
/// faults and traces.
struct EndOfWait {
  std::uint32_t strand;
};

bool ProcessId::alive() const { return generation_ != 0 && detail::Scheduler::running().alive(*this); }

namespace detail {
namespace {

using Support = Scheduler::Support;

class Interruption final : public Task {
 public:
  Interruption(ProcessId process, int cause) : process_(process), cause_(cause) {}

  void run(Scheduler& scheduler) override {
    const std::unique_ptr<Interruption> owned{this};
    scheduler.throw_in(process_, std::make_exception_ptr(Interrupted{cause_}));
  }

 private:
  ProcessId process_;
  int cause_;
};

void run_due(Scheduler** slot) {
  if (*slot != nullptr) (*slot)->run_due();
}

void wake(Scheduler** slot, const Event& event) {
  Support::set_slot(slot);
  (*slot)->wake(event);
}

void handle(Scheduler** slot, HandlerFunction handler, void* lp, Context& ctx, const Event& event) {
  Support::set_slot(slot);
  if (*slot == nullptr || !(*slot)->offer(event)) handler(lp, ctx, event);
  run_due(slot);
}

void enter(Scheduler** slot) {
  Support::set_slot(slot);
  if (slot != nullptr && *slot != nullptr) (*slot)->forget_admission();
}

constexpr ProcessHooks kHooks{&event_type<EndOfWait>, wake, handle, enter, run_due};
[[maybe_unused]] const bool kInstalled = (process_hooks = &kHooks) != nullptr;

}  // namespace

/// Each list is in the order in which the waits began.
struct Scheduler::Listeners {
  Link conditions;
  std::map<std::uint16_t, Link> by_event_type;
  std::map<std::uint32_t, Link> by_process;
};

Scheduler::Scheduler() : context_(Support::context()) {}
Scheduler::~Scheduler() = default;

Scheduler& Scheduler::make() {
  Scheduler** const slot = Support::slot();
  if (slot == nullptr) Support::fail("used a process or a resource outside an LP's constructor and handlers");
  *slot = new Scheduler;
  return **slot;
}

void Scheduler::note_never_awaited(const char* what) {
  if (std::uncaught_exceptions() == 0 && running().dropping_ == 0) Support::fail(what);
}

Scheduler::Listeners& Scheduler::listeners() {
  if (!listeners_) listeners_ = std::make_unique<Listeners>();
  return *listeners_;
}

// Starting and ending.

std::uint32_t Scheduler::open_strand(Frame& frame) {
  if (first_unused_ == kNone) {
    first_unused_ = static_cast<std::uint32_t>(strands_.size());
    strands_.push_back({nullptr, 1, kNone});
  }
  frame.strand = first_unused_;
  first_unused_ = std::exchange(strands_[frame.strand].link, frame.strand);
  return frame.strand;
}

void Scheduler::close_strand(std::uint32_t index) {
  Strand& strand = strands_[index];
  // One that has used up its generations is retired, so an old id never names a new process.
  if (++strand.generation != UINT32_MAX) strand.link = std::exchange(first_unused_, index);
}

ProcessId Scheduler::start(Frame& frame) {
  if (!admitted_) [[unlikely]] {
    Support::admit("started", "process");
    admitted_ = true;
  }
  open_strand(frame);
  const ProcessId process = process_of(frame);
  frame.handle.resume();
  if (frame.handle.done()) end_process(frame);
  return process;
}

void Scheduler::end_process(Frame& frame) {
  const std::uint32_t strand = frame.strand;
  frame.handle.destroy();
  close_strand(strand);
  if (!listeners_) return;
  const auto joiners = listeners_->by_process.find(strand);
  if (joiners == listeners_->by_process.end()) return;
  while (joiners->second.linked()) {
    Link& first = *joiners->second.next();
    first.unlink();
    due_.push_back(first);
  }
  listeners_->by_process.erase(joiners);
}

bool Scheduler::start_branches(Frame& parent, std::span<Frame* const> branches, std::size_t needed) {
  parent.branches_left = static_cast<std::uint8_t>(needed);
  for (Frame* branch : branches) {
    const std::uint32_t strand = open_strand(*branch);
    strands_[strand].link = strands_[parent.strand].link;
    branch->parent = &parent;
    branch->is_branch = true;
    branch->handle.resume();
    parent.throwing = branch->throwing;
    if (branch->handle.done() && (parent.throwing || --parent.branches_left == 0)) return false;
  }
  suspend(parent, kForever);
  return true;
}

void Scheduler::drop_branches(std::span<Frame* const> branches) {
  ++dropping_;
  for (Frame* branch : branches) {
    const std::uint32_t strand = branch->strand;
    branch->handle.destroy();
    if (strand != Frame::kNotStarted) close_strand(strand);
  }
  --dropping_;
}

bool Scheduler::alive(ProcessId process) const {
  if (process.generation_ == 0) return false;
  if (process.owner_ != context_.self()) {
    Support::fail(fmt::format("used the id of a process of LP {}; send that LP an event instead", process.owner_));
  }
  return process.strand_ < strands_.size() && strands_[process.strand_].generation == process.generation_;
}

// Waiting.

void Scheduler::suspend(Frame& frame, Time longest) {
  strands_[frame.strand].last = &frame;
  if (longest >= kForever) return;
  frame.timer = context_.schedule(longest, EndOfWait{frame.strand});
  frame.timed = true;
}

void Scheduler::cancel_timer(Frame& frame) {
  frame.timed = false;
  context_.cancel(frame.timer);
}

void Scheduler::await_event(Listener& listener, std::uint16_t type) {
  if (!Support::lp_handles(type)) Support::fail("waited to receive an event type that the LP's Events does not list");
  listeners().by_event_type[type].push_back(listener);
}

void Scheduler::await_condition(Listener& listener) { listeners().conditions.push_back(listener); }

void Scheduler::await_end(Listener& listener, ProcessId process) {
  listeners().by_process[process.strand_].push_back(listener);
}

// Resuming.

void Scheduler::resume(Frame& frame) {
  if (frame.timed) cancel_timer(frame);
  for (Frame* next = &frame;; next = next->parent) {
    next->handle.resume();
    if (!next->handle.done()) return;
    if (next->parent == nullptr) return end_process(*next);
    if (next->is_branch) {
      next->parent->throwing = next->throwing;
      if (!next->throwing && --next->parent->branches_left != 0) return;
    }
  }
}

void Scheduler::interrupt(ProcessId process, int cause) {
  if (alive(process)) make_due(*new Interruption{process, cause});
}

void Scheduler::throw_in(ProcessId process, std::exception_ptr exception) {
  if (!alive(process)) return;
  Frame& frame = *strands_[process.strand_].last;
  exception_ = std::move(exception);
  frame.throwing = true;
  resume(frame);
}

void Scheduler::keep_exception(Frame& frame) {
  // Not rethrown, since whoever started or woke the process could catch it.
  if (frame.parent == nullptr) Support::fail_with_exception();
  exception_ = std::current_exception();
  frame.throwing = true;
}

void Scheduler::throw_kept(Frame& frame) {
  frame.throwing = false;
  std::rethrow_exception(std::exchange(exception_, nullptr));
}

void Scheduler::wake(const Event& event) {
  with_payload<EndOfWait>(event, [&](const EndOfWait& end) {
    Frame& frame = *strands_[end.strand].last;
    frame.timed = false;
    resume(frame);
  });
  run_due();
}

bool Scheduler::offer(const Event& event) {
  if (!listeners_) return false;
  const auto receivers = listeners_->by_event_type.find(event.type);
  if (receivers == listeners_->by_event_type.end() || !receivers->second.linked()) return false;
  auto& first = static_cast<Listener&>(*receivers->second.next());
  first.attempt(&event);
  first.run(*this);
  return true;
}

bool Scheduler::resume_first_satisfied() {
  Link& conditions = listeners_->conditions;
  for (Link* each = conditions.next(); each != &conditions; each = each->next()) {
    auto& listener = static_cast<Listener&>(*each);
    if (!listener.attempt(nullptr)) continue;
    listener.run(*this);
    return true;
  }
  return false;
}

void Scheduler::run_tasks_and_conditions() {
  do {
    while (due_.linked()) {
      auto& task = static_cast<Task&>(*due_.next());
      task.unlink();
      task.run(*this);
    }
  } while (listeners_ && (resume_first_satisfied() || due_.linked()));
}

}  // namespace detail
}  // namespace tw
