// Random allocations, writes, checkpoints, abandons and restores against a plain copy, for every tracker.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <random>
#include <vector>

#include "tests/state/fixture.hpp"

namespace tw::engine::test {
namespace {

constexpr std::size_t kHeaderBytes = 32;

/// One LP, and plain copies of what it should hold now and at each checkpoint.
class Subject {
 public:
  Subject(StateSpace& space, std::uint32_t group, std::size_t fixed_bytes, std::mt19937_64& random)
      : lp_(space, group, fixed_bytes), random_(random) {
    state_.push_back({lp_.fixed.data(), std::vector<std::byte>(fixed_bytes)});
  }

  void step() {
    const std::size_t choice = below(1000);
    if (choice < 450) return run_event();
    if (choice < 730) return save();
    if (history_.empty()) return;
    if (choice < 790) return roll_back();
    if (choice < 820) return abandon();
    if (choice < 840) return drop_newest();
    if (choice < 996) return drop_oldest();
    history_.clear();
    if (choice < 999) return lp_.memory->drop_all();
    lp_.memory->clear();
    state_.resize(1);
  }

  [[nodiscard]] bool matches() const {
    return std::ranges::all_of(state_, [](const Block& block) {
      return std::memcmp(block.address, block.copy.data(), block.copy.size()) == 0;
    });
  }

 private:
  struct Block {
    std::byte* address;
    std::vector<std::byte> copy;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }

  void run_event() {
    // Phases of growth and of shrinking, and of few and many writes.
    if (below(60) == 0) target_blocks_ = 1 + below(60);
    if (below(200) == 0) write_limit_ = std::size_t{8} << below(16);
    const bool watched = !history_.empty();
    if (watched) lp_.memory->enter();
    for (std::size_t count = below(8); count > 0; --count) {
      if (below(2) == 0) {
        write(state_[below(state_.size())]);
      } else if (below(2 * target_blocks_) >= state_.size() - 1) {
        allocate();
      } else {
        std::swap(state_[1 + below(state_.size() - 1)], state_.back());
        lp_.memory->free(state_.back().address);
        state_.pop_back();
      }
    }
    if (watched) lp_.memory->leave();
    // As the engine does: with no hook, and outside the bracket.
    const std::size_t offset = below(kHeaderBytes);
    lp_.fixed[offset] = state_[0].copy[offset] = static_cast<std::byte>(random_());
  }

  void allocate() {
    const std::size_t bytes = 1 + below(below(25) == 0 ? 150 * kKiB : std::size_t{16} << below(9));
    const std::size_t alignment = below(10) == 0 ? std::size_t{32} << below(8) : 16;
    auto* address = static_cast<std::byte*>(lp_.memory->allocate_aligned(bytes, alignment));
    ASSERT_NE(address, nullptr);
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(address) % alignment, 0U);
    ASSERT_GE(lp_.memory->usable_bytes(address), bytes);
    state_.push_back({address, std::vector<std::byte>(bytes)});
    fill(state_.back(), 0, bytes);
  }

  void write(Block& block) {
    const std::size_t offset = below(block.copy.size());
    const std::size_t bytes = 1 + below(std::min(block.copy.size() - offset, write_limit_));
    if (below(20) != 0) return fill(block, offset, bytes);
    note_store(block.address + offset, bytes);
    static const int zeros = open("/dev/zero", O_RDONLY);
    ASSERT_EQ(read(zeros, block.address + offset, bytes), static_cast<ssize_t>(bytes));
    std::memset(&block.copy[offset], 0, bytes);
  }

  void fill(Block& block, std::size_t offset, std::size_t bytes) {
    // Few values, so that a write often puts back what an earlier checkpoint holds.
    const int value = static_cast<int>(below(4));
    note_store(block.address + offset, bytes);
    std::memset(block.address + offset, value, bytes);
    std::memset(&block.copy[offset], value, bytes);
  }

  void save() {
    ASSERT_TRUE(lp_.memory->save());
    history_.push_back(state_);
    if (history_.size() > 12) drop_oldest();
  }

  void drop_newest() {
    lp_.memory->drop_newest();
    history_.pop_back();
  }

  void drop_oldest() {
    lp_.memory->drop_oldest();
    history_.pop_front();
  }

  void roll_back() {
    for (std::size_t count = below(history_.size()); count > 0; --count) drop_newest();
    lp_.memory->restore_newest();
    state_ = history_.back();
  }

  /// Leaves the allocator's own words half written.
  void abandon() {
    run_event();
    lp_.memory->enter();
    for (std::size_t index = 1; index < state_.size(); index += 3) {
      note_store(state_[index].address - 8, 8);
      std::memset(state_[index].address - 8, 0xee, 8);
    }
    lp_.memory->leave();
    roll_back();
  }

  Lp lp_;
  std::mt19937_64& random_;
  std::vector<Block> state_;
  std::deque<std::vector<Block>> history_;
  std::size_t target_blocks_ = 10;
  std::size_t write_limit_ = 64;
};

struct Variant {
  const char* name;
  CheckpointMode mode;
  bool hooks = false;
  bool userfaultfd = true;
};

class Checkpoints : public testing::TestWithParam<Variant> {};

TEST_P(Checkpoints, MatchAPlainCopy) {
  const Variant variant = GetParam();
  const perf_event_attr page_faults = page_fault_event();
  if (variant.mode == CheckpointMode::pebs && !can_sample(page_faults)) GTEST_SKIP() << "perf_event_open is refused";
  const PretendHooks hooks{variant.hooks};
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    MemoryBudget budget{1024 * kMiB};
    {
      StateSpace space{settings_for(variant.mode), 2, budget, {variant.userfaultfd, &page_faults}};
      std::mt19937_64 random{seed};
      // The small ones share pages.
      std::deque<Subject> subjects;
      for (const std::size_t bytes : {32, 48, 5000, 70000}) subjects.emplace_back(space, bytes % 3 % 2, bytes, random);
      for (int step = 0; step < 10000; ++step) {
        Subject& subject = subjects[random() % subjects.size()];
        subject.step();
        if (random() % 500 == 0) space.trim();
        ASSERT_TRUE(subject.matches()) << "seed " << seed << ", step " << step;
      }
    }
    EXPECT_EQ(budget.used(), 0U);
  }
}

INSTANTIATE_TEST_SUITE_P(Trackers, Checkpoints,
                         testing::Values(Variant{"full", CheckpointMode::full}, Variant{"diff", CheckpointMode::diff},
                                         Variant{"pages", CheckpointMode::pages},
                                         Variant{"pages_fallback", CheckpointMode::pages, false, false},
                                         Variant{"hooks", CheckpointMode::hooks, true},
                                         Variant{"pebs_on_page_faults", CheckpointMode::pebs},
                                         Variant{"pebs_before_the_fallback", CheckpointMode::pebs, false, false},
                                         Variant{"automatic", CheckpointMode::automatic},
                                         Variant{"automatic_with_all", CheckpointMode::automatic, true, false}),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace tw::engine::test
