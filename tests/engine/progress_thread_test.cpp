// The real progress thread, on a core of its own. A host with few cores never chooses that, so it is set up by hand.
#include <gtest/gtest.h>

#include <thread>

#include "engine/run/threads.hpp"

namespace tw::engine {
namespace {

/// One worker that sits in a watched event, and a network that then brings a straggler. The worker never runs a pass of
/// the control program, so only the progress thread can raise its flag.
class DedicatedThread : public testing::Test, WorkerSteps, nic::Host, comm::Transport, comm::Doorbells {
 protected:
  DedicatedThread() : Doorbells({&bell}, 0) {}

  void run(Progress progress) {
    Settings settings;
    settings.progress = progress;
    const auto interrupter = preempt::make_interrupter(preempt::InterrupterKind::signal);
    start_threads(settings, *interrupter)->run(*this, card_, [&] { return !ended_; });
  }

  bool flag_was_raised_ = false;
  int naps_ = 0;
  nic::SteadyClock clock_;
  nic::ControlProgram card_{clock_, this, *this, 1, {.doorbells = this}};

 private:
  static constexpr double kEventTime = 5;
  static constexpr double kStragglerTime = 4;
  /// Only so that a failure ends.
  static constexpr std::chrono::seconds kPatience{30};

  Worker::Activity step(int /*thread*/) override {
    const nic::Port::Flag& flag = card_.port(0).arm({kEventTime, clock_.now_ns(), 1'000'000});
    armed_ = true;
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (flag == 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    flag_was_raised_ = flag != 0;
    card_.port(0).disarm();
    ended_ = true;
    return Worker::Activity::paused;
  }
  /// The straggler comes only after many passes, between which a thread that naps would have done so.
  std::size_t poll(comm::Transport::Receiver& receiver) override {
    if (!armed_ || ++polls_ != 100) return 0;
    receiver.receive(1, std::as_bytes(std::span{&kStragglerTime, 1}));
    return 1;
  }
  void receive(int /*rank*/, std::span<const std::byte> packet) override { card_.peek(0, packet.data()); }
  void nap(std::int64_t /*most_ns*/) override { ++naps_; }

  [[nodiscard]] int active_threads() const override { return 1; }
  [[nodiscard]] bool shares_cores() const override { return false; }
  void rest(int /*thread*/) override {}
  bool advance(nic::Caller /*caller*/) override { return false; }
  [[nodiscard]] std::int64_t watchdog_timeout_ns() const override { return INT64_MAX; }
  [[nodiscard]] std::size_t batch_bytes() const override { return 0; }
  bool try_send(int /*rank*/, std::span<const std::byte> /*packet*/) override { return false; }
  void send_urgent(int /*rank*/, std::span<const std::byte> /*packet*/) override {}
  void withhold_credit(bool /*on*/) override {}
  void close() override {}
  void ring(Bell& /*bell*/) override {}

  static inline Bell bell{};
  std::atomic<bool> armed_{false};
  std::atomic<bool> ended_{false};
  int polls_ = 0;
};

TEST_F(DedicatedThread, PeeksDuringAnEventAndNeverNaps) {
  run(Progress::dedicated);
  EXPECT_TRUE(flag_was_raised_);
  EXPECT_EQ(card_.peek_hits(), 1U);
  EXPECT_EQ(naps_, 0);
}

TEST_F(DedicatedThread, IsUnlikeOneThatSharesACore) {
  run(Progress::shared);
  EXPECT_TRUE(flag_was_raised_);
  EXPECT_GE(naps_, 99);
}

}  // namespace
}  // namespace tw::engine
