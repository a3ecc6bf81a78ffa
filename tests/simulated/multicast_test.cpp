// What a multicast costs between ranks, and that its copies mean the same wherever they are joined.
#include "engine/net/multicast.hpp"

#include <cmath>
#include <random>

#include "tests/simulated/scenario.hpp"

namespace tw::simulated {
namespace {

/// What all ranks received for events and anti-messages.
struct Received {
  std::size_t messages = 0;
  std::size_t bytes = 0;
  std::size_t joined_anti_messages = 0;
};

class Multicasting : public Scenario {
 protected:
  Multicasting() {
    machine_.most_turns = 200'000'000;
    probes_.before_receiving = [this](int /*rank*/, std::span<const std::byte> packet) { count(packet); };
    on_write_ = [this](std::string_view more) { text_ += more; };
  }

  void count(std::span<const std::byte> packet) {
    for (comm::PacketReader reader{packet}; !reader.done();) {
      const comm::Message message = reader.next();
      if (message.kind != engine::kEventMessage && message.kind != engine::kMulticastMessage) continue;
      ++received_.messages;
      received_.bytes += message.body.size();
      engine::Key key{};
      std::memcpy(&key.serial_and_kind, &message.body[sizeof key.depth + sizeof key.sender], sizeof(std::uint64_t));
      if (message.kind == engine::kMulticastMessage && key.kind() == engine::Kind::anti_message) {
        ++received_.joined_anti_messages;
      }
    }
  }

  /// LP 0 calls `send` in the run's first event, and each of `receivers` events must follow.
  Received cost_of(LpId lps, std::uint64_t receivers, const std::function<void(Context&)>& send) {
    received_ = {};
    const auto start = [](Context& ctx) {
      if (ctx.self() == 0) ctx.schedule(1, Tick{});
    };
    const auto tick = [&](Context& ctx) {
      if (ctx.now() == 1) send(ctx);
    };
    EXPECT_EQ(run(lps, {start, tick}).committed, 1 + receivers);
    return received_;
  }

  /// Expects the answer of the sequential engine.
  engine::Result compare(LpId lps, const Script& script) {
    const engine::Settings settings = settings_;
    const int ranks = std::exchange(machine_.ranks, 1);
    settings_.sync = engine::Sync::sequential;
    settings_.threads = 1;
    settings_.placement = {};
    const engine::Result sequential = run(lps, script);
    const std::string sequential_text = std::exchange(text_, {});
    settings_ = settings;
    machine_.ranks = ranks;
    engine::Result result = run(lps, script);
    EXPECT_EQ(result.digest, sequential.digest);
    EXPECT_EQ(result.committed, sequential.committed);
    EXPECT_TRUE(std::exchange(text_, {}) == sequential_text && !sequential_text.empty());
    for (const RankReport& rank : report_.ranks) EXPECT_EQ(rank.unreleased_bytes, 0);
    return result;
  }

  void scatter(LpId lps, std::uint32_t seed) {
    std::mt19937 random{seed};
    const auto workers = static_cast<std::uint32_t>(machine_.ranks * settings_.threads);
    settings_.placement = {0, std::vector<std::uint32_t>(lps)};
    for (LpId lp = 0; lp < lps; ++lp) settings_.placement.worker_of_unit[lp] = lp < workers ? lp : random() % workers;
  }

  Received received_;
  std::string text_;
};

TEST_F(Multicasting, ARangeCostsOneMessageForEachOtherRankUnderAnyPlacement) {
  for (const int ranks : {2, 8}) {
    machine_.ranks = ranks;
    for (const LpId lps : {64U, 4096U}) {
      for (const bool scattered : {false, true}) {
        settings_.placement = {};
        if (scattered) scatter(lps, 1);
        const Received cost = cost_of(lps, lps, [&](Context& ctx) { ctx.multicast(LpRange{0, lps}, 1, Tick{}); });
        EXPECT_EQ(cost.messages, ranks - 1);
        EXPECT_EQ(cost.bytes, (ranks - 1) * (engine::kEventHeadBytes + 4 + sizeof(engine::ReceiverRun)));
      }
    }
  }
}

TEST_F(Multicasting, AListCostsOnePayloadForEachOtherRank) {
  machine_.ranks = 4;
  std::vector<LpId> list(300);
  for (std::size_t i = 0; i < list.size(); ++i) list[i] = static_cast<LpId>(i * 37 % 200);
  const Received cost = cost_of(200, list.size(), [&](Context& ctx) { ctx.multicast(list, 1, Parcel{}); });
  EXPECT_EQ(cost.messages, 3U);
  EXPECT_LT(cost.bytes, 3 * sizeof(Parcel) + list.size() * sizeof(engine::ReceiverRun));
}

/// An event at a whole time only prints. Any other passes a token on, and may multicast to the next whole time but one.
Script gossip(Time least_delay) {
  return {tick_soon, [least_delay](Context& ctx) {
            compute(1'000);
            Random& random = ctx.random();
            const auto some_id = [&] { return static_cast<LpId>(random.below(ctx.lp_count())); };
            if (random.below(8) == 0) ctx.print("{} {}\n", ctx.self(), ctx.now());
            if (ctx.now() == std::floor(ctx.now())) return;
            const Time delay = std::floor(ctx.now()) + 2 - ctx.now();
            const Phase phase{static_cast<int>(random.below(3))};
            if (ctx.now() > 2 && random.below(8) == 0) {
              const LpId first = some_id();
              ctx.multicast(LpRange{first, some_id() % (ctx.lp_count() - first + 1)}, delay, Tick{}, phase);
              ctx.multicast(std::array{some_id(), some_id(), first, first}, delay, Tick{}, phase);
              if (random.below(8) == 0) ctx.multicast(std::array{some_id(), some_id(), some_id()}, 1, Parcel{});
            }
            ctx.send(some_id(), least_delay + random.exponential(0.5), Tick{});
          }};
}

TEST_F(Multicasting, RollbacksRevokeEveryCopy) {
  machine_.ranks = 3;
  machine_.faults.packet_delay_chance = 0.1;
  machine_.faults.longest_packet_delay_ns = 100'000;
  settings_.end_time = 30;
  for (machine_.seed = 1; machine_.seed <= 6; ++machine_.seed) {
    settings_.seed = machine_.seed;
    if (machine_.seed > 2) scatter(24, static_cast<std::uint32_t>(machine_.seed));
    received_ = {};
    EXPECT_GT(compare(24, gossip(0)).counts.rollbacks, 0U);
    EXPECT_GT(received_.joined_anti_messages, 0U);
  }
}

TEST_F(Multicasting, ASafeWindowRecoversFromAMulticastWithNoDelay) {
  machine_.ranks = 2;
  settings_.threads = 1;
  settings_.end_time = 1000;
  // Logging takes no virtual time, so slow steps stand in for its cost.
  probes_.after_step = [this](int /*index*/, const engine::Rank& rank) {
    machine_.costs.step_ns = rank.mode() == engine::ExecutionMode::optimistic ? 50'000 : 100;
  };
  const Script plain = gossip(1);
  const auto start = [&](Context& ctx) {
    plain.start(ctx);
    if (ctx.self() == 0) ctx.schedule(600.5, Tick{});
  };
  const engine::Result result = compare(64, {start, [&](Context& ctx) {
                                               if (ctx.now() != 600.5) return plain.tick(ctx);
                                               if (ctx.self() != 0) return ctx.print("{} is told\n", ctx.self());
                                               compute(20'000'000);
                                               ctx.multicast(LpRange{1, 63}, 0, Tick{});
                                             }});
  EXPECT_GT(result.counts.bare, result.committed / 2);
  EXPECT_GT(result.profile.windows.recoveries, 0U);
}

TEST_F(Multicasting, PendingCopiesMigrateWithTheirLps) {
  machine_.ranks = 2;
  machine_.costs.latency_ns = 5'000;
  settings_.threads = 1;
  settings_.load_sharing = true;
  settings_.end_time = 100'000;
  movable_ = true;
  // One chain of events has no parallelism, so the run folds, while multicasts wait far ahead of it.
  const auto start = [](Context& ctx) {
    if (ctx.self() == 0) ctx.schedule(1, Tick{});
  };
  const auto tick = [](Context& ctx) {
    compute(500);
    if (ctx.now() != std::floor(ctx.now())) return ctx.print("{} {}\n", ctx.self(), ctx.now());
    if (ctx.random().below(100) == 0) ctx.multicast(LpRange{0, 8}, 1000.5, Tick{}, Phase{3});
    ctx.send(ctx.random().below(8), 1, Tick{});
  };
  const engine::Result result = compare(8, {start, tick});
  EXPECT_GT(std::ranges::count(result.profile.moves, engine::MoveKind::migration, &engine::Move::kind), 0);
}

TEST(MulticastMessage, IsRefusedOrStaysOnItsRankWhenDamaged) {
  const engine::Partition partition{16, {1, 2, 1}};
  engine::MemoryBudget budget{UINT64_MAX};
  engine::Account account{budget};
  const engine::Event event{{1, 0, 0, engine::Key::pack(40, engine::Kind::event)}, 9, 0, 0, 0, {}};
  const std::array<engine::ReceiverRun, 2> runs{{{0, 9, 2}, {5, 8, 1}}};
  comm::PacketWriter packet;
  packet.begin(1);
  encode(packet, engine::Multicast{event, runs});
  const comm::Message good = comm::PacketReader{packet.bytes()}.next();

  using Copies = std::vector<std::pair<LpId, std::uint64_t>>;
  const auto decode = [&](std::span<const std::byte> body) {
    Copies copies;
    decode_multicast({good.timestamp, good.kind, body}, partition, 1, account,
                     [&](const engine::Event& copy) { copies.emplace_back(copy.destination, copy.key.serial()); });
    return copies;
  };
  EXPECT_EQ(decode(good.body), (Copies{{9, 40}, {10, 41}, {8, 45}}));
  for (std::size_t size = 0; size < good.body.size(); ++size) {
    EXPECT_THROW(decode(good.body.first(size)), comm::NetworkError) << size;
  }
  std::size_t refused = 0;
  for (std::size_t bit = 0; bit < 8 * good.body.size(); ++bit) {
    std::vector<std::byte> body{good.body.begin(), good.body.end()};
    body[bit / 8] ^= std::byte{1} << bit % 8;
    try {
      for (const auto& copy : decode(body)) EXPECT_TRUE(partition.is_local(copy.first)) << bit;
    } catch (const comm::NetworkError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0U);
}

}  // namespace
}  // namespace tw::simulated
