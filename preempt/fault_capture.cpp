// Turns the signals that a model's faults raise into failures of its fiber.
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <new>

#include "preempt/arch/processor.hpp"
#include "preempt/fiber_core.hpp"
#include "preempt/handler_functions.hpp"
#include "preempt/hooks.hpp"
#include "preempt/process_handlers.hpp"
#include "preempt/signal_interrupter.hpp"
#include "preempt/stack_walk.hpp"

namespace tw::preempt {
namespace {

/// Roomy, because an earlier handler that prints a backtrace runs there too.
constexpr std::size_t kSignalStackBytes = std::size_t{256} << 10;
constexpr std::uintptr_t kNullPageBytes = 4096;

struct ThreadCaptures {
  int count = 0;
  pid_t process = 0;
  stack_t stack{};
  stack_t earlier_stack{};
};

constinit thread_local ThreadCaptures thread_captures;

bool raised_by_instruction(const siginfo_t& info) { return info.si_code > 0; }

/// A signal sent from outside is not the fault of whichever event it finds running.
bool raised_here(const siginfo_t& info) {
  return raised_by_instruction(info) || (info.si_code == SI_TKILL && info.si_pid == getpid());
}

bool is_overflow(const Stack& stack, const siginfo_t& info, const ucontext_t& context) {
  if (info.si_signo != SIGSEGV || !raised_by_instruction(info)) return false;
  // The kernel gives no address when it finds no room for the frame of another signal.
  return stack.is_at_end(info.si_code == SI_KERNEL ? arch::stack_pointer(context)
                                                   : reinterpret_cast<std::uintptr_t>(info.si_addr));
}

/// An endless recursion usually runs out of stack in a library or engine call, which must not be left midway. The
/// stack's reserve is opened for that call to finish on, and the fiber fails when it returns.
bool defer_overflow(FiberCore& core, const ucontext_t& context, bool application) {
  Walk walk;
  if (application && this_thread.guards.load(std::memory_order_relaxed) == 0) {
    walk = walk_stack(core, arch::instruction_pointer(context), kOverflowWalkFrames);
    if (!walk.call && walk.found != Frames::nested && walk.found != Frames::hooked) return false;
  }
  if (!core.stack().open_reserve()) return false;
  if (walk.call) hook_return_unless_hooked_above(core, *walk.call);
  this_thread.overflow_pending.store(true, std::memory_order_relaxed);  // Read only by this thread.
  return true;
}

/// Names no address, since the message must be the same on every layout.
std::string_view describe(const siginfo_t& info) {
  switch (info.si_signo) {
    case SIGSEGV:
      return info.si_code == SEGV_MAPERR && reinterpret_cast<std::uintptr_t>(info.si_addr) < kNullPageBytes
                 ? "segmentation fault (null pointer)"
                 : "segmentation fault";
    case SIGBUS:
      return "bus error";
    case SIGFPE:
      return info.si_code == FPE_INTDIV ? "integer division by zero or overflow" : "floating-point trap";
    case SIGILL:
    case SIGTRAP:
      return "illegal instruction";
    default:
      return "abort called";
  }
}

[[noreturn]] void fail_running_fiber() { running_core()->leave_failed(); }

/// Returning from the handler, rather than jumping out, lets the kernel restore the signal mask and stack.
void redirect_to_failure(FiberCore& core, ucontext_t& context) {
  std::byte* const frame = core.stack().top() - Stack::kKeptBytes / 2;
  core.forget_frames_below(frame);
  arch::redirect(context, fail_running_fiber, frame);
  sigdelset(&context.uc_sigmask, kInterruptSignal);
}

void pass_on(int signal, siginfo_t* info, void* context) {
  const struct sigaction& earlier = earlier_action(signal);
  if (earlier.sa_handler == SIG_IGN && !raised_by_instruction(*info)) return;
  const bool handled = earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN;
  if (!handled || (earlier.sa_flags & SA_RESETHAND) != 0) std::signal(signal, SIG_DFL);
  if (!handled) {
    // An instruction faults again when it is retried, and so leaves the true address in the core file.
    if (!raised_by_instruction(*info) || info->si_code == SI_KERNEL) std::raise(signal);
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, info, context);
  } else {
    earlier.sa_handler(signal);
  }
}

void prepare_thread() {
  void* const memory = mmap(nullptr, kSignalStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  thread_captures.process = getpid();
  thread_captures.stack = {.ss_sp = memory, .ss_flags = 0, .ss_size = kSignalStackBytes};
  sigaltstack(&thread_captures.stack, &thread_captures.earlier_stack);

  // The kernel kills a thread that faults with the signal blocked.
  sigset_t faults;
  sigemptyset(&faults);
  for (const int signal : kFaultSignals) sigaddset(&faults, signal);
  pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);
}

}  // namespace

void on_fault_signal(int signal, siginfo_t* info, void* raw_context) {
  const int saved_errno = errno;
  auto& context = *static_cast<ucontext_t*>(raw_context);
  const bool application = in_application();
  const bool contained = containing_faults() && raised_here(*info);
  set_application(false);

  FiberCore* const core = running_core();
  const bool overflow = core != nullptr && is_overflow(core->stack(), *info, context);
  if (!overflow || !defer_overflow(*core, context, application)) {
    if (contained) {
      core->cause().clear() << (overflow ? "stack overflow" : describe(*info));
      return redirect_to_failure(*core, context);
    }
    // Acquire: the thread that faults may be the caller's own, which nothing else orders after the reporter's set-up.
    const auto report = fatal_fault_reporter.load(std::memory_order_acquire);
    if (report != nullptr && raised_here(*info)) report(describe(*info));
    pass_on(signal, info, raw_context);
  }
  set_application(application);
  errno = saved_errno;
}

bool containing_faults() {
  // A child that the model forked must be able to exit.
  return in_application() && this_thread.fiber != nullptr && thread_captures.count != 0 &&
         thread_captures.process == getpid();
}

FaultCapture::FaultCapture() {
  if (thread_captures.count == 0) prepare_thread();
  ++thread_captures.count;
}

FaultCapture::~FaultCapture() {
  if (--thread_captures.count == 0) {
    sigaltstack(&thread_captures.earlier_stack, nullptr);
    munmap(thread_captures.stack.ss_sp, kSignalStackBytes);
  }
}

}  // namespace tw::preempt
