#include "comm/heartbeat.hpp"

#include <pthread.h>

#include "comm/signal_shield.hpp"

namespace tw::comm {

using namespace std::chrono_literals;

void pause_after(std::chrono::nanoseconds waited) {
  // A nap is a small share of the time already waited, so it adds little delay.
  if (waited < 500us) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 16, 2ms));
  }
}

Heartbeat::Heartbeat(std::unique_ptr<Link> link, int rank, int ranks, int limit_ticks)
    : rank_(rank), ranks_(ranks), latch_(rank), own_(std::move(link), rank, ranks, limit_ticks, latch_) {
  const SignalShield shield;
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  pthread_setname_np(thread_.native_handle(), "tw-heartbeat");
}

void Heartbeat::wait(int peer, const std::function<bool()>& done) {
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    {
      const std::lock_guard guard(lock_);
      latch_.throw_if_due();
      try {
        if (!latch_.failed() && done()) return;
      } catch (const LinkFailure& failure) {
        latch_.record("the network failed on rank " + std::to_string(rank_) + ": " + failure.what());
      }
      if (peer != kNoPeer) own_.watch(peer);
      own_.poll(*this);
      on_each_channel(&Channel::make_progress);
    }
    pause_after(std::chrono::steady_clock::now() - start);
  }
}

std::vector<int> Heartbeat::peers() const {
  std::vector<int> peers{(rank_ + 1) % ranks_};
  for (int reporter = 0; reporter < std::min(rank_, FailureLatch::kReportingRanks); ++reporter)
    peers.push_back(reporter);
  return peers;
}

void Heartbeat::run(const std::stop_token& stop) {
  std::condition_variable_any never_notified;
  std::unique_lock guard(lock_);
  while (!never_notified.wait_for(guard, stop, kTickPeriod, [&] { return stop.stop_requested(); })) {
    try {
      tick();
    } catch (const std::bad_alloc&) {
      latch_.record("out of memory");  // Short enough to need no allocation.
    }
  }
}

void Heartbeat::tick() {
  own_.watch((rank_ + 1) % ranks_);
  for (int i = 0; i < kPollsPerTick; ++i) own_.poll(*this);
  own_.tick();
  on_each_channel(&Channel::tick);
  if (latch_.failed() && !std::exchange(failure_forwarded_, true)) {
    for (int reporter = 0; reporter < std::min(rank_, FailureLatch::kReportingRanks); ++reporter) {
      // A frozen rank would repeat the message, since a launcher wakes ranks before it ends them.
      if (reporter != latch_.lost_rank()) own_.send_urgent(reporter, std::as_bytes(std::span(latch_.message())));
    }
  }
  latch_.tick();
}

void Heartbeat::on_each_channel(void (Channel::*call)()) {
  for (const auto& [channel, own_lock] : channels_) {
    const auto guard = own_lock != nullptr ? std::unique_lock(*own_lock) : std::unique_lock<std::mutex>();
    (channel->*call)();
  }
}

void Heartbeat::receive(int /*rank*/, std::span<const std::byte> packet) {
  failure_forwarded_ = true;  // The sender forwards it to both reporting ranks.
  latch_.record({reinterpret_cast<const char*>(packet.data()), packet.size()});
}

}  // namespace tw::comm
