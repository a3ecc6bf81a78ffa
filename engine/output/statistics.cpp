#include "engine/output/statistics.hpp"

#include <algorithm>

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
  LittleEndianWriter writer;
  writer.put(kFormat);
  writer.put(static_cast<std::uint32_t>(counters_.size()));
  for (const Int128 counter : counters_) writer.put(counter);
  writer.put(static_cast<std::uint32_t>(tallies_.size()));
  for (const Distribution& tally : tallies_) tally.encode(writer);
  return writer.take();
}

Statistics Statistics::decode(std::span<const std::byte> bytes) {
  LittleEndianReader reader(bytes, "counters and tallies");
  reader.require(reader.get<std::uint32_t>() == kFormat);
  Statistics result;
  // No room is reserved, so that a damaged count runs out of bytes before it runs out of memory.
  for (auto left = reader.get<std::uint32_t>(); left > 0; --left) result.counters_.push_back(reader.get<Int128>());
  for (auto left = reader.get<std::uint32_t>(); left > 0; --left) {
    result.tallies_.push_back(Distribution::decode(reader));
  }
  reader.require(reader.at_end());
  return result;
}

}  // namespace tw::engine
