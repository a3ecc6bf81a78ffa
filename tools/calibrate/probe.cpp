#include "tools/calibrate/probe.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <thread>

#include "preempt/fiber.hpp"
#include "preempt/thread_state.hpp"

namespace tw::calibrate {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kSpanNs = 10e6;
constexpr std::chrono::microseconds kGapBetweenIpis{200};

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(fraction * static_cast<double>(values.size() - 1))];
}

double nanoseconds(Clock::duration duration) { return std::chrono::duration<double, std::nano>(duration).count(); }

/// How long this thread has waited for a core; 0 if the kernel does not say.
double waited_ns() {
  double running_ns = 0;
  double waiting_ns = 0;
  std::ifstream{"/proc/thread-self/schedstat"} >> running_ns >> waiting_ns;
  return waiting_ns;
}

/// How much arithmetic gets done in a nanosecond on a core. CPU time would not do: it may leave out interrupts.
double work_rate(preempt::Line& line, std::int64_t period_ns) {
  const Clock::time_point start = Clock::now();
  const double waited_before_ns = waited_ns();
  const auto running_ns = [&] {
    const double waited_since_ns = waited_ns() - waited_before_ns;
    return nanoseconds(Clock::now() - start) - waited_since_ns;
  };
  line.set_tick_period(period_ns);
  std::uint64_t hash = 1;
  double batches = 0;
  double elapsed_ns = 0;
  for (; elapsed_ns < kSpanNs; elapsed_ns = running_ns(), ++batches) {
    for (int i = 0; i < 1'000'000; ++i) hash = (hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9;
    asm volatile("" : "+r"(hash));
  }
  line.set_tick_period(0);
  return batches / elapsed_ns;
}

void loop_until_parked(void* looping) {
  preempt::set_application(true);
  static_cast<std::atomic<bool>*>(looping)->store(true);
  // The poll is for when the interrupt cannot park the loop, as under ThreadSanitizer.
  for (;; preempt::poll()) {
    for (int i = 0; i < 100'000'000; ++i) asm volatile("");
  }
}

}  // namespace

std::vector<TickCost> measure_ticks(preempt::Line& line, const std::vector<std::int64_t>& periods_ns, int rounds) {
  // Interleaved, so that a change of clock speed or load falls on every period alike.
  std::vector<std::vector<double>> overheads(periods_ns.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < periods_ns.size(); ++i) {
      const double quiet_rate = work_rate(line, 0);
      overheads[i].push_back(quiet_rate / work_rate(line, periods_ns[i]) - 1);
    }
  }
  std::vector<TickCost> costs;
  for (std::size_t i = 0; i < periods_ns.size(); ++i) costs.push_back({periods_ns[i], quantile(overheads[i], 0.5)});
  return costs;
}

Latency measure_latency(preempt::Line& line, int samples) {
  // Sequentially consistent, since these cost nothing beside an interrupt.
  std::atomic<std::uint32_t> flag{0};
  std::atomic<bool> looping{false};
  std::atomic<Clock::time_point> sent_at;
  preempt::Fiber fiber;
  preempt::this_thread.flag = &flag;

  const std::jthread sender{[&] {
    for (int i = 0; i < samples; ++i) {
      while (!looping.exchange(false)) std::this_thread::sleep_for(kGapBetweenIpis);
      sent_at = Clock::now();
      flag = 1;
      line.interrupt();
    }
  }};
  std::vector<double> latencies_ns;
  for (int i = 0; i < samples; ++i) {
    fiber.run(loop_until_parked, &looping);
    latencies_ns.push_back(nanoseconds(Clock::now() - sent_at.load()));
    flag = 0;
  }
  preempt::this_thread.flag = nullptr;
  return {quantile(latencies_ns, 0.5), quantile(latencies_ns, 0.99)};
}

}  // namespace tw::calibrate
