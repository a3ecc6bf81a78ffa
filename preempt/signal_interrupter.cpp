#include "preempt/signal_interrupter.hpp"

#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <ctime>
#include <system_error>

#include "preempt/arch/processor.hpp"
#include "preempt/handler_functions.hpp"
#include "preempt/interrupt.hpp"
#include "preempt/process_handlers.hpp"
#include "preempt/thread_id.hpp"
#include "preempt/thread_sanitizer.hpp"
#include "preempt/thread_state.hpp"
#include "preempt/tick_governor.hpp"

namespace tw::preempt {
namespace {

// Typical of a virtual machine, where a tick costs about 10 microseconds. Measuring takes too long for start-up, and
// is left to tw-calibrate.
constexpr std::int64_t kLatencyNs = 6'000;
constexpr std::int64_t kAffordablePeriodNs = 500'000;

constexpr std::int64_t kShortestPeriodNs = 20'000;
constexpr std::int64_t kNsPerSecond = 1'000'000'000;

/// A thread's timer. Shared only with the thread's own handler, so its atomics are relaxed. What the handler calls is
/// inlined, to stay out of ThreadSanitizer's sight.
class Ticker {
 public:
  /// A thread may have several lines, which then tick as the last one asked.
  void open() {
    if (lines_ == 0) {
      sigevent event{};
      event.sigev_notify = SIGEV_THREAD_ID;
      event.sigev_signo = kInterruptSignal;
      event._sigev_un._tid = thread_id();
      if (timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot create a tick timer (see ulimit -i)");
      }
    }
    ++lines_;
  }

  void close() {
    if (--lines_ != 0) return;
    period_ns_.store(0, std::memory_order_relaxed);
    timer_delete(timer_);
  }

  [[gnu::always_inline]] void set_period(std::int64_t period_ns) {
    if (period_ns_.exchange(period_ns, std::memory_order_relaxed) == period_ns) return;
    const timespec period{.tv_sec = period_ns / kNsPerSecond, .tv_nsec = period_ns % kNsPerSecond};
    const itimerspec setting{.it_interval = period, .it_value = period};
    timer_settime(timer_, 0, &setting, nullptr);
  }

  [[gnu::always_inline]] void note_tick(int missed) {
    const std::int64_t period_ns = period_ns_.load(std::memory_order_relaxed);
    if (governor_.should_slow(period_ns, missed)) set_period(2 * period_ns);
  }

 private:
  timer_t timer_{};
  int lines_ = 0;
  TickGovernor governor_;
  std::atomic<std::int64_t> period_ns_{0};
};

constinit thread_local Ticker ticker;

class SignalLine final : public Line {
 public:
  SignalLine() {
    ticker.open();
    // The mask is inherited from whatever started the process.
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, kInterruptSignal);
    pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  }
  SignalLine(const SignalLine&) = delete;
  SignalLine& operator=(const SignalLine&) = delete;
  ~SignalLine() override { ticker.close(); }

  void interrupt() override { syscall(SYS_tgkill, process_, thread_, kInterruptSignal); }

  void set_tick_period(std::int64_t period_ns) override {
    ticker.set_period(period_ns <= 0 ? 0 : std::max(period_ns, kShortestPeriodNs));
  }

 private:
  pid_t process_ = getpid();
  pid_t thread_ = thread_id();
};

class SignalInterrupter final : public Interrupter {
 public:
  [[nodiscard]] std::string_view name() const override { return "signal"; }
  std::unique_ptr<Line> attach() override { return std::make_unique<SignalLine>(); }
  [[nodiscard]] std::int64_t latency_ns() const override { return kLatencyNs; }
  [[nodiscard]] std::int64_t affordable_tick_period_ns() const override { return kAffordablePeriodNs; }

 private:
  ProcessHandlers handlers_;
};

}  // namespace

#if defined(TW_THREAD_SANITIZER)
// ThreadSanitizer calls a handler late and from its own code, which is no safe point. If the handler then calls
// into it, as any instrumented atomic does, GCC 12's runtime can leave every signal blocked for good.
[[gnu::no_sanitize_thread]] void on_interrupt_signal(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (info->si_code != SI_TIMER) return;
  ticker.note_tick(info->si_overrun);
  this_thread.ticks.fetch_add(1, std::memory_order_relaxed);
}
#else
void on_interrupt_signal(int signal, siginfo_t* info, void* context) {
  const bool tick = info->si_code == SI_TIMER;
  if (tick) ticker.note_tick(info->si_overrun);
  on_interrupt(tick ? Interrupt::tick : Interrupt::ipi, arch::instruction_pointer(*static_cast<ucontext_t*>(context)),
               signal);
}
#endif

std::unique_ptr<Interrupter> make_signal_interrupter() { return std::make_unique<SignalInterrupter>(); }

}  // namespace tw::preempt
