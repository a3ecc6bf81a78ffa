#include "engine/state/trackers/page_tracker.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>

namespace tw::engine {
namespace {

/// A fault, or protecting pages again, costs about as much as comparing this many pages.
constexpr std::size_t kComparisonsPerFault = 16;
constexpr std::size_t kProbePages = 8;

ByteRange pages_of(const Region& region) { return {region.live().data(), round_up(region.live().size(), kPageBytes)}; }

/// Writes every other page. Returns the time of a fault, provided that the watch reports exactly those pages, and
/// reports none when asked again.
std::optional<double> probe(PageWatch& watch, ByteRange pages) {
  std::ranges::fill(pages, std::byte{1});
  watch.admit(pages);
  if (!watch.start(pages)) return std::nullopt;
  std::chrono::duration<double, std::nano> quickest = std::chrono::seconds{1};
  std::array<std::uint64_t, kProbePages> expected{};
  for (std::size_t page = 0; page < kProbePages; page += 2) {
    const auto start = std::chrono::steady_clock::now();
    *static_cast<volatile std::byte*>(&pages[page * kPageBytes]) = std::byte{2};
    quickest = std::min<decltype(quickest)>(quickest, std::chrono::steady_clock::now() - start);
    expected[page] = ~std::uint64_t{0};
  }
  std::array<std::uint64_t, kProbePages> found{};
  const bool exact = watch.find_written(pages, found, true) == kProbePages / 2 && found == expected &&
                     watch.find_written(pages, found, false) == 0;
  watch.stop(pages);
  return exact ? std::optional{quickest.count()} : std::nullopt;
}

}  // namespace

std::unique_ptr<PageTracker> PageTracker::make(std::unique_ptr<PageWatch> watch) {
  // LPs would share a larger page, and protecting it for one would hide the writes of another.
  if (!watch || system_page_bytes() != kPageBytes) return nullptr;
  constexpr std::size_t kBytes = kProbePages * kPageBytes;
  void* scratch = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (scratch == MAP_FAILED) return nullptr;
  const std::optional<double> fault_ns = probe(*watch, {static_cast<std::byte*>(scratch), kBytes});
  munmap(scratch, kBytes);
  return fault_ns ? std::make_unique<PageTracker>(std::move(watch), *fault_ns) : nullptr;
}

void PageTracker::watch(Region& region) {
  region.pages = {.watched = region.owns_pages() && watch_->start(pages_of(region))};
}

void PageTracker::unwatch(Region& region) {
  if (region.pages.watched) watch_->stop(pages_of(region));
  region.pages.watched = false;
}

double PageTracker::collect(Region& region) {
  Region::PageHistory& history = region.pages;
  // A written page is left open, and compared at each checkpoint, until that has cost as much as protecting the
  // pages and faulting on the busy ones again.
  const bool protect = history.compared >= kComparisonsPerFault * (2 + 2 * region.changed_pages()) &&
                       history.open > region.changed_pages() + region.changed_pages() / 2;
  const std::optional<std::size_t> written =
      history.watched ? watch_->find_written(pages_of(region), region.dirty(), protect) : std::nullopt;
  if (!written) {
    region.mark_all();
    return 0;
  }
  // The last page may hold fewer chunks than its word has bits.
  const std::size_t tail_chunks = (region.live().size() - 1) % kPageBytes / kChunkBytes + 1;
  region.dirty().back() &= ~std::uint64_t{0} >> (64 - tail_chunks);

  const std::size_t faults = *written - std::min(*written, history.open);
  history.open = protect ? 0 : *written;
  history.compared = protect ? 0 : history.compared + *written;
  return fault_ns_ * static_cast<double>(faults);
}

}  // namespace tw::engine
