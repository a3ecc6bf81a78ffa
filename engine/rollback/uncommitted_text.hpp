// Which entries of a worker's log hold text that has not been handed over.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "engine/queue/keys.hpp"

namespace tw::engine {

/// The log is freed in the order in which events ran, so one event far ahead keeps every later entry in it. Text must
/// not wait for that, since rank 0 would have to hold all the other workers' text meanwhile. This index lets it leave
/// in the order of keys.
class UncommittedText {
 public:
  void add(const Key& key, std::uint64_t place) {
    heap_.push_back({key, place});
    std::ranges::push_heap(heap_, later);
  }
  [[nodiscard]] Key least() const { return heap_.empty() ? kLastKey : heap_.front().key; }
  [[nodiscard]] std::size_t size() const { return heap_.size(); }

  /// Removes those below `bound`, least first, and calls `take(place)` for each.
  template <class Take>
  void take_below(const Key& bound, Take take) {
    for (; least() < bound; heap_.pop_back()) {
      std::ranges::pop_heap(heap_, later);
      take(heap_.back().place);
    }
  }
  template <class Wanted>
  void keep_only(Wanted wanted) {
    std::erase_if(heap_, [&](const Item& item) { return !wanted(item.place); });
    std::ranges::make_heap(heap_, later);
  }

 private:
  struct Item {
    Key key;
    std::uint64_t place;
  };
  static bool later(const Item& a, const Item& b) { return b.key < a.key; }

  std::vector<Item> heap_;
};

}  // namespace tw::engine
