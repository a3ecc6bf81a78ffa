#include "nic-offload/port.hpp"

#include <mutex>

#include "preempt/thread_sanitizer.hpp"

namespace tw::nic {
namespace {
constexpr auto kRelaxed = std::memory_order_relaxed;

/// Orders this thread's earlier stores before its later loads. ThreadSanitizer knows no fences.
void full_fence() {
#if defined(TW_THREAD_SANITIZER)
  __sync_synchronize();
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}
}  // namespace

void Port::connect(preempt::Line* line, const std::atomic<std::uint32_t>* unpreemptible_count) {
  line_.store(line, kRelaxed);
  unpreemptible_count_.store(unpreemptible_count, kRelaxed);
}

Port::Flag& Port::arm(const RunningEvent& event) {
  Flag* flag = watched_ ? slots_.start_checking(event.timestamp) : nullptr;
  if (flag == nullptr) flag = &own_flag_;
  timestamp_.store(event.timestamp, kRelaxed);
  start_ns_.store(event.start_ns, kRelaxed);
  expected_ns_.store(event.expected_ns, kRelaxed);
  ipi_scale_.store(event.ipi_scale, kRelaxed);
  flag_.store(flag, kRelaxed);
  watches_doorbell_ = escalation_.doorbells != nullptr && event.worth_a_doorbell;
  if (watches_doorbell_) escalation_.doorbells->watch(event.timestamp);
  // Release: a sender that sees this arming raises this event's flag, not the last one's.
  arming_.store(armings() + 1, std::memory_order_release);
  full_fence();
  return *flag;
}

void Port::disarm() {
  if (watches_doorbell_) escalation_.doorbells->unwatch();
  arming_.store(armings() + 1, kRelaxed);
  if (flag_.load(kRelaxed) == &own_flag_) return;
  slots_.stop_checking();
  flag_.store(&own_flag_, kRelaxed);
}

void Port::check(double timestamp) {
  full_fence();
  if (arming_.load(std::memory_order_acquire) % 2 == 0 || timestamp > timestamp_.load(kRelaxed)) return;
  flag_.load(kRelaxed)->store(1, kRelaxed);
  escalate();
}

bool Port::peek(double timestamp) {
  full_fence();
  if (arming_.load(std::memory_order_acquire) % 2 == 0) return false;
  if (const std::scoped_lock held{reader_}; !slots_.peek(timestamp)) return false;
  escalate();
  return true;
}

void Port::end_pass() {
  if (!slots_.any_is_shut_down()) return;
  const std::scoped_lock held{reader_};
  slots_.end_pass();
}

void Port::escalate() {
  const std::uint64_t arming = armings();
  preempt::Line* const line = line_.load(kRelaxed);
  if (!escalation_.send_ipis || line == nullptr || arming % 2 == 0 || interrupted_arming_.load(kRelaxed) == arming)
    return;

  const bool wanted =
      escalation_.worth_an_ipi(expected_ns(), clock_.now_ns() - start_ns_.load(kRelaxed), ipi_scale_.load(kRelaxed));
  // Under a guard an IPI could do nothing; the raised flag squashes the event as it leaves the guard.
  if (!wanted || unpreemptible_count_.load(kRelaxed)->load(kRelaxed) != 0) {
    ipis_skipped_.fetch_add(1, kRelaxed);
    return;
  }
  if (interrupted_arming_.exchange(arming, kRelaxed) == arming) return;
  ipis_sent_.fetch_add(1, kRelaxed);
  line->interrupt();
}

void Port::force() {
  flag_.load(kRelaxed)->store(1, kRelaxed);
  if (preempt::Line* const line = line_.load(kRelaxed)) line->interrupt();
}

}  // namespace tw::nic
