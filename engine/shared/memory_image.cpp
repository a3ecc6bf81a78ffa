#include "engine/shared/memory_image.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <future>
#include <thread>

namespace tw::engine {
namespace {

/// Each tracked run of pages may split a mapping, and a process has only so many. A short run is quick to compare.
constexpr std::size_t kLeastTrackedPages = 8;
constexpr std::size_t kMostTrackedRuns = 2000;

/// One thread cannot use all of the memory's bandwidth, and a few can.
constexpr std::size_t kMostThreads = 4;
constexpr std::size_t kLeastPagesForAThread = 8192;
constexpr std::size_t kPopulatedPages = 512;

/// Calls `work(number, slice)` for consecutive slices of `pages`, at once where they are long.
template <class Page, class Work>
void in_slices(std::span<Page> pages, Work work) {
  std::size_t slices = std::clamp<std::size_t>(pages.size() / kLeastPagesForAThread, 1, kMostThreads);
  if (slices > 1) slices = std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, slices);
  const std::size_t length = pages.size() / slices;
  std::vector<std::future<void>> others;
  for (std::size_t i = 0; i + 1 < slices; ++i) others.push_back(std::async(work, i, pages.subspan(i * length, length)));
  work(slices - 1, pages.subspan((slices - 1) * length));
  for (std::future<void>& other : others) other.get();
}

/// Reading memory that was never touched takes a fault for each page, unless one call has mapped them all.
void populate_if_untouched(Address first, std::size_t pages) {
  // MADV_POPULATE_READ, which older headers lack. An older kernel refuses it, and the faults are taken.
  constexpr int kPopulateRead = 22;
  unsigned char resident = 1;
  mincore(reinterpret_cast<void*>(first + (pages - 1) * kPageBytes), kPageBytes, &resident);
  if ((resident & 1) == 0) madvise(reinterpret_cast<void*>(first), pages * kPageBytes, kPopulateRead);
}

void sort_unique(std::vector<std::size_t>& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

Address page_of(Address address) { return address & ~(kPageBytes - 1); }
Address word_of(Address address) { return address & ~(kWordBytes - 1); }
bool is_whole(const PageMask& mask) {
  return std::ranges::all_of(mask, [](std::uint64_t bits) { return bits == UINT64_MAX; });
}
ByteRange bytes_of(AddressRange range) { return {reinterpret_cast<std::byte*>(range.first), range.size()}; }
std::uint8_t byte_of(const PageWords& words, std::size_t offset) {
  return reinterpret_cast<const std::uint8_t*>(words.data())[offset];
}

/// The words of `page` that lie wholly in `range`.
PageMask words_in(AddressRange range, Address page) {
  const std::size_t first = round_up(std::max(range.first, page) - page, kWordBytes) / kWordBytes;
  const std::size_t end = (std::min(range.end, page + kPageBytes) - page) / kWordBytes;
  PageMask mask{};
  for (std::size_t word = first; word < end;) {
    const std::size_t count = std::min(64 - word % 64, end - word);
    mask[word / 64] = UINT64_MAX >> (64 - count) << word % 64;
    word += count;
  }
  return mask;
}

/// The bits of the word at `word` that lie outside `range`.
std::uint64_t bits_outside(AddressRange range, Address word) {
  std::array<std::uint8_t, kWordBytes> bytes{};
  for (std::size_t i = 0; i < kWordBytes; ++i) bytes[i] = range.contains(word + i) ? 0 : UINT8_MAX;
  return std::bit_cast<std::uint64_t>(bytes);
}

}  // namespace

void MemoryImage::add(AddressRange range) {
  const AddressRange words{word_of(range.first), round_up(range.end, kWordBytes)};
  for (Address page = page_of(words.first); page < words.end; page += kPageBytes) add(page, words_in(words, page));
}

void MemoryImage::add(Address page, const PageMask& mask) {
  if (pages_.empty() || pages_.back().address != page) pages_.push_back({page, {}});
  for (std::size_t i = 0; i < mask.size(); ++i) pages_.back().mask[i] |= mask[i];
}

std::span<MemoryImage::Page> MemoryImage::pages_in(AddressRange range) {
  return {std::ranges::lower_bound(pages_, page_of(range.first), {}, &Page::address),
          std::ranges::lower_bound(pages_, range.end, {}, &Page::address)};
}

void MemoryImage::exclude(AddressRange range) {
  if (range.size() == 0) return;
  for (Page& page : pages_in(range)) {
    const bool rehash = captured_ && !page.copy && live_mask(page) == page.mask && hash(page) == page.hash;
    const PageMask excluded = words_in(range, page.address);
    for (std::size_t i = 0; i < excluded.size(); ++i) page.mask[i] &= ~excluded[i];
    for (const Address edge : {range.first, range.end}) {
      if (edge % kWordBytes == 0 || page_of(edge) != page.address) continue;
      partial_words_.try_emplace(word_of(edge), UINT64_MAX).first->second &= bits_outside(range, word_of(edge));
    }
    if (rehash) record(page);
  }
}

void MemoryImage::capture(std::size_t most_copies, const std::function<bool(Address)>& holds_several) {
  captured_ = true;
  for (Page& page : pages_) {
    if (most_copies != 0 && (!is_whole(page.mask) || (holds_several && holds_several(page.address)))) {
      page.copy = std::make_unique<PageWords>();
      --most_copies;
    }
  }
  in_slices(std::span{pages_}, [this](std::size_t /*number*/, std::span<Page> slice) { record_all(slice); });
}

void MemoryImage::record_all(std::span<Page> pages) const {
  for (std::size_t i = 0; i < pages.size(); ++i) {
    if (i % kPopulatedPages == 0 && i + kPopulatedPages < pages.size() &&
        pages[i + kPopulatedPages].address - pages[i].address == kPopulatedPages * kPageBytes) {
      populate_if_untouched(pages[i].address, kPopulatedPages);
    }
    record(pages[i]);
  }
}

PageMask MemoryImage::live_mask(const Page& page) const {
  if (place_ != Place::heap) return page.mask;
  PageMask mask = model_heap.mask_of(page.address);
  for (std::size_t i = 0; i < mask.size(); ++i) mask[i] &= page.mask[i];
  return mask;
}

/// `from` is the page itself or its copy.
void MemoryImage::read(const Page& page, Address from, const PageMask& mask, PageWords& words) const {
  read_page(from, mask, words);
  for (auto word = partial_words_.lower_bound(page.address);
       word != partial_words_.end() && page_of(word->first) == page.address; ++word) {
    words[word->first % kPageBytes / kWordBytes] &= word->second;
  }
}

std::uint64_t MemoryImage::hash(const Page& page) const {
  if (page.mask == PageMask{}) return 0;
  const auto partial = partial_words_.lower_bound(page.address);
  if (is_whole(page.mask) && (partial == partial_words_.end() || page_of(partial->first) != page.address)) {
    return hash_page(page.address);
  }
  PageWords words;
  read(page, page.address, page.mask, words);
  return hash_page(address_of(&words));
}

void MemoryImage::record(Page& page) const {
  page.mask = live_mask(page);
  if (!page.copy) {
    page.hash = hash(page);
  } else if (page.mask != PageMask{}) {
    read(page, page.address, page.mask, *page.copy);
  }
}

void MemoryImage::compare(const Page& page, const std::function<void(AddressRange)>& visit) const {
  const PageMask mask = live_mask(page);
  if (mask == PageMask{}) return;
  if (!page.copy) {
    // A hash says nothing once a block that it covered has been freed.
    if (mask == page.mask && hash(page) != page.hash) visit({page.address, page.address + kPageBytes});
    return;
  }
  PageWords now;
  read(page, page.address, mask, now);
  if (now == *page.copy) return;
  PageWords before;
  read(page, address_of(page.copy.get()), mask, before);
  if (now == before) return;
  for (std::size_t end = 0; end < kPageBytes; ++end) {
    const std::size_t first = end;
    while (end < kPageBytes && byte_of(now, end) != byte_of(before, end)) ++end;
    if (end != first) visit({page.address + first, page.address + end});
  }
}

void MemoryImage::for_each_change(const std::function<void(AddressRange)>& visit, bool use_threads) const {
  if (accepting_) {
    for (const AddressRange change : earlier_changes_) visit(change);
  } else if (!tracked_.empty()) {
    for (const std::size_t position : unprotected_) compare(pages_[position], visit);
  } else if (!use_threads || pages_.size() < kLeastPagesForAThread) {
    for (const Page& page : pages_) compare(page, visit);
  } else {
    std::array<std::vector<AddressRange>, kMostThreads> found;
    in_slices(std::span{pages_}, [&](std::size_t number, std::span<const Page> slice) {
      for (const Page& page : slice) compare(page, [&](AddressRange change) { found[number].push_back(change); });
    });
    for (const std::vector<AddressRange>& changes : found) std::ranges::for_each(changes, std::cref(visit));
  }
}

Address MemoryImage::find_pointer_into(AddressRange target) const {
  for (const Page& page : pages_) {
    if (!page.copy) continue;
    for (std::size_t word = 0; word < kWordsPerPage; ++word) {
      const Address holder = page.address + word * kWordBytes;
      if (target.contains((*page.copy)[word]) && !target.contains(holder)) return holder;
    }
  }
  return 0;
}

void MemoryImage::begin_accepting_writes() {
  std::vector<AddressRange> changes;
  for (const Page& page : pages_) compare(page, [&](AddressRange change) { changes.push_back(change); });
  earlier_changes_ = std::move(changes);
  accepting_ = true;
}

void MemoryImage::end_accepting_writes() {
  auto change = earlier_changes_.begin();
  for (Page& page : pages_) {
    const auto is_here = [&] { return change != earlier_changes_.end() && page_of(change->first) == page.address; };
    if (!is_here()) {
      record(page);
    } else if (!page.copy) {
      ++change;
    } else {
      const PageWords before = *page.copy;
      record(page);
      for (; is_here(); ++change) {
        const std::size_t offset = change->first - page.address;
        std::ranges::copy(std::as_bytes(std::span{before}).subspan(offset, change->size()),
                          std::as_writable_bytes(std::span{*page.copy}).subspan(offset).begin());
      }
    }
  }
  accepting_ = false;
}

void MemoryImage::drop_hashed_pages() {
  std::erase_if(pages_, [](const Page& page) { return !page.copy; });
  tracked_.clear();
}

void MemoryImage::track_writes(PageWatch& watch) {
  tracked_.clear();
  unprotected_.clear();
  for (const AddressRange change : earlier_changes_) {
    for (const Page& page : pages_in(change)) unprotected_.push_back(static_cast<std::size_t>(&page - pages_.data()));
  }
  for (std::size_t first = 0, end = 0; first < pages_.size(); first = end) {
    for (end = first + 1; end < pages_.size() && pages_[end].address == pages_[end - 1].address + kPageBytes;) ++end;
    const AddressRange run{pages_[first].address, pages_[end - 1].address + kPageBytes};
    if (end - first >= kLeastTrackedPages && tracked_.size() < kMostTrackedRuns) {
      watch.admit(bytes_of(run));
      if (watch.start(bytes_of(run))) {
        tracked_.push_back(run);
        continue;
      }
    }
    for (std::size_t position = first; position < end; ++position) unprotected_.push_back(position);
  }
  sort_unique(unprotected_);
}

void MemoryImage::note_written_pages(PageWatch& watch) {
  for (const AddressRange run : tracked_) {
    written_.resize(std::max(written_.size(), run.size() / kPageBytes));
    const std::span<std::uint64_t> written = std::span{written_}.first(run.size() / kPageBytes);
    const std::optional<std::size_t> count = watch.find_written(bytes_of(run), written, false);
    if (count == 0) continue;
    const auto first = static_cast<std::size_t>(pages_in(run).data() - pages_.data());
    for (std::size_t page = 0; page < written.size(); ++page) {
      if (!count || written[page] != 0) unprotected_.push_back(first + page);
      written[page] = 0;
    }
  }
  sort_unique(unprotected_);
}

}  // namespace tw::engine
