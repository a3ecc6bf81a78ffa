#include "engine/shared/shared_data.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "engine/shared/change_list.hpp"
#include "engine/shared/exemptions.hpp"
#include "engine/state/address_map.hpp"
#include "preempt/thread_id.hpp"

extern "C" void* __libc_stack_end;  // NOLINT(bugprone-reserved-identifier): the C library's name

namespace tw::engine {
namespace {

using Place = MemoryImage::Place;

/// For each image. A copy names a change more closely than a hash does, but copying everything would double the memory.
constexpr std::size_t kMostCopiedPages = 1024;
/// How much of the heap is recorded before the constructors too.
constexpr std::size_t kMostEarlyHeapPages = 4096;
/// A local static's initialiser seldom writes to older blocks, so a heap larger than this is not read again for it.
constexpr std::size_t kSmallHeapPages = 2048;
/// Each initialiser costs two readings of what it may write. Past this total, large data is no longer watched, and
/// past twice this total nothing is.
constexpr std::size_t kMostPagesReadForInitialisers = 1 << 17;

/// The initialisers that this thread is inside and that `initialiser_begins` took up, the innermost last.
struct OpenInitialisers {
  struct Entry {
    const void* flag;
    /// Where its own part of `blocks` begins.
    std::ptrdiff_t first_block;
  };
  std::vector<Entry> entries;
  std::vector<Address> blocks;
};
constinit thread_local OpenInitialisers* open_initialisers = nullptr;

/// The stack of any other thread ends in that thread's own variables, which the libraries write.
AddressRange main_stack_from(const void* frame) {
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  const AddressRange stack{address_of(frame), address_of(__libc_stack_end)};
  const bool on_it = frame != nullptr && preempt::thread_id() == getpid() && stack.first < stack.end &&
                     stack.size() <= std::min<rlim_t>(limit.rlim_cur, rlim_t{16} << 30);
  return on_it ? stack : AddressRange{};
}

bool points_into_an_lp(AddressRange range) {
  for (Address word = range.first & ~(kWordBytes - 1); word < range.end; word += kWordBytes) {
    if (state_addresses.contains(reinterpret_cast<const void*>(read_word(word)))) return true;
  }
  return false;
}

long count_page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

}  // namespace

SharedData::SharedData(bool watched, const void* caller_frame, const ModelHeap& counted_heap) {
  heap_pages_ = counts_.find_all(counted_heap);
  if (watched) {
    variables_.emplace();
    stack_ = main_stack_from(caller_frame);
    before_constructors_ = make_images(true);
    for (MemoryImage& image : before_constructors_) capture(image, kMostCopiedPages / 4);
  }
  preempt::sync_observer.store(this, std::memory_order_release);
}

SharedData::~SharedData() { preempt::sync_observer.store(nullptr, std::memory_order_release); }

SharedData* SharedData::current() {
  return static_cast<SharedData*>(preempt::sync_observer.load(std::memory_order_acquire));
}

std::vector<MemoryImage> SharedData::make_images(bool small_blocks_only) const {
  MemoryImage globals{Place::globals};
  for (const AddressRange range : variables_->ranges()) {
    // Before the constructors the middle of a long stretch is left out, since it is all but surely one array.
    const std::size_t most_bytes = small_blocks_only ? kMostCopiedPages * kPageBytes : SIZE_MAX;
    globals.add({range.first, range.first + std::min(range.size(), most_bytes)});
    if (range.size() > most_bytes) globals.add({std::max(range.first + most_bytes, range.end - most_bytes), range.end});
  }
  for (const AddressRange range : variables_->foreign()) globals.exclude(range);
  MemoryImage stack{Place::stack};
  stack.add(stack_);
  MemoryImage heap{Place::heap};
  if (!small_blocks_only) heap.reserve(heap_pages_ + kSmallHeapPages);
  model_heap.for_each_page([&](Address page, const PageMask& mask) {
    const bool inside_a_block = std::ranges::count(mask, UINT64_MAX) == std::ssize(mask);
    if (!small_blocks_only || (!inside_a_block && heap.pages() < kMostEarlyHeapPages)) heap.add(page, mask);
  });
  std::vector<MemoryImage> images;
  for (MemoryImage* image : {&globals, &stack, &heap}) images.push_back(std::move(*image));
  return images;
}

void SharedData::capture(MemoryImage& image, std::size_t most_copies) const {
  for (const AddressRange range : excluded_) image.exclude(range);
  image.capture(most_copies, [&](Address page) {
    if (image.place() != Place::globals) return image.place() == Place::stack;
    const ModelVariables::Variable* variable = variables_->find(page);
    return variable == nullptr || variable->range.end < page + kPageBytes;
  });
}

void SharedData::add_this_thread() {
  const Address base = ModelVariables::thread_local_base();
  const std::scoped_lock held{mutex_};
  thread_local_bases_.push_back(base);
}

void SharedData::pin_and_record() {
  recorded_ = true;
  new_blocks_.clear();
  std::ranges::copy(counts_.pin(), std::back_inserter(pinned_));
  if (!variables_) return;
  images_.clear();
  images_ = make_images(false);
  for (MemoryImage& image : images_) {
    for (const AddressRange range : pinned_) image.exclude(range);
    capture(image, kMostCopiedPages);
  }
}

void SharedData::begin_constructors() {
  const std::scoped_lock held{mutex_};
  pin_and_record();
}

void SharedData::begin_events(bool after_each_event) {
  const std::scoped_lock held{mutex_};
  for (const AddressRange range : exempt_ranges()) exclude(range);
  pages_read_for_initialisers_ = 0;
  keeps_record_ ? counts_.keep_gains() : pin_and_record();
  if (!after_each_event) return;
  page_watch_ = make_userfault_watch();
  if (!page_watch_) return;
  for (MemoryImage& image : images_) image.track_writes(*page_watch_);
}

void SharedData::renew_pins() {
  const std::scoped_lock held{mutex_};
  counts_.renew();
}

void SharedData::note_pool_use(const void* pool) {
  if (used_pool_.load(std::memory_order_relaxed) != 0 || !variables_ || !contains(address_of(pool))) return;
  used_pool_.store(address_of(pool), std::memory_order_relaxed);
}

void SharedData::look(Findings& findings) {
  const std::scoped_lock held{mutex_};
  // The first write to a protected page is a page fault, and counting those is far cheaper than asking for the pages.
  if (page_watch_ && std::exchange(page_faults_, count_page_faults()) != page_faults_) {
    for (MemoryImage& image : images_) image.note_written_pages(*page_watch_);
  }
  find_changes(findings, true);
}

void SharedData::find_changes(Findings& findings, bool use_threads) const {
  if (!variables_) return;
  ChangeList list{*variables_, images_, findings.changed};
  if (const Address pool = used_pool_.load(std::memory_order_relaxed); pool != 0) {
    const Place place = stack_.contains(pool) ? Place::stack : model_heap.contains(pool) ? Place::heap : Place::globals;
    list.add(place, {pool, pool + 1});
    findings.changed << " (a std::pmr pool)";
    findings.may_dangle = true;
  }
  for (const MemoryImage& image : images_) {
    const auto note = [&](AddressRange change) {
      list.add(image.place(), change);
      findings.may_dangle = findings.may_dangle || points_into_an_lp(change);
    };
    image.for_each_change(std::cref(note), use_threads);
  }
  for (const ModelVariables::Variable& variable : variables_->thread_locals()) {
    const auto in_an_lp = [&](Address base) {
      return points_into_an_lp({base + variable.range.first, base + variable.range.end});
    };
    if (!std::ranges::any_of(thread_local_bases_, in_an_lp)) continue;
    findings.thread_locals << (findings.thread_locals.text().empty() ? "" : ", ") << variable.name;
    findings.may_dangle = true;
  }
}

void SharedData::list_pointers_into_lps(preempt::Cause& text) const {
  if (!variables_) return;
  ChangeList list{*variables_, before_constructors_, text};
  for (const MemoryImage& image : before_constructors_) {
    const auto note = [&](AddressRange change) {
      if (points_into_an_lp(change)) list.add(image.place(), change);
    };
    image.for_each_change(std::cref(note));
  }
}

void SharedData::look_for_registry() {
  for (const MemoryImage& image : before_constructors_) {
    // Another worker's constructor may free a block of the heap while it is being read.
    if (has_registry() || image.place() == Place::heap) continue;
    image.for_each_change([&](AddressRange change) {
      if (points_into_an_lp(change)) has_registry_.store(true, std::memory_order_relaxed);
    });
  }
}

bool SharedData::contains(Address address) const {
  if (state_addresses.contains(reinterpret_cast<const void*>(address))) return false;
  return !variables_ || model_heap.contains(address) || stack_.contains(address) || variables_->contains(address);
}

void SharedData::exclude(AddressRange range) {
  if (!excluded_.insert(range).second) return;
  for (MemoryImage& image : images_) image.exclude(range);
}

// Locking and unlocking may leave other bytes in a lock, and a look may find it held. So it is left out altogether.
void SharedData::will_use(const volatile void* object, std::size_t bytes) {
  const Address address = address_of(object);
  if (!variables_ || !contains(address)) return;
  const std::uint64_t key = address ^ (bytes << 48);
  std::atomic<std::uint64_t>& slot = lately_used_[address / kWordBytes % lately_used_.size()];
  // Acquire and release: the object is written only after it has been excluded.
  if (slot.load(std::memory_order_acquire) == key) return;
  const std::scoped_lock held{mutex_};
  exclude({address, address + bytes});
  slot.store(key, std::memory_order_release);
}

void SharedData::initialiser_begins(const void* flag, Initialiser kind) {
  if (!contains(address_of(flag))) return;
  if (open_initialisers == nullptr) open_initialisers = new OpenInitialisers;
  open_initialisers->entries.push_back({flag, std::ssize(open_initialisers->blocks)});
  initialiser_blocks = &open_initialisers->blocks;
  const std::scoped_lock held{mutex_};
  ++initialisers_;
  accept_writes(kind);
}

void SharedData::accept_writes(Initialiser kind) {
  if (pages_read_for_initialisers_ > 2 * kMostPagesReadForInitialisers) images_.clear();
  for (MemoryImage& image : images_) {
    if (image.accepts_writes()) continue;
    if (kind == Initialiser::local_static && image.place() == Place::heap && image.pages() > kSmallHeapPages) continue;
    if (pages_read_for_initialisers_ + image.pages() > kMostPagesReadForInitialisers) image.drop_hashed_pages();
    pages_read_for_initialisers_ += image.pages();
    image.begin_accepting_writes();
  }
}

void SharedData::initialiser_ends(const void* flag) {
  if (open_initialisers == nullptr || open_initialisers->entries.back().flag != flag) return;
  auto& [entries, all_blocks] = *open_initialisers;
  std::vector<Address> starts{all_blocks.begin() + entries.back().first_block, all_blocks.end()};
  all_blocks.resize(all_blocks.size() - starts.size());
  entries.pop_back();
  if (entries.empty()) {
    initialiser_blocks = nullptr;
    delete std::exchange(open_initialisers, nullptr);
  }
  std::ranges::sort(starts);
  std::vector<AddressRange> blocks;
  for (const Address start : starts) {
    if (!blocks.empty() && blocks.back().contains(start)) continue;
    if (model_heap.contains(start)) blocks.push_back(model_heap.block_at(start));
  }

  const std::scoped_lock held{mutex_};
  counts_.find_in(blocks);
  if (recorded_) {
    for (const AddressRange range : counts_.pin()) exclude(range);
  }
  new_blocks_.insert(new_blocks_.end(), blocks.begin(), blocks.end());
  if (--initialisers_ != 0) return;
  for (MemoryImage& image : images_) {
    if (!image.accepts_writes()) continue;
    image.end_accepting_writes();
    if (page_watch_) image.track_writes(*page_watch_);
  }
  watch_new_blocks();
}

void SharedData::watch_new_blocks() {
  std::vector<AddressRange> blocks = std::exchange(new_blocks_, {});
  if (blocks.empty() || images_.empty()) return;
  std::ranges::sort(blocks);
  MemoryImage& image = images_.emplace_back(Place::heap);
  Address end = 0;
  for (const AddressRange block : blocks) {
    if (block.first >= end) image.add(block);
    end = std::max(end, block.end);
  }
  capture(image, kMostCopiedPages / 16);
  if (page_watch_) image.track_writes(*page_watch_);
}

}  // namespace tw::engine
