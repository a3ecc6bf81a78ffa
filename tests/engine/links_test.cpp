// Packets that wait for credit.
#include "engine/net/links.hpp"

#include <gtest/gtest.h>

namespace tw::engine {
namespace {

struct Stingy final : comm::Transport {
  [[nodiscard]] std::size_t batch_bytes() const override { return 4032; }
  bool try_send(int /*rank*/, std::span<const std::byte> /*packet*/) override { return gives_credit; }
  void send_urgent(int /*rank*/, std::span<const std::byte> /*packet*/) override {}
  std::size_t poll(Receiver& /*receiver*/) override { return 0; }
  void withhold_credit(bool /*on*/) override {}
  void close() override {}

  bool gives_credit = false;
};

// Otherwise workers run on while anti-messages wait behind thousands of short packets, and rollbacks avalanche.
TEST(Links, AShortPacketThatWaitsCountsAsAWholeOne) {
  Stingy transport;
  InFlight in_flight;
  MemoryBudget budget{UINT64_MAX};
  Account account{budget};
  Links links{transport, 2, in_flight, account, nullptr};
  for (int packet = 0; packet < 100; ++packet) {
    links.send(1, Event{});
    EXPECT_FALSE(links.flush());
  }
  EXPECT_GE(links.waiting_bytes(), 100 * transport.batch_bytes());

  transport.gives_credit = true;
  EXPECT_TRUE(links.flush());
  EXPECT_EQ(links.waiting_bytes(), 0U);
}

}  // namespace
}  // namespace tw::engine
