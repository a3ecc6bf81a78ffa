// Reads memory regardless of what it holds: padding, a sanitizer's red zones, or words that another thread is writing.
// No sanitizer sees these reads. All are async-signal-safe.
#pragma once

#include "engine/state/model_heap.hpp"

namespace tw::engine {

using PageWords = std::array<std::uint64_t, kWordsPerPage>;

/// `address` is aligned to a word.
std::uint64_t read_word(Address address);
/// Copies the words that `mask` names, and zeroes the others.
void read_page(Address page, const PageMask& mask, PageWords& words);
std::uint64_t hash_page(Address page);

}  // namespace tw::engine
