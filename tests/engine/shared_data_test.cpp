// The parts that find changed shared data. tests/programs/test_shared_data.py tries them on whole runs.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <memory>

#include "engine/shared/memory_image.hpp"
#include "engine/shared/model_variables.hpp"
#include "engine/shared/reference_counts.hpp"
#include "engine/state/address_map.hpp"

// Outside namespace tw, whose variables are the engine's.
int a_global_of_the_model = 0;

namespace tw::engine {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(ModelHeapTest, KnowsEachBlockThatIsAllocatedWhileItRecords) {
  for (const std::size_t bytes : {8, 24, 512, 4104, 40 << 20}) {
    auto block = std::make_unique_for_overwrite<char[]>(bytes);
    const Address first = address_of(block.get());
    EXPECT_EQ(model_heap.block_at(first + bytes - 1), (AddressRange{first, first + bytes}));
    block.reset();
    EXPECT_FALSE(model_heap.contains(first) || model_heap.contains(first + bytes - 1));
    const ModelHeap::Recording recording{false};
    block = std::make_unique_for_overwrite<char[]>(bytes);
    EXPECT_FALSE(model_heap.contains(address_of(block.get())));
  }
}

/// The parameter is how many pages may be copied.
class Image : public testing::TestWithParam<std::size_t> {
 protected:
  Image() { image.add(range(16, 3 * kPageBytes)); }

  void capture() {
    image.capture(GetParam(), [](Address /*page*/) { return true; });
  }
  [[nodiscard]] AddressRange range(std::size_t first, std::size_t end) const {
    return {address_of(&bytes) + first, address_of(&bytes) + end};
  }
  /// How a change to one byte is reported.
  [[nodiscard]] AddressRange change_at(std::size_t offset) const {
    const std::size_t page = offset / kPageBytes * kPageBytes;
    return GetParam() != 0 ? range(offset, offset + 1) : range(page, page + kPageBytes);
  }
  [[nodiscard]] std::vector<AddressRange> changes() const {
    std::vector<AddressRange> all;
    image.for_each_change([&](AddressRange change) { all.push_back(change); });
    return all;
  }

  alignas(kPageBytes) std::array<char, 3 * kPageBytes> bytes{};
  MemoryImage image{MemoryImage::Place::globals};
};
INSTANTIATE_TEST_SUITE_P(HashedOrCopied, Image, testing::Values(0, 3));

TEST_P(Image, FindsOnlyLastingChangesToItsOwnBytes) {
  capture();
  bytes[15] = bytes[16] = bytes[9000] = 1;
  EXPECT_THAT(changes(), ElementsAre(change_at(16), change_at(9000)));
  bytes[16] = bytes[9000] = 0;
  EXPECT_THAT(changes(), IsEmpty());
}

TEST_P(Image, ExcludesToTheByteBeforeAndAfterCapture) {
  bytes[101] = bytes[5001] = 7;
  image.exclude(range(101, 122));
  capture();
  image.exclude(range(5001, 5002));
  bytes[101] = bytes[110] = bytes[121] = bytes[5001] = 1;
  EXPECT_THAT(changes(), IsEmpty());
  bytes[122] = bytes[5000] = 1;
  image.exclude(range(200, 208));
  EXPECT_THAT(changes(), ElementsAre(change_at(122), change_at(5000)));
}

TEST_P(Image, AcceptsWritesWithoutForgettingEarlierOnes) {
  capture();
  bytes[100] = 1;
  image.begin_accepting_writes();
  bytes[101] = bytes[5000] = 1;
  EXPECT_THAT(changes(), ElementsAre(change_at(100)));
  image.end_accepting_writes();
  EXPECT_THAT(changes(), ElementsAre(change_at(100)));
  bytes[5000] = 0;
  EXPECT_THAT(changes(), ElementsAre(change_at(100), change_at(5000)));
}

TEST(HeapImage, DoesNotReadABlockThatHasBeenFreed) {
  // So large a block is unmapped when it is freed.
  auto block = std::make_unique<char[]>(40 << 20);
  MemoryImage image{MemoryImage::Place::heap};
  image.add(model_heap.block_at(address_of(block.get())));
  image.capture(1);
  block.reset();
  image.for_each_change([](AddressRange /*change*/) { FAIL(); });
}

TEST(Variables, AreTheModelsAndNotTheLibraries) {
  const ModelVariables variables;
  ASSERT_TRUE(variables.contains(address_of(&a_global_of_the_model)));
  EXPECT_EQ(variables.find(address_of(&a_global_of_the_model) + 3)->name, "`a_global_of_the_model`");
  for (const Address other : {address_of(&stdout), address_of(&state_addresses)}) {
    EXPECT_FALSE(variables.contains(other));
  }
}

TEST(Variables, AreNamedAsInTheSource) {
  EXPECT_EQ(readable_variable_name("count.0"), "`count`");
  EXPECT_EQ(readable_variable_name("_ZN12_GLOBAL__N_14Node5namesB5cxx11E"), "`Node::names`");
  EXPECT_EQ(readable_variable_name("_ZZN4Node2onERN2tw7ContextEE5cache"), "`cache` (a static in Node::on)");
  EXPECT_FALSE(is_library_symbol("_ZZN4Node2onERN2tw7ContextEE5cache"));
  EXPECT_TRUE(is_library_symbol("_ZGVZNKSt8__detail11_AnyMatcherIcE8_M_applyEcE5__nul"));
}

TEST(Counts, ArePinnedUnlessExpiredAndThenPutBack) {
  const auto kept = std::make_shared<int>(1);
  const std::weak_ptr<int> expired = std::make_shared<int>(2);
  {
    // As in a run. Otherwise it would search its own table of types, whose entries can look like control blocks.
    const ModelHeap::Recording recording{false};
    ReferenceCounts counts;
    counts.find_all(model_heap);
    counts.pin();
    EXPECT_GT(kept.use_count(), 1000);
    EXPECT_TRUE(expired.expired());
  }
  EXPECT_EQ(kept.use_count(), 1);
}

}  // namespace
}  // namespace tw::engine
