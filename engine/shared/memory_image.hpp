// A record of what some memory held, to tell later which of it has changed.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "engine/shared/raw_memory.hpp"
#include "engine/state/trackers/page_watch.hpp"

namespace tw::engine {

/// A page is recorded as a copy, which tells the bytes that changed, or else as a hash, which takes a fiftieth of the
/// memory and tells only the page. Add the memory, then `capture` it once.
class MemoryImage {
 public:
  /// Of the heap, only what `model_heap` still holds is ever read.
  enum class Place { globals, stack, heap };

  explicit MemoryImage(Place place) : place_(place) {}

  [[nodiscard]] Place place() const { return place_; }
  [[nodiscard]] std::size_t pages() const { return pages_.size(); }

  void reserve(std::size_t pages) { pages_.reserve(pages); }
  /// Both take memory in ascending order.
  void add(AddressRange range);
  void add(Address page, const PageMask& mask);
  /// Changes to these bytes no longer count. May be called before or after `capture`.
  void exclude(AddressRange range);
  /// Copies up to `most_copies` pages, of those that are only partly in the image or that `holds_several` names.
  void capture(std::size_t most_copies, const std::function<bool(Address page)>& holds_several = {});

  /// Visits, in ascending order, each run of changed bytes in a copied page and the whole of any other changed page.
  /// Unless `use_threads` is set, it allocates nothing.
  void for_each_change(const std::function<void(AddressRange)>& visit, bool use_threads = false) const;
  /// A word of a copied page that points into `target`, or 0.
  [[nodiscard]] Address find_pointer_into(AddressRange target) const;

  /// What is written between these two calls becomes part of the record. Earlier changes still count.
  void begin_accepting_writes();
  void end_accepting_writes();
  [[nodiscard]] bool accepts_writes() const { return accepting_; }
  /// Makes the image cheap to compare, by giving up the pages that it has no copy of.
  void drop_hashed_pages();

  /// For an image that is compared often: from now on `for_each_change` reads only the pages that `watch` cannot
  /// protect, and those that `note_written_pages` has found written. Call it again after accepting writes, to protect
  /// those pages anew.
  void track_writes(PageWatch& watch);
  void note_written_pages(PageWatch& watch);

 private:
  struct Page {
    Address address;
    PageMask mask;
    std::uint64_t hash = 0;
    std::unique_ptr<PageWords> copy{};
  };

  [[nodiscard]] std::span<Page> pages_in(AddressRange range);
  [[nodiscard]] PageMask live_mask(const Page& page) const;
  void read(const Page& page, Address from, const PageMask& mask, PageWords& words) const;
  [[nodiscard]] std::uint64_t hash(const Page& page) const;
  void record(Page& page) const;
  void record_all(std::span<Page> pages) const;
  void compare(const Page& page, const std::function<void(AddressRange)>& visit) const;

  Place place_;
  std::vector<Page> pages_;
  /// For the words that are only partly excluded, the bits that count.
  std::map<Address, std::uint64_t> partial_words_;
  bool captured_ = false;
  bool accepting_ = false;
  std::vector<AddressRange> earlier_changes_;
  /// Where `tracked_` is not empty, only the pages at the positions in `unprotected_` can have changed.
  std::vector<AddressRange> tracked_;
  std::vector<std::size_t> unprotected_;
  /// All zeros between calls.
  std::vector<std::uint64_t> written_;
};

}  // namespace tw::engine
