#include "engine/shared/reference_counts.hpp"

#include <link.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <locale>
#include <string_view>

#include "engine/shared/raw_memory.hpp"

namespace tw::engine {
namespace {

constexpr int kPinned = 1 << 30;
/// `allocate_shared` puts a control block anywhere in a pool, so this much of the heap is searched word by word. In
/// the rest only the start of each block is looked at.
constexpr std::size_t kPagesSearchedWhole = 512;
/// As they begin the mangled name of a type.
constexpr std::array<std::string_view, 4> kControlBlockTypes{"St15_Sp_counted_ptr", "St19_Sp_counted_deleter",
                                                             "St23_Sp_counted_ptr_inplace", "N5boost6detail1"};

std::atomic_ref<int> count_at(Address address) { return std::atomic_ref{*reinterpret_cast<int*>(address)}; }
bool is_unpinned_count(int count) { return count >= 0 && count < kPinned / 2; }

/// libstdc++'s `std::locale::_Impl`.
struct LocaleBody {
  std::uint64_t count_and_padding;
  Address facets;
  std::size_t facet_count;
  Address caches;
  Address names;
};
constexpr std::size_t kLocaleCategories = 12;
constexpr std::size_t kLeastFacets = 28;
constexpr std::size_t kMostFacets = 4096;

bool is_block(Address first, std::size_t bytes) {
  return model_heap.contains(first) && model_heap.block_at(first) == AddressRange{first, first + bytes};
}

bool is_locale_body(Address object) {
  if (!model_heap.contains(object + offsetof(LocaleBody, names))) return false;
  const std::size_t facets = read_word(object + offsetof(LocaleBody, facet_count));
  return facets >= kLeastFacets && facets <= kMostFacets && !model_heap.contains(object + sizeof(LocaleBody)) &&
         is_block(object, sizeof(LocaleBody)) &&
         is_block(read_word(object + offsetof(LocaleBody, names)), kLocaleCategories * kWordBytes) &&
         is_block(read_word(object + offsetof(LocaleBody, facets)), facets * kWordBytes) &&
         is_block(read_word(object + offsetof(LocaleBody, caches)), facets * kWordBytes);
}

template <class Char>
void fill_caches(const std::locale& locale) {
  std::__use_cache<std::__numpunct_cache<Char>>{}(locale);
  std::__use_cache<std::__moneypunct_cache<Char, false>>{}(locale);
  std::__use_cache<std::__moneypunct_cache<Char, true>>{}(locale);
}

void fill_caches_of(Address body) try {
  // A locale is only a pointer to its body.
  static_assert(sizeof(std::locale) == sizeof body);
  const std::locale& locale = *std::launder(reinterpret_cast<const std::locale*>(&body));
  const auto& characters = std::use_facet<std::ctype<char>>(locale);
  for (int code = 0; code <= UINT8_MAX; ++code) characters.narrow(characters.widen(static_cast<char>(code)), '\0');
  fill_caches<char>(locale);
  fill_caches<wchar_t>(locale);
} catch (const std::exception&) {
  // The model's own facet threw, and will throw again in any handler that needs the same cache.
}

}  // namespace

ReferenceCounts::ReferenceCounts() {
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* segments) {
        for (const Elf64_Phdr& header : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
          if (header.p_type != PT_LOAD || (header.p_flags & PF_R) == 0) continue;
          const Address first = object->dlpi_addr + header.p_vaddr;
          static_cast<std::vector<AddressRange>*>(segments)->push_back({first, first + header.p_filesz});
        }
        return 0;
      },
      &segments_);
  std::ranges::sort(segments_);
}

// Relaxed throughout: a pinned count guards nothing, and the workers have stopped before it is put back.
ReferenceCounts::~ReferenceCounts() {
  keep_gains();
  for (const Pin& pin : pins_) {
    if (model_heap.contains(pin.count)) count_at(pin.count).store(pin.before, std::memory_order_relaxed);
  }
}

void ReferenceCounts::keep_gains() {
  for (Pin& pin : pins_) {
    if (!model_heap.contains(pin.count)) continue;
    pin.before += std::max(count_at(pin.count).exchange(kPinned, std::memory_order_relaxed) - kPinned, 0);
  }
}

void ReferenceCounts::renew() {
  for (const Pin& pin : pins_) {
    if (model_heap.contains(pin.count)) count_at(pin.count).store(kPinned, std::memory_order_relaxed);
  }
}

bool ReferenceCounts::is_loaded(Address address, std::size_t bytes) const {
  const auto segment = std::ranges::upper_bound(segments_, address, {}, &AddressRange::end);
  return segment != segments_.end() && segment->first <= address && bytes <= segment->end - address;
}

/// A control block is a pointer to a virtual table, then the count of owners, then the count of weak references.
bool ReferenceCounts::is_control_block(Address object) {
  const Address table = read_word(object);
  if (table < segments_.front().first || table % kWordBytes != 0 || !model_heap.contains(object + kWordBytes))
    return false;
  const auto [owners, weak] = std::bit_cast<std::array<int, 2>>(read_word(object + kWordBytes));
  if (!is_unpinned_count(owners) || !is_unpinned_count(weak) || weak == 0 ||
      !is_loaded(table - kWordBytes, kWordBytes)) {
    return false;
  }
  const auto [known, is_new] = types_.try_emplace(table, false);
  if (!is_new) return known->second;
  // The word before a virtual table points to the `type_info`, whose second word points to the name.
  const Address type = read_word(table - kWordBytes);
  if (type % kWordBytes != 0 || !is_loaded(type, 2 * kWordBytes)) return false;
  const Address text = read_word(type + kWordBytes);
  std::array<std::uint64_t, 5> words{};
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Address word = (text & ~(kWordBytes - 1)) + i * kWordBytes;
    if (is_loaded(word, 1)) words[i] = read_word(word);
  }
  std::string_view name{reinterpret_cast<const char*>(words.data()), sizeof words};
  name.remove_prefix(text % kWordBytes);
  // GCC puts a star before the name of a type that is private to one file.
  if (name.starts_with('*')) name.remove_prefix(1);
  known->second =
      name.find("p_counted_") != std::string_view::npos &&
      std::ranges::any_of(kControlBlockTypes, [&](std::string_view each) { return name.starts_with(each); });
  return known->second;
}

void ReferenceCounts::examine(Address object) {
  if (is_control_block(object)) {
    control_blocks_.push_back(object);
  } else if (is_locale_body(object)) {
    locales_.push_back(object);
    fill_caches_of(object);
  }
}

std::size_t ReferenceCounts::find_all(const ModelHeap& heap) {
  std::size_t pages = 0;
  heap.for_each_page([&](Address page, const PageMask& mask) {
    const bool every_word = ++pages <= kPagesSearchedWhole;
    std::uint64_t carry = heap.contains(page - kWordBytes) ? 1 : 0;
    for (std::size_t i = 0; i < mask.size(); ++i) {
      const std::uint64_t starts = mask[i] & ~(mask[i] << 1 | carry);
      carry = mask[i] >> 63;
      for (std::uint64_t bits = every_word ? mask[i] : starts; bits != 0; bits &= bits - 1) {
        const Address word = page + (64 * i + std::countr_zero(bits)) * kWordBytes;
        if ((starts & bits & -bits) != 0) {
          examine(word);
        } else if (is_control_block(word)) {
          control_blocks_.push_back(word);
        }
      }
    }
  });
  return pages;
}

void ReferenceCounts::find_in(std::span<const AddressRange> blocks) {
  for (const AddressRange block : blocks) examine(block.first);
}

std::vector<AddressRange> ReferenceCounts::pin() {
  std::vector<AddressRange> pinned;
  const auto pin_count = [&](Address count) {
    // An expired `weak_ptr` must stay so, and a facet may be in several locales.
    const int before = count_at(count).load(std::memory_order_relaxed);
    if (before == 0 || !is_unpinned_count(before)) return;
    pins_.push_back({count, before});
    count_at(count).store(kPinned, std::memory_order_relaxed);
  };
  for (const Address object : std::exchange(control_blocks_, {})) {
    if (!model_heap.contains(object) || !is_control_block(object)) continue;
    pin_count(object + kWordBytes);
    pin_count(object + kWordBytes + sizeof(int));
    pinned.push_back({object + kWordBytes, object + 2 * kWordBytes});
  }
  for (const Address body : std::exchange(locales_, {})) {
    if (!model_heap.contains(body) || !is_locale_body(body)) continue;
    pin_count(body);
    pinned.push_back({body, body + kWordBytes});
    const AddressRange facets = model_heap.block_at(read_word(body + offsetof(LocaleBody, facets)));
    for (Address entry = facets.first; entry < facets.end; entry += kWordBytes) {
      // A facet's count follows the pointer to its virtual table.
      const Address count = read_word(entry) + kWordBytes;
      if (!model_heap.contains(count)) continue;
      pin_count(count);
      pinned.push_back({count, count + sizeof(int)});
    }
  }
  return pinned;
}

}  // namespace tw::engine
