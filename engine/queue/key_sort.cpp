#include "engine/queue/key_sort.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace tw::engine {
namespace {

constexpr std::size_t kFewItems = 16;
constexpr int kLevels = 3;

void insertion_sort(std::span<SortItem> items) {
  const auto before = [](const SortItem& a, const SortItem& b) {
    return a.digit < b.digit || (a.digit == b.digit && a.event->key < b.event->key);
  };
  for (std::size_t i = 1; i < items.size(); ++i) {
    if (items[i].digit > items[i - 1].digit) continue;
    const SortItem item = items[i];
    std::size_t hole = i;
    for (; hole > 0 && before(item, items[hole - 1]); --hole) items[hole] = items[hole - 1];
    items[hole] = item;
  }
}

}  // namespace

void KeySort::distribute(std::span<SortItem> input, SortItem* output, std::uint64_t least, std::uint64_t most,
                         int level) {
  const std::span<SortItem> sorted{output, input.size()};
  if (input.size() <= 4 || least == most) {
    std::ranges::copy(input, output);
    sort_in_place(sorted, input.data(), level);
    return;
  }

  // Two to four bins an item: a bin costs less than the mispredicted branch of two items that share one.
  const int shift =
      std::max(0, static_cast<int>(std::bit_width(most - least)) - static_cast<int>(std::bit_width(input.size())) - 1);
  const auto bin = [&](const SortItem& item) { return (item.digit - least) >> shift; };
  const std::size_t bins = ((most - least) >> shift) + 1;
  if (starts_.size() < bins) starts_.resize(bins);
  std::uint32_t* const starts = starts_.data();
  std::fill_n(starts, bins, 0);
  std::uint32_t fullest = 0;
  for (const SortItem& item : input) fullest = std::max(fullest, ++starts[bin(item)]);
  std::uint32_t total = 0;
  for (std::size_t i = 0; i < bins; ++i) total += std::exchange(starts[i], total);
  for (const SortItem& item : input) output[starts[bin(item)]++] = item;

  if (fullest <= kFewItems) {
    insertion_sort(sorted);
    return;
  }
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = last) {
    while (last < sorted.size() && bin(sorted[last]) == bin(sorted[first])) ++last;
    sort_in_place(sorted.subspan(first, last - first), input.data() + first, level);
  }
}

void KeySort::sort_in_place(std::span<SortItem> items, SortItem* scratch, int level) {
  if (items.size() <= kFewItems) {
    insertion_sort(items);
    return;
  }
  while (true) {
    const auto [least, most] = std::ranges::minmax(items, {}, &SortItem::digit);
    if (least.digit != most.digit) {
      std::ranges::copy(items, scratch);
      distribute({scratch, items.size()}, items.data(), least.digit, most.digit, level);
      return;
    }
    if (++level == kLevels) return;
    for (SortItem& item : items) {
      const Key& key = item.event->key;
      item.digit = level == 1 ? std::uint64_t{key.depth} << 32 | key.sender : key.serial_and_kind;
    }
  }
}

}  // namespace tw::engine
