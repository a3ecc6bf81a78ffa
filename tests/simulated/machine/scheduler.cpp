#include "tests/simulated/machine/scheduler.hpp"

#include <fmt/format.h>

#include <boost/context/protected_fixedsize_stack.hpp>
#include <chrono>
#include <cstdlib>
#include <tw/detail/context_fields.hpp>

#include "engine/state/allocation.hpp"
#include "engine/state/store_sink.hpp"
#include "preempt/fiber.hpp"
#include "preempt/thread_state.hpp"

namespace tw::simulated {
namespace {

Scheduler* running_scheduler = nullptr;

/// Mapping stacks afresh would be most of the cost of a short run.
class KeptStacks {
 public:
  static boost::context::stack_context allocate() {
    if (idle().empty()) return boost::context::protected_fixedsize_stack{std::size_t{512} << 10}.allocate();
    const boost::context::stack_context stack = idle().back();
    idle().pop_back();
    return stack;
  }
  static void deallocate(const boost::context::stack_context& stack) { idle().push_back(stack); }

 private:
  static std::vector<boost::context::stack_context>& idle() {
    static std::vector<boost::context::stack_context> stacks;
    return stacks;
  }
};

/// Takes the thread-local variables from the real thread, and gives them back when it is destroyed. Threads are never
/// switched under a lock or with an exception in flight.
class OwnLocals {
 public:
  OwnLocals() = default;
  OwnLocals(const OwnLocals&) = delete;
  OwnLocals& operator=(const OwnLocals&) = delete;
  ~OwnLocals() {
    put(preempt::this_thread.flag, flag_);
    put(preempt::this_thread.guards, guards_);
    put(preempt::this_thread.ticks, ticks_);
    preempt::this_thread.mode_switches = mode_switches_;
    preempt::this_thread.fiber = fiber_;
    engine::allocation_client = client_;
    detail::running_fields = fields_;
    engine::store_sink = sink_;
  }

 private:
  // Relaxed: there is one real thread.
  template <class T>
  static void put(std::atomic<T>& variable, T value) {
    variable.store(value, std::memory_order_relaxed);
  }
  template <class T>
  static T take(std::atomic<T>& variable) {
    const T value = variable.load(std::memory_order_relaxed);
    put(variable, T{});
    return value;
  }

  const std::atomic<std::uint32_t>* flag_ = take(preempt::this_thread.flag);
  std::uint32_t guards_ = take(preempt::this_thread.guards);
  std::uint64_t ticks_ = take(preempt::this_thread.ticks);
  std::uint32_t mode_switches_ = std::exchange(preempt::this_thread.mode_switches, 0);
  preempt::Fiber* fiber_ = std::exchange(preempt::this_thread.fiber, nullptr);
  engine::AllocationClient* client_ = std::exchange(engine::allocation_client, nullptr);
  detail::ContextFields* fields_ = std::exchange(detail::running_fields, nullptr);
  engine::Shadow* sink_ = std::exchange(engine::store_sink, nullptr);
};

}  // namespace

void fail_run(std::string_view why) {
  preempt::set_application(false);
  fmt::print(stderr, "{}\n", why);
  std::_Exit(1);
}

Scheduler* Scheduler::running() { return running_scheduler; }

Scheduler::Thread& Scheduler::start(std::function<void()> body, int rank) {
  const auto serve = [this, body = std::move(body)](boost::context::fiber&& home) {
    home_ = std::move(home);
    try {
      body();
    } catch (const std::exception& error) {
      fail_run(fmt::format("a thread threw: {}", error.what()));
    }
    preempt::this_thread.ticks = 0;
    preempt::this_thread.mode_switches = 0;
    --unfinished_;
    return std::move(home_);
  };
  Thread& thread = threads_.emplace_back();
  thread.number = threads_.size() - 1;
  thread.rank = rank;
  thread.fiber = {std::allocator_arg, KeptStacks{}, serve};
  ++unfinished_;
  wake(thread);
  return thread;
}

void Scheduler::run() {
  const preempt::FaultCapture capture;
  running_scheduler = this;
  while (!agenda_.empty()) {
    const Appointment next = agenda_.top();
    agenda_.pop();
    if (next.at_ns != next.thread->due_ns || !next.thread->fiber) continue;
    now_ns_ = next.at_ns;
    current_ = next.thread;
    current_->due_ns = kForever;
    next.thread->fiber = std::move(next.thread->fiber).resume();
    current_ = nullptr;
  }
  running_scheduler = nullptr;
  if (unfinished_ != 0) fail_run(fmt::format("deadlock: {} threads wait for one another", unfinished_));
}

void Scheduler::doze_until(std::int64_t deadline_ns) {
  if (++turns_ > most_turns_) fail_run(fmt::format("the run has not finished after {} turns", most_turns_));
  if (!agenda_.empty() && deadline_ns < agenda_.top().at_ns) {
    now_ns_ = std::max(now_ns_, deadline_ns);
    return;
  }
  current_->due_ns = kForever;
  wake(*current_, deadline_ns);
  const OwnLocals locals;
  home_ = std::move(home_).resume();
}

void Scheduler::wake(Thread& thread, std::int64_t at_ns) {
  if (at_ns >= thread.due_ns) return;
  thread.due_ns = std::max(at_ns, now_ns_);
  agenda_.push({thread.due_ns, ++appointments_, &thread});
}

void Scheduler::spend(std::int64_t ns) {
  for (const std::int64_t deadline_ns = now_ns_ + ns; now_ns_ < deadline_ns;) doze_until(deadline_ns);
}

}  // namespace tw::simulated

// The linker sends std::chrono::steady_clock::now() here. `--checkpoint auto` times its methods with it, so in a
// simulated run it moves by seeded steps: the choice replays, and every method gets to win.
// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
extern "C" std::int64_t __real__ZNSt6chrono3_V212steady_clock3nowEv();
extern "C" std::int64_t __wrap__ZNSt6chrono3_V212steady_clock3nowEv() {
  static std::int64_t now_ns = 0;
  tw::simulated::Scheduler* const scheduler = tw::simulated::Scheduler::running();
  if (scheduler == nullptr) return __real__ZNSt6chrono3_V212steady_clock3nowEv();
  return now_ns += scheduler->dice().up_to(100'000);
}
// NOLINTEND(bugprone-reserved-identifier)
