// The event queue, the pending set and the output merger, against standard containers on seeded random input.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <map>
#include <random>
#include <set>

#include "engine/output/output_merger.hpp"
#include "engine/queue/pending_set.hpp"

namespace tw::engine {
namespace {

using Generator = std::mt19937_64;

double unit(Generator& random) { return static_cast<double>(random() >> 11) * 0x1p-53; }

Event event_at(const Key& key, LpId destination = 0, std::uint32_t incarnation = 0) {
  return {key, destination, incarnation, 0, 0, {}};
}

struct Shape {
  const char* name;
  std::function<Time(Generator&, Time now)> next_time;
};

std::vector<Shape> shapes() {
  return {
      {"exponential", [](Generator& r, Time now) { return now - std::log1p(-unit(r)); }},
      {"all equal", [](Generator&, Time) { return 7.0; }},
      {"whole numbers", [](Generator& r, Time now) { return now + static_cast<double>(r() % 3); }},
      {"twenty orders", [](Generator& r, Time now) { return now + std::pow(10.0, 20 * unit(r) - 10); }},
      {"every order", [](Generator& r, Time) { return std::pow(10.0, 628 * unit(r) - 320); }},
      {"outliers", [](Generator& r, Time now) { return now + (r() % 1000 == 0 ? 1e200 : unit(r)); }},
      {"stragglers", [](Generator& r, Time now) { return std::max(0.0, now + 2 * unit(r) - 1); }},
      {"ever earlier", [](Generator& r, Time now) { return (now == 0 ? 1e6 : now) * (1 - 1e-3 * unit(r)); }},
      {"next doubles", [](Generator& r, Time now) { return now + 0x1p-1074 * static_cast<double>(r() % 4); }},
  };
}

void compare_with_multiset(const Shape& shape, std::uint64_t seed) {
  Generator random{seed};
  MemoryBudget budget{UINT64_MAX};
  ChunkPool pool{budget};
  {
    EventQueue queue{pool, 0};
    std::multiset<Key> reference;
    Time now = 0;
    // The population swells and collapses, so that tiers are built for one size and used at another.
    for (const std::size_t population : {5, 60, 12'000, 300, 0, 2000, 0}) {
      for (int steady = 0; steady < 3000 || (population == 0 && !reference.empty());) {
        const bool push = reference.size() < population ? random() % 8 != 0 : random() % 8 == 0;
        steady += reference.size() == population ? 1 : 0;
        if (push) {
          const Key key{shape.next_time(random, now), static_cast<std::uint32_t>(random() % 3),
                        static_cast<LpId>(random() % 50), random() % 4096};
          queue.push(event_at(key, key.sender + 1));
          reference.insert(key);
        } else if (reference.empty()) {
          ASSERT_EQ(queue.top().key, kLastKey);
        } else {
          const Event& top = queue.top();
          ASSERT_EQ(top.key, *reference.begin());
          ASSERT_EQ(top.destination, top.key.sender + 1);
          now = top.key.time;
          queue.pop(top);
          reference.erase(reference.begin());
        }
        ASSERT_EQ(queue.size(), reference.size());
      }
    }
  }
  pool.trim();
  EXPECT_EQ(budget.used(), 0) << "chunks were lost";
}

TEST(EventQueue, PopsWhatAMultisetWould) {
  for (const Shape& shape : shapes()) {
    for (std::uint64_t seed = 1; seed <= 3; ++seed) {
      SCOPED_TRACE(testing::Message() << shape.name << ", seed " << seed);
      compare_with_multiset(shape, seed);
    }
  }
}

class PendingSetTest : public testing::Test {
 protected:
  static Event timer(Time time, std::uint64_t serial, std::uint32_t incarnation = 0) {
    return event_at({time, 0, 0, Key::pack(serial, Kind::event)}, 0, incarnation);
  }
  static Event revoking(Event event, Kind kind, Time made_at = 0) {
    event.key = event.key.as(kind);
    stamp_cancellation(event, made_at);
    return event;
  }

  MemoryBudget budget_{UINT64_MAX};
  ChunkPool pool_{budget_};
  Account account_{budget_};
  PendingSet pending_{pool_, account_, 0};
};

TEST_F(PendingSetTest, AnAntiMessageTakesOnlyItsOwnTwin) {
  pending_.push(timer(1, 0, 1));
  pending_.push(timer(1, 0, 0));
  pending_.push(revoking(timer(1, 0, 0), Kind::anti_message));
  EXPECT_TRUE(pending_.annihilate().empty());
  ASSERT_EQ(pending_.size(), 1);
  EXPECT_EQ(pending_.top().incarnation, 1);
}

TEST_F(PendingSetTest, AnAntiMessageMayComeFirst) {
  pending_.push(revoking(timer(1, 0), Kind::anti_message));
  const std::vector<Event> unmatched = pending_.annihilate();
  ASSERT_EQ(unmatched.size(), 1);
  pending_.await_twin(unmatched[0]);

  pending_.push(timer(1, 0, 1));
  EXPECT_FALSE(pending_.annihilate_awaited());
  pending_.pop(pending_.top());
  pending_.push(timer(1, 0));
  EXPECT_TRUE(pending_.annihilate_awaited());
  EXPECT_EQ(pending_.size(), 0);
  EXPECT_FALSE(pending_.awaits_twins());
}

TEST_F(PendingSetTest, PurgingKeepsExactlyWhatMayStillBeNeeded) {
  constexpr Time kCommitted = 0.5;
  Generator random{1};
  std::multiset<Key> needed;
  for (std::uint64_t serial = 0; serial < 20'000; ++serial) {
    const Event event = timer(static_cast<Time>(1 + random() % 100), serial);
    pending_.push(event);
    if (random() % 3 == 0) {
      pending_.push(revoking(event, Kind::anti_message));
      continue;
    }
    bool gone = false;
    for (std::uint64_t cancellations = random() % 3; cancellations > 0; --cancellations) {
      const Time made_at = unit(random);
      pending_.push(revoking(event, Kind::cancellation, made_at));
      if (random() % 4 == 0) {
        pending_.push(revoking(event, Kind::anti_cancellation, made_at));
      } else if (made_at < kCommitted) {
        gone = true;
      } else {
        needed.insert(event.key.as(Kind::cancellation));
      }
    }
    if (!gone) needed.insert(event.key);
  }
  ASSERT_TRUE(pending_.needs_purge());
  pending_.purge(kCommitted);
  EXPECT_FALSE(pending_.needs_purge());
  std::multiset<Key> kept;
  pending_.drain([&](const Event& event) { kept.insert(event.key); });
  EXPECT_TRUE(kept == needed);
}

TEST(OutputMerger, WritesInKeyOrderAndOnlyBelowTheWatermark) {
  Generator random{1};
  OutputMerger merger;
  std::map<std::pair<Key, std::uint32_t>, std::string> reference;
  std::string written;
  std::string expected;
  for (int round = 0; round < 200; ++round) {
    for (int batches = 0; batches < 3; ++batches) {
      OutputBatch batch;
      for (std::uint64_t left = random() % 20; left > 0; --left) {
        const std::string text = std::to_string(random() % 1000) + ",";
        const OutputRecord record{{round + static_cast<Time>(random() % 5), 0, static_cast<LpId>(random() % 9), 0},
                                  static_cast<std::uint32_t>(random() % 4),
                                  0,
                                  text.size()};
        if (!reference.emplace(std::pair{record.key, record.piece}, text).second) continue;
        batch.append(std::as_bytes(std::span{&record, 1}), record.key);
        batch.append(std::as_bytes(std::span{text}), record.key);
      }
      merger.add(batch.records);
    }
    const Key watermark{round + 1.0, 0, 0, 0};
    merger.release(watermark, [&](const OutputRecord&, std::string_view text) { written += text; });
    for (; !reference.empty() && reference.begin()->first.first < watermark; reference.erase(reference.begin())) {
      expected += reference.begin()->second;
    }
    ASSERT_EQ(written, expected);
  }
}

TEST(Digest, NeverChanges) {
  EXPECT_EQ(digest_of({0, 1, 0, Key::pack(0, Kind::event)}, 0), 0x631a2378b3473d7bU);
  EXPECT_EQ(digest_of({150.5, 0, 7, Key::pack(2, Kind::event)}, 3), 0xc089064d921bf95fU);
  EXPECT_EQ(digest_of({1e300, UINT32_MAX, UINT32_MAX, Key::pack(1ULL << 60, Kind::event)}, UINT32_MAX),
            0x4cfe79ab8a6227c9U);
}

}  // namespace
}  // namespace tw::engine
