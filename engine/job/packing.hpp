// Values as bytes, through the one encoder: cereal, with tw::detail::Writer and Reader.
#pragma once

#include <bit>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <tw/detail/archive.hpp>

namespace tw::engine {

static_assert(std::endian::native == std::endian::little,
              "the archives copy numbers as they lie in memory, and the stored formats are little-endian");

template <class... Values>
std::vector<std::byte> pack(const Values&... values) {
  detail::ByteSink sink;
  detail::Writer{sink}(values...);
  return {sink.bytes().begin(), sink.bytes().end()};
}

/// Like every read here, throws std::runtime_error if the bytes run out.
template <class T>
T read_value(detail::Reader& reader) {
  T value{};
  reader(value);
  return value;
}

template <class T>
T unpack(std::span<const std::byte> bytes) {
  detail::Reader reader{bytes};
  return read_value<T>(reader);
}

/// Reads a std::vector or a std::string as cereal wrote it. cereal would allocate the stated length at once; this grows
/// as it reads, so that a damaged length runs out of bytes before it runs out of memory.
template <class List>
List read_list(detail::Reader& reader) {
  List list;
  for (auto left = read_value<cereal::size_type>(reader); left > 0; --left) {
    list.push_back(read_value<typename List::value_type>(reader));
  }
  return list;
}

}  // namespace tw::engine
