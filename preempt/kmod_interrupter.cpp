#include "preempt/kmod_interrupter.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <future>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>

#include "preempt/arch/processor.hpp"
#include "preempt/interrupt.hpp"
#include "preempt/trampoline.hpp"

namespace tw::preempt {

static_assert(offsetof(tw_preempt_mailbox, ip) == TW_PREEMPT_MAILBOX_IP);
static_assert(offsetof(tw_preempt_mailbox, cause) == TW_PREEMPT_MAILBOX_CAUSE);
static_assert(offsetof(tw_preempt_mailbox, state) == TW_PREEMPT_MAILBOX_STATE);
static_assert(sizeof(tw_preempt_mailbox) == 16);

extern "C" void tw_trampoline_handler(std::uint32_t cause, std::uintptr_t instruction_pointer) noexcept {
  on_interrupt(cause == TW_PREEMPT_IPI ? Interrupt::ipi : Interrupt::tick, instruction_pointer);
}

namespace {

std::string explain(int error) {
  switch (error) {
    case ENOENT:
    case ENODEV:
    case ENXIO:
      return "the kernel module is not loaded (no " TW_PREEMPT_DEVICE
             "); load it with `sudo modprobe tw_preempt` (it builds for Linux up to 6.18), or use signals";
    case EACCES:
      return "no permission to open " TW_PREEMPT_DEVICE
             "; join its group with `sudo usermod -aG timewarp $USER` and log in again";
    case EOPNOTSUPP:
      return "the kernel module cannot interrupt a thread that has a shadow stack; "
             "run with GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK";
    case EDQUOT:
      return "this user has registered as many threads with the kernel module as "
             "/sys/module/tw_preempt/parameters/max_threads_per_user allows";
    default:
      return "cannot use " TW_PREEMPT_DEVICE ": " + std::generic_category().message(error);
  }
}

class Device {
 public:
  Device() : descriptor_(::open(TW_PREEMPT_DEVICE, O_RDWR | O_CLOEXEC)) {
    if (descriptor_ < 0) throw Unavailable(explain(errno));
  }
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() { ::close(descriptor_); }

  bool try_call(unsigned long request, void* argument = nullptr) const {
    return ::ioctl(descriptor_, request, argument) == 0;
  }
  void call(unsigned long request, void* argument = nullptr) const {
    if (!try_call(request, argument)) throw std::system_error(errno, std::generic_category(), TW_PREEMPT_DEVICE);
  }

 private:
  int descriptor_;
};

class KmodLine final : public Line {
 public:
  KmodLine() {
    tw_preempt_registration registration{.version = TW_PREEMPT_VERSION,
                                         .flags = 0,
                                         .mailbox = reinterpret_cast<std::uintptr_t>(&tw_mailbox),
                                         .trampoline_start = reinterpret_cast<std::uintptr_t>(tw_trampoline),
                                         .trampoline_end = reinterpret_cast<std::uintptr_t>(tw_trampoline_end)};
    if (!device_.try_call(TW_PREEMPT_REGISTER, &registration)) throw Unavailable(explain(errno));
  }
  // This fails only in a forked child, which has nothing to undo.
  ~KmodLine() override { device_.try_call(TW_PREEMPT_UNREGISTER); }

  void interrupt() override { device_.call(TW_PREEMPT_SEND_IPI); }

  void set_tick_period(std::int64_t period_ns) override {
    if (period_ns != 0) {
      period_ns = std::clamp<std::int64_t>(period_ns, TW_PREEMPT_MIN_PERIOD_NS, TW_PREEMPT_MAX_PERIOD_NS);
    }
    device_.call(TW_PREEMPT_SET_TICK, &period_ns);
  }

 private:
  Device device_;
};

/// The least time from sending an IPI to the return of its handler in a spinning thread. On a busy host, longer ones
/// measure the scheduler.
std::int64_t measure_latency_ns() {
  using Clock = std::chrono::steady_clock;
  constexpr std::size_t samples = 5;
  std::array<Clock::time_point, samples> sent;
  std::array<Clock::time_point, samples> seen;
  // Counts the IPIs seen; nothing is published through it, as `seen` is read after the join.
  std::atomic<std::size_t> done{0};
  std::atomic<Line*> line{nullptr};
  std::promise<void> all_sent;
  std::atomic<bool> given_up{false};

  auto target = std::async(std::launch::async, [&] {
    KmodLine own;
    // The module writes it from this thread's own interrupts.
    const std::atomic_ref interrupted_at(tw_mailbox.ip);
    line.store(&own, std::memory_order_release);  // Publishes the line.
    for (auto& time : seen) {
      while (interrupted_at.exchange(0, std::memory_order_relaxed) == 0 && !given_up.load(std::memory_order_relaxed)) {
      }
      time = Clock::now();
      done.fetch_add(1, std::memory_order_relaxed);
    }
    all_sent.get_future().wait();
  });
  // The sender naps, because the two may share a core.
  constexpr std::chrono::microseconds nap(50);
  while (line.load(std::memory_order_acquire) == nullptr) {
    if (target.wait_for(nap) == std::future_status::ready) target.get();
  }
  try {
    for (std::size_t i = 0; i < samples; ++i) {
      sent[i] = Clock::now();
      line.load(std::memory_order_relaxed)->interrupt();
      while (done.load(std::memory_order_relaxed) == i) std::this_thread::sleep_for(nap);
    }
  } catch (...) {
    // The future's destructor waits for the thread.
    given_up.store(true, std::memory_order_relaxed);
    all_sent.set_value();
    throw;
  }
  all_sent.set_value();
  target.get();

  std::array<std::int64_t, samples> latencies_ns{};
  for (std::size_t i = 0; i < samples; ++i) latencies_ns[i] = std::chrono::nanoseconds{seen[i] - sent[i]}.count();
  return std::ranges::min(latencies_ns);
}

class KmodInterrupter final : public Interrupter {
 public:
  [[nodiscard]] std::string_view name() const override { return "kmod"; }
  std::unique_ptr<Line> attach() override { return std::make_unique<KmodLine>(); }
  [[nodiscard]] std::int64_t latency_ns() const override { return latency_ns_; }
  // A tick is the last part of an IPI's path, so this period should cost about 2% at most.
  [[nodiscard]] std::int64_t affordable_tick_period_ns() const override { return 50 * latency_ns_; }

 private:
  // Measuring also proves that registration works, before a worker depends on it.
  std::int64_t latency_ns_ = measure_latency_ns();
};

}  // namespace

std::unique_ptr<Interrupter> open_kmod_interrupter() {
  arch::require_trampoline();
  std::uint32_t version = 0;
  if (!Device().try_call(TW_PREEMPT_GET_VERSION, &version)) throw Unavailable(explain(errno));
  if (version != TW_PREEMPT_VERSION) {
    throw Unavailable("the loaded kernel module has interface version " + std::to_string(version) +
                      " and this program needs " + std::to_string(TW_PREEMPT_VERSION) +
                      "; install the module of this release, then `sudo rmmod tw_preempt && sudo modprobe tw_preempt`");
  }
  static std::once_flag prepared;
  std::call_once(prepared, arch::prepare_trampoline);
  return std::make_unique<KmodInterrupter>();
}

}  // namespace tw::preempt
