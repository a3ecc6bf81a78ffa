#include "engine/state/page_pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/state/address_map.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kGranuleBytes = AddressMap::kGranuleBytes;
constexpr std::size_t kMaxStepBytes = std::size_t{64} << 20;
constexpr std::size_t kMaxWarmBytes = std::size_t{256} << 20;

}  // namespace

PagePool::PagePool(MemoryBudget& budget, std::function<void(ByteRange)> on_map)
    : budget_(budget),
      on_map_(std::move(on_map)),
      warm_limit_bytes_(std::min<std::size_t>(budget.limit() / 8, kMaxWarmBytes)) {}

PagePool::~PagePool() { trim(); }

std::byte* PagePool::take(std::size_t bytes, int node, Charge charge) {
  {
    const std::lock_guard lock{mutex_};
    if (std::byte* warm = warm_by_node_[node].take(bytes)) return warm;
  }
  if (!try_charge(bytes)) {
    if (charge == Charge::refusable) return nullptr;
    budget_.charge(bytes);
  }
  std::byte* run = take_cold(bytes);
  if (run == nullptr) {
    // Address space is limited, so the unused runs are unmapped.
    trim();
    run = take_cold(bytes);
  }
  if (run == nullptr) {
    budget_.release(bytes);
  } else if (node != kAnyNode) {
    populate_on_node({run, bytes}, node);
  }
  return run;
}

std::byte* PagePool::take_huge_page() {
  std::byte* run = take(2 * kHugePageBytes, kAnyNode, Charge::refusable);
  if (run == nullptr) return nullptr;
  std::byte* page = align_up(run, kHugePageBytes);
  if (page != run) discard({run, page});
  discard({page + kHugePageBytes, run + 2 * kHugePageBytes});
  madvise(page, kHugePageBytes, MADV_HUGEPAGE);
  return page;
}

std::byte* PagePool::take_cold(std::size_t bytes) {
  const std::lock_guard lock{mutex_};
  std::byte* const run = cold_.take(bytes);
  return run == nullptr && reserve(bytes) ? cold_.take(bytes) : run;
}

void PagePool::give(ByteRange run, int node) {
  {
    const std::lock_guard lock{mutex_};
    FreeRuns& warm = warm_by_node_[node];
    if (run.size() <= kMaxStepBytes && warm.bytes() + run.size() <= warm_limit_bytes_ / warm_by_node_.size()) {
      warm.add(run);
      return;
    }
  }
  discard(run);
}

void PagePool::discard(ByteRange run) {
  budget_.release(run.size());
  // The system would round the length up to its own page, and so wipe the start of the next run.
  const ByteRange whole = whole_pages_within(run, system_page_bytes());
  madvise(whole.data(), whole.size(), MADV_DONTNEED);
  const std::lock_guard lock{mutex_};
  if (cold_.add(run).size() > 2 * kMaxStepBytes) unmap_cold(2 * kMaxStepBytes);
}

bool PagePool::try_charge(std::size_t bytes) {
  while (!budget_.try_charge(bytes)) {
    if (!cool_one()) return budget_.try_charge(bytes);
  }
  return true;
}

void PagePool::trim() {
  while (cool_one()) {
  }
  const std::lock_guard lock{mutex_};
  unmap_cold(kGranuleBytes);
}

bool PagePool::cool_one() {
  ByteRange run;
  std::unique_lock lock{mutex_};
  cooled_.wait(lock, [&] {
    for (auto warm = warm_by_node_.begin(); run.empty() && warm != warm_by_node_.end(); ++warm)
      run = warm->second.take_whole(1);
    return !run.empty() || cooling_ == 0;
  });
  if (run.empty()) return false;
  ++cooling_;
  lock.unlock();
  discard(run);
  lock.lock();
  --cooling_;
  cooled_.notify_all();
  return true;
}

void PagePool::unmap_cold(std::size_t least_bytes) {
  std::vector<ByteRange> kept;
  for (ByteRange run = cold_.take_whole(least_bytes); !run.empty(); run = cold_.take_whole(least_bytes)) {
    std::byte* end = run.data() + run.size();
    std::byte* first = align_up(run.data(), kGranuleBytes);
    std::byte* last = align_down(end, kGranuleBytes);
    if (first < last && state_addresses.unmap(first, last - first)) {
      reserved_bytes_ -= last - first;
      kept.emplace_back(run.data(), first);
      kept.emplace_back(last, end);
    } else {
      kept.push_back(run);
    }
  }
  for (const ByteRange run : kept) {
    if (!run.empty()) cold_.add(run);
  }
}

bool PagePool::reserve(std::size_t bytes) {
  const std::size_t least = round_up(bytes, kGranuleBytes);
  std::size_t step = std::max(least, std::min(round_up(reserved_bytes_ / 4, kGranuleBytes), kMaxStepBytes));
  std::byte* start = state_addresses.map(step);
  while (start == nullptr && step > least) {
    step = std::max(least, round_up(step / 2, kGranuleBytes));
    start = state_addresses.map(step);
  }
  if (start == nullptr) return false;
  on_map_({start, step});
  reserved_bytes_ += step;
  cold_.add({start, step});
  return true;
}

}  // namespace tw::engine
