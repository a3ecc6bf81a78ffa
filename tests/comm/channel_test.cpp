// Channels over a simulated network that reorders frames, refuses them, and can be cut.
#include "comm/channel.hpp"

#include <random>

#include "tests/comm/packets.hpp"

namespace tw::comm {
namespace {

constexpr int kLimitTicks = 20;

struct Network {
  std::mt19937 random;
  std::vector<std::vector<Bytes>> in_flight;
  /// Frames wait while the network is cut, as TCP's do.
  bool cut = false;
  bool failing = false;
  std::size_t frames_sent = 0;

  bool one_in(unsigned n) { return random() % n == 0; }
};

class ShufflingLink final : public Link {
 public:
  ShufflingLink(Network& network, int rank) : network_(network), rank_(rank) {}

  bool try_send(int rank, std::span<const std::byte> head, std::span<const std::byte> body) override {
    if (network_.failing) throw LinkFailure("the cable is on fire");
    EXPECT_LE(head.size() + body.size(), kFrameBytes);
    if (network_.one_in(8)) return false;
    Bytes& frame = network_.in_flight[rank].emplace_back(head.begin(), head.end());
    frame.insert(frame.end(), body.begin(), body.end());
    ++network_.frames_sent;
    return true;
  }

  std::span<const std::byte> receive() override {
    std::vector<Bytes>& frames = network_.in_flight[rank_];
    if (network_.cut || frames.empty() || network_.one_in(32)) return {};
    std::swap(frames[network_.random() % frames.size()], frames.back());
    lent_ = std::move(frames.back());
    frames.pop_back();
    return lent_;
  }

  std::size_t sending() override { return 0; }

 private:
  Network& network_;
  int rank_;
  Bytes lent_;
};

struct Rank {
  Rank(Network& network, int rank, int ranks, int limit_ticks)
      : latch(rank), channel(std::make_unique<ShufflingLink>(network, rank), rank, ranks, limit_ticks, latch) {}

  FailureLatch latch;
  Channel channel;
  Inbox inbox;
};

struct World {
  explicit World(int size, unsigned seed = 1, int limit_ticks = kLimitTicks)
      : network{std::mt19937(seed), std::vector<std::vector<Bytes>>(size)} {
    for (int rank = 0; rank < size; ++rank) ranks.emplace_back(network, rank, size, limit_ticks);
  }

  void settle() {
    for (bool busy = true; busy;) {
      for (Rank& rank : ranks) rank.channel.poll(rank.inbox);
      busy = !std::ranges::all_of(network.in_flight, &std::vector<Bytes>::empty) ||
             !std::ranges::all_of(ranks, [](Rank& rank) { return rank.channel.flushed(); });
    }
  }

  void tick(int count) {
    while (count-- > 0) {
      for (Rank& rank : ranks) rank.channel.tick();
    }
  }

  /// Returns how many packets were accepted before the first refusal.
  int fill_window(int from, int to) {
    int count = 0;
    while (ranks[from].channel.try_send(to, make_packet(from, 100))) ++count;
    return count;
  }

  Network network;
  std::deque<Rank> ranks;
};

TEST(Channel, DeliversEachPacketOnceAndLosesNoCredit) {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    World world(4, seed);
    auto& random = world.network.random;
    std::vector<Census> sent(4);
    for (int step = 0; step < 4000; ++step) {
      const int from = static_cast<int>(random() % 4);
      const int to = static_cast<int>(random() % 4);
      const std::size_t size = random() % (world.network.one_in(50) ? 400000 : 5000);
      Rank& rank = world.ranks[from];
      if (world.network.one_in(10)) {
        rank.channel.send_urgent(to, make_packet(from, size));
        ++sent[to][{from, size}];
      } else if (rank.channel.try_send(to, make_packet(from, size))) {
        ++sent[to][{from, size}];
      }
      if (world.network.one_in(10)) rank.channel.poll(rank.inbox);
      if (world.network.one_in(10)) rank.channel.make_progress();
      if (world.network.one_in(100)) rank.channel.withhold_credit(world.network.one_in(2));
    }
    for (Rank& rank : world.ranks) rank.channel.withhold_credit(false);
    world.settle();
    world.settle();  // The first may have left packets kept, and so credit unsent.
    for (int to = 0; to < 4; ++to) {
      EXPECT_EQ(world.ranks[to].inbox.census, sent[to]);
      const int credit = world.fill_window((to + 1) % 4, to);
      EXPECT_GT(credit, Channel::window_frames(4) / 2);
      EXPECT_LE(credit, Channel::window_frames(4));
    }
  }
}

TEST(Channel, PassesEverySizeThroughTheNarrowestWindow) {
  World world(1024);
  Census sent;
  for (const std::size_t size : size_classes()) {
    ASSERT_TRUE(world.ranks[3].channel.try_send(1000, make_packet(3, size))) << size;
    ++sent[{3, size}];
    world.settle();
  }
  EXPECT_EQ(world.ranks[1000].inbox.census, sent);
}

TEST(Channel, WidensTheWindowOfAPeerThatWaitsAndNarrowsItAgain) {
  World world(1024);
  const auto send_a_window = [&](int from) {
    const int packets = world.fill_window(from, 0);
    world.settle();
    return packets;
  };
  EXPECT_EQ(send_a_window(1), 4);
  for (int i = 0; i < 8; ++i) send_a_window(1);
  EXPECT_GT(send_a_window(1), 100);

  for (int packet = 0; packet < 1500; ++packet) {
    ASSERT_TRUE(world.ranks[1].channel.try_send(0, make_packet(1, 100)));
    for (int i = 0; i < 3; ++i) {
      for (const int rank : {1, 0}) world.ranks[rank].channel.poll(world.ranks[rank].inbox);
    }
  }
  EXPECT_LE(send_a_window(1), 4);

  int all = 0;
  for (int round = 0; round < 8; ++round) {
    all = 0;
    for (int from = 1; from < 200; ++from) all += world.fill_window(from, 0);
    world.settle();
  }
  EXPECT_LE(all, 200 * 4 + 2048) << "the reserve is shared";
}

TEST(Channel, BoundsWhatAllPeersTogetherMaySend) {
  for (const int ranks : {2, 8, 100, 1024}) {
    EXPECT_LE((ranks - 1) * Channel::window_frames(ranks) * kFrameBytes, std::size_t{16} << 20) << ranks;
  }
}

TEST(Channel, HoldsFewLargePacketsAtOnce) {
  World world(8);
  const Bytes packet = make_packet(0, kMaxPacketBytes);
  EXPECT_TRUE(world.ranks[0].channel.try_send(1, packet));
  EXPECT_FALSE(world.ranks[0].channel.try_send(2, packet));
  EXPECT_TRUE(world.ranks[0].channel.try_send(2, make_packet(0, 8)));
  world.settle();
  EXPECT_TRUE(world.ranks[0].channel.try_send(2, packet));
}

TEST(Channel, RefusesAPacketOverTheLimit) {
  World world(2);
  EXPECT_THROW((void)world.ranks[0].channel.try_send(1, Bytes(kMaxPacketBytes + 1)), std::length_error);
  EXPECT_EQ(world.fill_window(0, 1), Channel::window_frames(2));
}

TEST(Channel, KeptPacketsEarnNoCredit) {
  World world(2);
  const int window = world.fill_window(0, 1);
  world.tick(2 * kLimitTicks);
  EXPECT_EQ(world.fill_window(0, 1), 0);
  EXPECT_EQ(world.ranks[1].channel.poll(world.ranks[1].inbox), window);
}

TEST(Liveness, ARankThatIsOnlyTickedIsAlive) {
  World world(2);
  for (int i = 0; i < 5 * kLimitTicks; ++i) {
    world.ranks[0].channel.send_urgent(1, {});
    world.tick(1);
  }
  EXPECT_EQ(world.ranks[0].latch.message(), "");
}

TEST(Liveness, ACutIsNoticedAtTheLimit) {
  World world(3);
  world.network.cut = true;
  world.ranks[0].channel.send_urgent(2, {});
  world.tick(kLimitTicks);
  EXPECT_FALSE(world.ranks[0].latch.failed());
  world.tick(1);
  EXPECT_EQ(world.ranks[0].latch.message(),
            "rank 2 has not answered rank 0 for 5 s: it has died, or the network is cut");
}

TEST(Liveness, HearingAnOlderFrameDoesNotEndTheWatch) {
  World world(2);
  world.ranks[0].channel.send_urgent(1, {});
  world.ranks[1].channel.send_urgent(0, {});
  world.settle();
  world.network.cut = true;
  world.tick(kLimitTicks + 1);
  EXPECT_TRUE(world.ranks[0].latch.failed());
}

TEST(Liveness, CutsThatHealInTimeDoNotAddUp) {
  World world(2);
  for (int cut = 0; cut < 5; ++cut) {
    world.network.cut = true;
    world.ranks[0].channel.send_urgent(1, {});
    world.tick(kLimitTicks - 3);
    world.network.cut = false;
    world.tick(3);
  }
  world.settle();
  EXPECT_EQ(world.ranks[0].latch.message(), "");
  EXPECT_EQ(world.ranks[1].inbox.packets, 5);
}

TEST(Liveness, ALimitOfZeroWaitsForEver) {
  World world(2, 1, 0);
  world.network.cut = true;
  world.ranks[0].channel.send_urgent(1, {});
  world.tick(1000);
  EXPECT_FALSE(world.ranks[0].latch.failed());
}

TEST(Liveness, IdlePeersAreNotPinged) {
  World world(100);
  world.ranks[0].channel.send_urgent(1, {});
  world.tick(kLimitTicks);
  EXPECT_EQ(world.network.frames_sent, 3);  // The packet, a ping and a pong.
}

TEST(Liveness, ClosingIsBoundedToo) {
  World world(2);
  world.ranks[0].channel.stop_sending();
  world.tick(kLimitTicks);
  EXPECT_TRUE(world.ranks[0].latch.failed());
}

TEST(FailureLatch, RecordsALibraryError) {
  World world(2);
  world.network.failing = true;
  world.ranks[1].channel.send_urgent(0, {});
  EXPECT_EQ(world.ranks[1].latch.message(), "the network failed on rank 1: the cable is on fire");
}

TEST(FailureLatch, HigherRanksReportLater) {
  for (const auto& [rank, turn] : {std::pair{0, 0}, {1, 1}, {2, 2}, {900, 2}}) {
    FailureLatch latch(rank);
    latch.tick();
    latch.record("first");
    latch.record("second");
    for (int tick = 0; tick < turn * FailureLatch::kReportDelayTicks; ++tick) {
      EXPECT_NO_THROW(latch.throw_if_due());
      latch.tick();
    }
    EXPECT_THROW(latch.throw_if_due(), NetworkError);
    EXPECT_EQ(latch.message(), "first");
  }
}

}  // namespace
}  // namespace tw::comm
