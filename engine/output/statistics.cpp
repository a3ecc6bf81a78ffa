#include "engine/output/statistics.hpp"

#include <algorithm>

#include "engine/job/packing.hpp"

namespace tw::engine {
namespace {

constexpr std::uint32_t kFormat = 1;

}  // namespace

void Statistics::merge(const Statistics& other) {
  counters_.resize(std::max(counters_.size(), other.counters_.size()));
  tallies_.resize(std::max(tallies_.size(), other.tallies_.size()));
  for (std::size_t i = 0; i < other.counters_.size(); ++i) counters_[i] += other.counters_[i];
  for (std::size_t i = 0; i < other.tallies_.size(); ++i) tallies_[i].merge(other.tallies_[i]);
}

std::vector<std::byte> Statistics::encode() const {
  detail::ByteSink sink;
  detail::Writer writer{sink};
  writer(kFormat, static_cast<std::uint32_t>(counters_.size()));
  for (const Int128 counter : counters_) writer(counter);
  writer(static_cast<std::uint32_t>(tallies_.size()));
  for (const Distribution& tally : tallies_) tally.encode(writer);
  return {sink.bytes().begin(), sink.bytes().end()};
}

Statistics Statistics::decode(std::span<const std::byte> bytes) try {
  detail::Reader reader{bytes};
  if (read_value<std::uint32_t>(reader) != kFormat) throw std::runtime_error("unknown format");
  Statistics result;
  // No room is reserved, so that a damaged count runs out of bytes before it runs out of memory.
  for (auto left = read_value<std::uint32_t>(reader); left > 0; --left) {
    result.counters_.push_back(read_value<Int128>(reader));
  }
  for (auto left = read_value<std::uint32_t>(reader); left > 0; --left) {
    result.tallies_.push_back(Distribution::decode(reader));
  }
  if (reader.bytes_left() != 0) throw std::runtime_error("bytes left over");
  return result;
} catch (const std::runtime_error&) {
  // The reader's own message is about a model's serialize(), which is not at fault here.
  throw std::runtime_error("damaged counters and tallies");
}

}  // namespace tw::engine
