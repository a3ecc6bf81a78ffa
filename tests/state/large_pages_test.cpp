// A system with pages of 64 KiB is pretended, by wrapping the two calls that tell.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <vector>

#include "engine/state/page_pool.hpp"
#include "engine/state/trackers/page_tracker.hpp"

namespace {
constexpr std::size_t kLargePageBytes = std::size_t{64} << 10;
bool has_large_pages = false;
}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
extern "C" {
int __real_getpagesize();
int __real_madvise(void* start, std::size_t bytes, int advice);

int __wrap_getpagesize() { return has_large_pages ? kLargePageBytes : __real_getpagesize(); }

int __wrap_madvise(void* start, std::size_t bytes, int advice) {
  if (!has_large_pages) return __real_madvise(start, bytes, advice);
  if (reinterpret_cast<std::uintptr_t>(start) % kLargePageBytes != 0) return -1;
  return __real_madvise(start, tw::engine::round_up(bytes, kLargePageBytes), advice);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace tw::engine {
namespace {

class LargePages : public testing::Test {
 public:
  LargePages() { has_large_pages = true; }
  ~LargePages() override { has_large_pages = false; }
};

TEST_F(LargePages, DiscardingARunLeavesItsNeighboursAlone) {
  MemoryBudget budget{std::uint64_t{1} << 30};
  PagePool pool{budget, [](ByteRange /*mapping*/) {}};
  std::vector<ByteRange> runs;
  for (std::size_t pages = 1; pages <= 40; ++pages) {
    runs.emplace_back(pool.take(pages * kPageBytes, kAnyNode, Charge::forced), pages * kPageBytes);
    std::ranges::fill(runs.back(), std::byte{1});
  }
  for (const std::size_t first : {0, 1}) {
    for (std::size_t i = first; i < runs.size(); i += 2) {
      EXPECT_EQ(std::ranges::count(runs[i], std::byte{1}), std::ssize(runs[i])) << i;
      pool.discard(runs[i]);
    }
  }
}

TEST_F(LargePages, AreNotTracked) { EXPECT_EQ(PageTracker::make(make_private_copy_watch()), nullptr); }

}  // namespace
}  // namespace tw::engine
