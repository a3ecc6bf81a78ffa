// The two halves of GVT, each against an observer who sees every live event at once.
#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <set>

#include "engine/gvt/in_flight.hpp"
#include "engine/gvt/reduction.hpp"
#include "engine/queue/mailbox.hpp"

namespace tw::engine {
namespace {

Key at(Time time) { return {time, 0, 0, 0}; }

/// Events that each cause one later event, wherever they are.
class LiveEvents {
 public:
  explicit LiveEvents(std::uint64_t seed) : random_(seed) {}

  std::size_t pick(std::size_t count) { return random_() % count; }
  Time create() { return *times_.insert(static_cast<Time>(pick(20))); }
  Time process(Time time) {
    times_.erase(times_.find(time));
    return *times_.insert(time + static_cast<Time>(pick(3)));
  }
  [[nodiscard]] Time least() const { return *times_.begin(); }

 private:
  std::mt19937_64 random_;
  std::multiset<Time> times_;
};

Time take_least(std::multiset<Time>& times) { return times.extract(times.begin()).value(); }
Key floor_of(const std::multiset<Time>& times) { return times.empty() ? kLastKey : at(*times.begin()); }

/// Ranks on a network that delays and reorders everything, and packets more than tokens.
class Ranks {
 public:
  Ranks(int count, std::uint64_t seed) : live_(seed), slowness_(1 + seed % 40) {
    for (int rank = 0; rank < count; ++rank) ranks_.push_back({Reduction{rank, count}, {}, {}, 0});
    for (int i = 0; i < 6; ++i) ranks_[live_.pick(ranks_.size())].pending.insert(live_.create());
  }

  void step() {
    Rank& rank = ranks_[live_.pick(ranks_.size())];
    if (!rank.pending.empty() && live_.pick(2) == 0) {
      const Time time = live_.process(take_least(rank.pending));
      rank.in_flight.packet_sent();
      rank.in_flight.event_sent(at(time));
      packets_.push_back({live_.pick(ranks_.size()), rank.in_flight.colour(), time});
    }
    if (!packets_.empty() && live_.pick(slowness_) == 0) {
      const Packet packet = take_any(packets_);
      ranks_[packet.to].in_flight.packet_received(packet.colour);
      ranks_[packet.to].pending.insert(packet.time);
    }
    if (!tokens_.empty()) {
      const auto [to, token] = take_any(tokens_);
      ASSERT_TRUE(ranks_[static_cast<std::size_t>(to)].reduction.receive(token));
    }
    drive(rank);
  }

  [[nodiscard]] Time lowest_gvt() const { return std::ranges::min(ranks_, {}, &Rank::gvt).gvt; }

 private:
  struct Rank {
    Reduction reduction;
    InFlight in_flight;
    std::multiset<Time> pending;
    Time gvt;
  };
  struct Packet {
    std::size_t to;
    std::uint64_t colour;
    Time time;
  };

  template <class T>
  T take_any(std::vector<T>& items) {
    std::swap(items[live_.pick(items.size())], items.back());
    const T item = items.back();
    items.pop_back();
    return item;
  }

  void drive(Rank& rank) {
    if (!rank.reduction.waiting()) {
      RoundSummary summary{.floor = floor_of(rank.pending), .processed = 1};
      rank.in_flight.contribute(summary);
      rank.reduction.contribute(summary);
    }
    const auto result = rank.reduction.advance([&](int to, const Token& token) { tokens_.emplace_back(to, token); });
    if (!result) return;
    ASSERT_EQ(result->processed, ranks_.size()) << "each rank must count once";
    if (rank.in_flight.conclude(*result)) rank.gvt = result->floor.time;
    ASSERT_LE(rank.gvt, live_.least());
  }

  LiveEvents live_;
  std::size_t slowness_;
  std::vector<Rank> ranks_;
  std::vector<Packet> packets_;
  std::vector<std::pair<int, Token>> tokens_;
};

TEST(GvtBetweenRanks, NeverPassesALiveEventAndAdvances) {
  for (const int count : {1, 2, 3, 8, 9, 17, 75}) {
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
      SCOPED_TRACE(testing::Message() << count << " ranks, seed " << seed);
      Ranks ranks{count, seed};
      for (int steps = 0; ranks.lowest_gvt() < 100; ++steps) {
        ASSERT_LT(steps, 2'000'000) << "GVT is stuck";
        ASSERT_NO_FATAL_FAILURE(ranks.step());
      }
    }
  }
}

/// Workers and an observer, interleaved between any two calls of a mailbox.
class Workers {
 public:
  explicit Workers(std::uint64_t seed) : live_(seed) {
    while (workers_.size() < kWorkers) workers_.emplace_back(scans_);
    for (int i = 0; i < 3; ++i) workers_[live_.pick(kWorkers)].pending.insert(live_.create());
    for (Worker& worker : workers_) worker.mailbox.publish({.floor = floor_of(worker.pending)});
  }

  void work() {
    Worker& worker = workers_[live_.pick(kWorkers)];
    const std::size_t action = live_.pick(3);
    if (!worker.unsent.empty()) {
      workers_[live_.pick(kWorkers)].mailbox.push(worker.unsent);
    } else if (action == 0) {
      Chunk* const chunks = worker.mailbox.take();
      for (const Chunk* chunk = chunks; chunk != nullptr; chunk = chunk->next) {
        for (const Event& event : chunk->events()) worker.pending.insert(event.key.time);
      }
      ChunkPool::return_to_pools(chunks);
    } else if (action == 1) {
      worker.mailbox.publish({.floor = floor_of(worker.pending)});
    } else if (!worker.pending.empty()) {
      worker.unsent.add({at(live_.process(take_least(worker.pending))), 0, 0, 0, 0, {}}, pool_);
    }
  }

  /// With `begin_each_late`, each mailbox gives its value as of when it is read.
  Time scan(bool begin_each_late) {
    const auto meanwhile = [&] {
      for (std::size_t steps = live_.pick(40); steps > 0; --steps) work();
    };
    scans_.begin_scan();
    Key gvt = kLastKey;
    for (Worker& worker : workers_) {
      meanwhile();
      if (begin_each_late) scans_.begin_scan();
      lower(gvt, worker.mailbox.scan(worker.sight).floor);
    }
    return gvt.time;
  }
  [[nodiscard]] Time least_live() const { return live_.least(); }

 private:
  static constexpr std::size_t kWorkers = 4;
  struct Worker {
    explicit Worker(const ScanCounter& scans) : mailbox(scans) {}

    Mailbox mailbox;
    Mailbox::Sight sight;
    std::multiset<Time> pending;
    Batch unsent;
  };

  LiveEvents live_;
  MemoryBudget budget_{UINT64_MAX};
  ChunkPool pool_{budget_};
  ScanCounter scans_;
  std::deque<Worker> workers_;
};

TEST(GvtWithinARank, NeverPassesALiveEventAndAdvances) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Workers workers{seed};
    Time gvt = 0;
    for (int scans = 0; scans < 300; ++scans) {
      gvt = workers.scan(false);
      ASSERT_LE(gvt, workers.least_live()) << "seed " << seed;
    }
    EXPECT_GT(gvt, 100);
  }
}

TEST(GvtWithinARank, SeesADelayOnceEvenIfItCameAfterTheScanHadPassed) {
  ScanCounter scans;
  Mailbox mailbox{scans};
  Mailbox::Sight sight;
  const auto next_scan = [&](Time published_meanwhile) {
    scans.begin_scan();
    mailbox.publish({.least_delay = published_meanwhile});
    return mailbox.scan(sight).least_delay;
  };
  EXPECT_EQ(next_scan(kNever), kNever);
  mailbox.publish({.least_delay = 2});
  EXPECT_EQ(next_scan(5), 2);
  EXPECT_EQ(next_scan(kNever), kNever);
  EXPECT_EQ(next_scan(kNever), kNever);
  EXPECT_EQ(next_scan(5), 5);
}

TEST(GvtWithinARank, AFloorThatRoseDuringAScanCallsForAnother) {
  ScanCounter scans;
  Mailbox mailbox{scans};
  Mailbox::Sight sight;
  mailbox.publish({.floor = {1, 0, 0, 0}});
  scans.begin_scan();
  mailbox.publish({.floor = {2, 0, 0, 0}});
  EXPECT_EQ(mailbox.scan(sight).floor.time, 1);
  EXPECT_TRUE(mailbox.has_changed(sight));
  scans.begin_scan();
  EXPECT_EQ(mailbox.scan(sight).floor.time, 2);
  EXPECT_FALSE(mailbox.has_changed(sight));
}

TEST(GvtWithinARank, OnePassWouldMissAMessage) {
  Workers workers{1};
  int too_high = 0;
  for (int scans = 0; scans < 3000; ++scans) {
    const Time gvt = workers.scan(true);
    too_high += gvt > workers.least_live() ? 1 : 0;
  }
  EXPECT_GT(too_high, 0);
}

}  // namespace
}  // namespace tw::engine
