// Packets that wait for credit.
#include "engine/net/links.hpp"

#include <gtest/gtest.h>

namespace tw::engine {
namespace {

struct Stingy final : comm::Transport {
  [[nodiscard]] std::size_t batch_bytes() const override { return 4032; }
  bool try_send(int /*rank*/, std::span<const std::byte> /*packet*/) override {
    packets += gives_credit ? 1 : 0;
    return gives_credit;
  }
  void send_urgent(int /*rank*/, std::span<const std::byte> /*packet*/) override {}
  std::size_t poll(Receiver& /*receiver*/) override { return 0; }
  void withhold_credit(bool /*on*/) override {}
  void close() override {}

  bool gives_credit = false;
  std::size_t packets = 0;
};

// Otherwise anti-messages wait behind thousands of short packets, and rollbacks avalanche.
TEST(Links, ShortPacketsThatWaitAreMerged) {
  Stingy transport;
  InFlight in_flight;
  MemoryBudget budget{UINT64_MAX};
  Account account{budget};
  Links links{transport, 2, in_flight, account, nullptr};
  constexpr std::size_t kEvents = 1000;
  for (std::size_t event = 0; event < kEvents; ++event) {
    links.send(1, Event{});
    EXPECT_FALSE(links.flush());
  }
  const std::size_t bytes = kEvents * wire_bytes(Event{});
  EXPECT_GT(links.waiting_bytes(), bytes - transport.batch_bytes());

  transport.gives_credit = true;
  EXPECT_TRUE(links.flush());
  EXPECT_EQ(links.waiting_bytes(), 0U);
  EXPECT_LE(transport.packets, bytes / transport.batch_bytes() + 2);
  RoundSummary summary;
  in_flight.contribute(summary);
  EXPECT_EQ(summary.balance, transport.packets);
}

}  // namespace
}  // namespace tw::engine
