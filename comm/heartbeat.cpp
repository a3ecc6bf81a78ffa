#include "comm/heartbeat.hpp"

#include <pthread.h>

#include "comm/signal_shield.hpp"

namespace tw::comm {

using namespace std::chrono_literals;

Heartbeat::Heartbeat(std::unique_ptr<Link> link, int rank, int ranks, int limit_ticks)
    : rank_(rank), ranks_(ranks), alarm_(rank), own_(std::move(link), rank, ranks, limit_ticks, alarm_) {
  const SignalShield shield;
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  pthread_setname_np(thread_.native_handle(), "tw-heartbeat");
}

void Heartbeat::wait(int peer, const std::function<bool()>& done) {
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    {
      const std::lock_guard guard(lock_);
      alarm_.throw_if_due();
      try {
        if (!alarm_.raised() && done()) return;
      } catch (const LinkFailure& failure) {
        alarm_.raise("the network failed on rank " + std::to_string(rank_) + ": " + failure.what());
      }
      if (peer != kNoPeer) own_.watch(peer);
      own_.poll(*this);
      for (Channel* channel : channels_) channel->tend();
    }
    // A nap is a small share of the time already waited, so it adds little to it.
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited < 500us) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 16, 2ms));
    }
  }
}

std::vector<int> Heartbeat::peers() const {
  std::vector<int> peers{(rank_ + 1) % ranks_};
  for (int speaker = 0; speaker < std::min(rank_, Alarm::kSpeakers); ++speaker) peers.push_back(speaker);
  return peers;
}

void Heartbeat::run(const std::stop_token& stop) {
  std::condition_variable_any never_notified;
  std::unique_lock guard(lock_);
  while (!never_notified.wait_for(guard, stop, kTickPeriod, [&] { return stop.stop_requested(); })) {
    try {
      tick();
    } catch (const std::bad_alloc&) {
      alarm_.raise("out of memory");  // Short enough to need no allocation.
    }
  }
}

void Heartbeat::tick() {
  own_.watch((rank_ + 1) % ranks_);
  for (int i = 0; i < kPollsPerTick; ++i) own_.poll(*this);
  own_.tick();
  for (Channel* channel : channels_) channel->tick();
  if (alarm_.raised() && !std::exchange(alarm_passed_on_, true)) {
    for (int speaker = 0; speaker < std::min(rank_, Alarm::kSpeakers); ++speaker) {
      // A frozen rank would repeat the message, since a launcher wakes ranks before it ends them.
      if (speaker != alarm_.lost_rank()) own_.send_urgent(speaker, std::as_bytes(std::span(alarm_.message())));
    }
  }
  alarm_.tick();
}

void Heartbeat::receive(int /*rank*/, std::span<const std::byte> packet) {
  alarm_passed_on_ = true;  // Its sender tells both speakers.
  alarm_.raise({reinterpret_cast<const char*>(packet.data()), packet.size()});
}

}  // namespace tw::comm
