// What is particular to each tracker, and the choice between them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/hw_breakpoint.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include <cstring>
#include <map>
#include <numeric>
#include <tw/types.hpp>
#include <vector>

#include "engine/state/checkpoint.hpp"
#include "engine/state/group_heap.hpp"
#include "engine/state/method_chooser.hpp"
#include "engine/state/region.hpp"
#include "engine/state/shadow.hpp"
#include "engine/state/state_services.hpp"
#include "engine/state/trackers/page_tracker.hpp"
#include "engine/state/trackers/pebs_tracker.hpp"
#include "engine/state/tracking_threshold.hpp"
#include "preempt/arch/processor.hpp"
#include "tests/state/fixture.hpp"

namespace tw::engine::test {
namespace {

using Mode = CheckpointMode;

TEST(ChunkCompare, EveryVersionFindsEveryByte) {
  for (const preempt::arch::ComparePage compare : preempt::arch::page_comparers()) {
    std::vector<std::byte> left(kPageBytes + 1);
    const std::vector<std::byte> right(kPageBytes);
    for (std::size_t offset = 0; offset < kPageBytes; ++offset) {
      left[1 + offset] = std::byte{0x80};
      ASSERT_EQ(compare(&left[1], right.data()), std::uint64_t{1} << (offset / kChunkBytes));
      left[1 + offset] = std::byte{};
    }
  }
}

TEST(Incremental, HoldsOnlyTheChangedChunks) {
  const PretendHooks hooks{true};
  for (const Mode mode : {Mode::diff, Mode::pages, Mode::hooks}) {
    MemoryBudget budget{64 * kMiB};
    StateSpace space{settings_for(mode), 1, budget};
    Lp lp{space, 0, kMiB};
    ASSERT_GE(lp.memory->save(), kMiB);
    for (std::size_t offset = 5; offset < kMiB; offset += 3001) {
      lp.memory->enter();
      note_store(&lp.fixed[offset], 1);
      lp.fixed[offset] = std::byte{1};
      lp.memory->leave();
      ASSERT_EQ(lp.memory->save(), kChunkBytes);
    }
    EXPECT_LT(budget.used(), 2 * kMiB + 256 * kKiB);
  }
}

TEST(Hooks, AreRefusedWithoutInstrumentation) {
  MemoryBudget budget{kMiB};
  EXPECT_THAT([&] { StateSpace(settings_for(Mode::hooks), 1, budget); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("STORE_HOOKS")));
}

// `make` writes some pages, and accepts a watch only if it names exactly those.
TEST(Pages, TheFallbackIsExact) { EXPECT_NE(PageTracker::make(make_private_copy_watch()), nullptr); }

TEST(Pages, UserfaultfdIsExact) {
  auto watch = make_userfault_watch();
  if (!watch) GTEST_SKIP() << "no asynchronous userfaultfd: the kernel is before 6.7, or forbids it";
  EXPECT_NE(PageTracker::make(std::move(watch)), nullptr);
}

perf_event_attr breakpoint_on(const void* address) {
  perf_event_attr event{};
  event.type = PERF_TYPE_BREAKPOINT;
  event.bp_type = HW_BREAKPOINT_W;
  event.bp_addr = reinterpret_cast<std::uintptr_t>(address);
  event.bp_len = HW_BREAKPOINT_LEN_1;
  event.sample_period = 1;
  return event;
}

void store(std::byte& byte) { static_cast<volatile std::byte&>(byte) = byte ^ std::byte{1}; }

TEST(SampleRing, WrapsAroundAndCountsLostRecords) {
  std::byte target{};
  if (!can_sample(breakpoint_on(&target))) GTEST_SKIP() << "write breakpoints are refused";
  SampleRing ring{breakpoint_on(&target), 1};
  std::size_t stores = 0;
  std::size_t samples = 0;
  const auto burst = [&](std::size_t count) {
    ring.enable();
    for (std::size_t index = 0; index < count; ++index, ++stores) store(target);
    ring.disable();
    store(target);
    ring.drain(
        [&](std::uintptr_t address) { samples += address == reinterpret_cast<std::uintptr_t>(&target) ? 1 : 0; });
  };
  // The ring holds 256 samples. A record of loss is 24 bytes, so after it some samples straddle the end.
  for (const std::size_t count : {100, 100, 100, 100}) burst(count);
  EXPECT_EQ(samples, 400U);
  EXPECT_EQ(ring.lost(), 0U);
  for (const std::size_t count : {400, 100, 100, 100, 100}) burst(count);
  EXPECT_GT(ring.lost(), 100U);
  EXPECT_EQ(samples + ring.lost(), stores);
}

TEST(Pebs, CountsTheChunksThatNoSampleNamedAndLosesNone) {
  const perf_event_attr page_faults = page_fault_event();
  if (!can_sample(page_faults)) GTEST_SKIP() << "perf_event_open is refused";
  MemoryBudget budget{64 * kMiB};
  StateSpace space{settings_for(Mode::pebs), 1, budget, {.pebs_event = &page_faults}};
  Lp lp{space, 0, 16 * kPageBytes};
  ASSERT_TRUE(lp.memory->save());
  // The first store to each page now faults, and so is sampled.
  madvise(lp.fixed.data(), lp.fixed.size(), MADV_DONTNEED);
  lp.memory->enter();
  for (std::size_t page = 1; page <= 10; ++page) store(lp.fixed[page * kPageBytes + 700]);
  for (std::size_t page = 1; page <= 3; ++page) store(lp.fixed[page * kPageBytes + 2000]);
  lp.memory->leave();
  EXPECT_EQ(lp.memory->save(), 13 * kChunkBytes);
  EXPECT_EQ(space.pebs_missed_chunks(), 3U);
}

/// An LP in which the stores to one byte are sampled, as PEBS would sample some stores and drop the others.
class PebsOnOneByte : public testing::TestWithParam<std::size_t> {
 protected:
  static constexpr std::size_t kSampled = 2 * kPageBytes + 100;
  static constexpr std::size_t kBeside = kSampled + kChunkBytes;
  static constexpr std::size_t kElsewhere = 3 * kPageBytes;

  void SetUp() override {
    heap_.emplace(services_, kAnyNode, 0);
    state_ = {heap_->place(0, GetParam(), 16), GetParam()};
    const perf_event_attr event = breakpoint_on(&state_[kSampled]);
    if (!can_sample(event)) GTEST_SKIP() << "write breakpoints are refused";
    pebs_.emplace(&event, *services_.trackers.find(Mode::pages));
    shadow_.emplace(*heap_, state_, no_segments_, *pebs_);
    ASSERT_GE(save(), GetParam());
  }
  void TearDown() override {
    for (Checkpoint* checkpoint : checkpoints_) checkpoint->destroy(*heap_);
  }

  void run_event(std::initializer_list<std::size_t> offsets) {
    shadow_->enter();
    for (const std::size_t offset : offsets) store(state_[offset]);
    shadow_->leave();
  }
  std::size_t save() {
    std::size_t bytes = 0;
    checkpoints_.push_back(shadow_->save(bytes));
    return bytes;
  }

  MemoryBudget budget_{64 * kMiB};
  StateServices services_{Mode::pages, {}, 1, false, budget_};
  std::optional<GroupHeap> heap_;
  ByteRange state_;
  SegmentList no_segments_;
  std::optional<PebsTracker> pebs_;
  std::optional<Shadow> shadow_;
  std::vector<Checkpoint*> checkpoints_;
};

TEST_P(PebsOnOneByte, ASampledChunkIsSavedWithoutBeingCompared) {
  // Each byte is put back as it was, so a comparison would find nothing.
  run_event({kSampled, kSampled, kBeside, kBeside});
  EXPECT_EQ(save(), kChunkBytes);
  EXPECT_EQ(save(), 0U) << "a sample counts once";
  EXPECT_EQ(pebs_->missed_chunks(), 0U);
}

TEST_P(PebsOnOneByte, TheBackstopFindsWhatWasNotSampled) {
  run_event({kSampled, kBeside, kElsewhere});
  EXPECT_EQ(save(), 3 * kChunkBytes);
  EXPECT_EQ(pebs_->missed_chunks(), 2U);
}

TEST_P(PebsOnOneByte, ARollbackPutsBackBothKinds) {
  run_event({kSampled, kElsewhere});
  save();
  run_event({kSampled, kBeside});
  shadow_->restore();
  EXPECT_EQ(state_[kSampled], std::byte{1});
  EXPECT_EQ(state_[kBeside], std::byte{0});
  EXPECT_EQ(state_[kElsewhere], std::byte{1});
}

// Behind the samples, the smaller state is compared whole, and the larger only where the MMU has seen a write.
INSTANTIATE_TEST_SUITE_P(Bytes, PebsOnOneByte, testing::Values(16 * kKiB, kMiB));

TEST(Pebs, IsRefusedByNameWhereTheEventCannotBeOpened) {
  perf_event_attr nonsense{};
  nonsense.type = PERF_TYPE_SOFTWARE;
  nonsense.config = 1000;
  MemoryBudget budget{kMiB};
  EXPECT_THAT([&] { StateSpace(settings_for(Mode::pebs), 1, budget, {.pebs_event = &nonsense}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("PEBS")));
}

using Costs = std::map<Mode, double>;

/// How often each method was used.
std::map<Mode, int> drive(MethodChooser& chooser, const Costs& costs_ns, std::size_t bytes, int saves) {
  std::map<Mode, int> uses;
  for (int save = 0; save < saves; ++save) {
    const Mode method = chooser.method();
    ++uses[method];
    if (chooser.wants_cost()) chooser.record(costs_ns.at(method), bytes);
  }
  return uses;
}

const Costs kSparse{{Mode::pages, 4e3}, {Mode::diff, 36e3}, {Mode::full, 39e3}};
const Costs kScattered{{Mode::pages, 500e3}, {Mode::diff, 70e3}, {Mode::full, 39e3}};

TEST(TrackingThreshold, FallsUnderAutoOnceTheLpHasBeenSavedOften) {
  EXPECT_EQ(tracking_threshold_bytes(Mode::automatic, 0), 256 * kKiB);
  EXPECT_EQ(tracking_threshold_bytes(Mode::automatic, 31), 256 * kKiB);
  EXPECT_EQ(tracking_threshold_bytes(Mode::automatic, 32), 8 * kKiB);
  EXPECT_EQ(tracking_threshold_bytes(Mode::full, 1000), SIZE_MAX);
  for (const Mode mode : {Mode::diff, Mode::pages, Mode::hooks}) EXPECT_EQ(tracking_threshold_bytes(mode, 0), 0);
}

TEST(MethodChooser, NeverTriesACopyThatCannotWin) {
  MethodChooser chooser{false, true, kMiB};
  EXPECT_EQ(drive(chooser, kSparse, kMiB, 5000)[Mode::pages], 5000);
}

TEST(MethodChooser, FollowsAChangeInEitherDirection) {
  MethodChooser chooser{false, true, kMiB};
  drive(chooser, kSparse, kMiB, 100);
  EXPECT_GT(drive(chooser, kScattered, kMiB, 100)[Mode::full], 55);
  EXPECT_GT(drive(chooser, kScattered, kMiB, 50000)[Mode::full], 49500);
  EXPECT_GT(drive(chooser, kSparse, kMiB, 50000)[Mode::pages], 40000);
}

TEST(MethodChooser, UsesOnlyWhatThereIs) {
  const Costs costs{{Mode::hooks, 5e3}, {Mode::diff, 270}, {Mode::full, 410}};
  MethodChooser chooser{true, true, 16 * kKiB};
  EXPECT_GT(drive(chooser, costs, 16 * kKiB, 10000)[Mode::diff], 9900);
}

}  // namespace
}  // namespace tw::engine::test
