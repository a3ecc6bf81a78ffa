#include "engine/job/job.hpp"

#include <fmt/format.h>

#include "engine/job/checksum.hpp"
#include "engine/lp/type_names.hpp"

namespace tw::engine {

std::uint64_t hash_of_lp_types(const detail::Population& population) {
  Checksum checksum;
  const detail::Population::Block* last = nullptr;
  for (const auto& block : population.blocks()) {
    if (last == nullptr || last->type != block.type)
      checksum.add(fmt::format("{} {};", block.first, population.type_name_of(block.first)));
    last = &block;
  }
  return checksum.value();
}

std::uint64_t hash_of_event_types() {
  Checksum checksum;
  for (const EventType& type : event_types())
    checksum.add(fmt::format("{} {} {};", readable_name(*type.type), type.size, type.serialized));
  return checksum.value();
}

}  // namespace tw::engine
