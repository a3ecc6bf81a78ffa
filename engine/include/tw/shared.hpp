// Data that handlers write although it is outside their LPs.
#pragma once

#include <cstddef>
#include <iterator>
#include <memory>

namespace tw {

namespace detail {
void mark_shared_on_purpose(const volatile void* start, std::size_t bytes);
}  // namespace detail

/// Says that handlers write `object` on purpose, so that no run warns of it and `--check` lets it pass. For a vector,
/// a string or a span it also covers the elements, as they are now. Call it from anywhere, before the first write.
///
/// Such writes are not rolled back and come from several threads, so use it for atomics that no result depends on. A
/// handler must not make the object allocate, since that memory would be its LP's.
template <class T>
void shared_on_purpose(const T& object) {
  detail::mark_shared_on_purpose(std::addressof(object), sizeof object);
  if constexpr (requires { sizeof(*std::data(object)) * std::size(object); }) {
    detail::mark_shared_on_purpose(std::data(object), sizeof(*std::data(object)) * std::size(object));
  }
}

}  // namespace tw
