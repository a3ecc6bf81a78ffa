#include "engine/app/signals.hpp"

#include <cstdint>
#include <ctime>

namespace tw::engine {
namespace {

constexpr std::int64_t kSecondNs = 1'000'000'000;

// Relaxed throughout: neither guards other data.
std::atomic<int> received{0};
std::atomic<std::int64_t> first_end_request_ns{0};

void request_end(int signal) {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now_ns = time.tv_sec * kSecondNs + time.tv_nsec;
  std::int64_t first_ns = 0;
  if (first_end_request_ns.compare_exchange_strong(first_ns, now_ns, std::memory_order_relaxed)) {
    received.store(signal, std::memory_order_relaxed);
  } else if (now_ns - first_ns >= kSecondNs) {
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
  }
}

void request_snapshot(int signal) {
  int none = 0;
  received.compare_exchange_strong(none, signal, std::memory_order_relaxed);
}

}  // namespace

void SignalActions::set(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  // A tick must not park the thread's fiber while one of these handlers is on it.
  sigfillset(&action.sa_mask);
  before_.push_back({signal, {}});
  ::sigaction(signal, &action, &before_.back().second);
}

void SignalActions::restore() const {
  for (const auto& [signal, action] : before_) ::sigaction(signal, &action, nullptr);
}

void ignore_write_signals(SignalActions& actions) {
  actions.set(SIGPIPE, SIG_IGN);
  actions.set(SIGXFSZ, SIG_IGN);
}

const std::atomic<int>& catch_end_signals(SignalActions& actions, bool can_snapshot) {
  received.store(0, std::memory_order_relaxed);
  first_end_request_ns.store(0, std::memory_order_relaxed);
  actions.set(SIGINT, request_end);
  actions.set(SIGTERM, request_end);
  if (can_snapshot) actions.set(SIGUSR1, request_snapshot);
  return received;
}

}  // namespace tw::engine
