// The collectives' tree, with a thread for each rank and queues for a network.
#include "comm/group.hpp"

#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

namespace tw::comm {
namespace {

struct Inbox {
  std::mutex mutex;
  std::condition_variable filled;
  std::map<int, std::deque<Bytes>> by_sender;
};

class Member final : public Group {
 public:
  Member(std::deque<Inbox>& inboxes, int rank) : inboxes_(inboxes), rank_(rank) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(inboxes_.size()); }
  [[nodiscard]] int messages() const { return messages_; }

 private:
  void send(int rank, std::span<const std::byte> bytes) override {
    ++messages_;
    Inbox& inbox = inboxes_.at(rank);
    const std::lock_guard lock{inbox.mutex};
    inbox.by_sender[rank_].emplace_back(bytes.begin(), bytes.end());
    inbox.filled.notify_one();
  }
  Bytes receive(int rank) override {
    ++messages_;
    Inbox& inbox = inboxes_.at(rank_);
    std::unique_lock lock{inbox.mutex};
    std::deque<Bytes>& queue = inbox.by_sender[rank];
    inbox.filled.wait(lock, [&] { return !queue.empty(); });
    Bytes bytes = std::move(queue.front());
    queue.pop_front();
    return bytes;
  }

  std::deque<Inbox>& inboxes_;
  int rank_;
  int messages_ = 0;
};

void on_every_rank(int size, const std::function<void(Member&)>& task) {
  std::deque<Inbox> inboxes(size);
  std::deque<std::jthread> threads;
  for (int rank = 0; rank < size; ++rank) {
    threads.emplace_back([&, rank] {
      Member member{inboxes, rank};
      task(member);
    });
  }
}

/// Of several lengths, some of them empty.
Bytes bytes_for(int rank) {
  Bytes bytes(rank % 5, static_cast<std::byte>(rank));
  return bytes;
}

TEST(Group, MergesInRankOrderAtEveryDepth) {
  for (const int size : {1, 2, 16, 17, 33, 256, 275}) {
    std::vector<Bytes> all(size);
    for (int rank = 0; rank < size; ++rank) all[rank] = bytes_for(rank);
    on_every_rank(size, [&](Member& member) {
      const Bytes& mine = all[member.rank()];
      EXPECT_TRUE(member.gather(mine) == (member.rank() == 0 ? all : std::vector<Bytes>{})) << size;
      EXPECT_TRUE(member.gather_everywhere(mine) == all) << size;
      EXPECT_EQ(member.sum(member.rank()), size * (size - 1) / 2);
    });
  }
}

TEST(Group, AnExchangeTakesEachRankWhatEveryOtherHasForIt) {
  for (const int size : {1, 2, 3, 8, 11}) {
    on_every_rank(size, [size](Member& member) {
      const auto mine = static_cast<std::byte>(member.rank());
      std::vector<int> heard(size);
      std::vector<Parcel> parcels;
      for (int other = 0; other < size; ++other) parcels.push_back({other, {mine, static_cast<std::byte>(other)}});
      for (const Bytes& bytes : member.exchange(parcels))
        heard.at(static_cast<int>(bytes.at(0))) += bytes.at(1) == mine ? 1 : 2;
      EXPECT_EQ(heard, std::vector<int>(size, 1));
    });
  }
}

TEST(Group, SumsTheLowerRanksOfEachBlock) {
  on_every_rank(40, [](Member& member) {
    for (const int block : {1, 16, 256}) {
      std::int64_t expected = 0;
      for (int lower = member.rank() / block * block; lower < member.rank(); ++lower) expected += lower + 1;
      EXPECT_EQ(member.sum_before(member.rank() + 1, block), expected);
    }
  });
}

TEST(Group, TheLowestRankThatHasBytesWins) {
  on_every_rank(40, [](Member& member) {
    for (const int first : {0, 1, 16, 19, 39, 40}) {
      const Bytes mine = member.rank() >= first ? Bytes{static_cast<std::byte>(member.rank())} : Bytes{};
      EXPECT_TRUE(member.first_nonempty(mine) == (first < 40 ? Bytes{static_cast<std::byte>(first)} : Bytes{}));
    }
  });
}

TEST(Group, MessagesOfTheBusiestRankGrowWithTheLogarithmOfTheSize) {
  for (const auto& [size, levels] : {std::pair{16, 1}, std::pair{256, 2}}) {
    on_every_rank(size, [most = 2 * levels * (Group::kRadix - 1)](Member& member) {
      member.sum(1);
      EXPECT_LE(member.messages(), most);
    });
  }
}

}  // namespace
}  // namespace tw::comm
