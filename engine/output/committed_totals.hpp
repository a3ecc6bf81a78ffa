// What a worker has committed.
#pragma once

#include <algorithm>
#include <cereal/cereal.hpp>
#include <cstdint>
#include <span>

#include "engine/output/output_records.hpp"
#include "engine/output/statistics.hpp"
#include "engine/queue/keys.hpp"

namespace tw::engine {

/// Every part of it is a sum, a maximum or carries its own key, so the order of commits does not matter.
struct CommittedTotals {
  std::uint64_t committed = 0;
  std::uint64_t digest = 0;
  Time last_time = 0;
  Statistics statistics;
  OutputBatch output;

  void commit(const Event& event) {
    ++committed;
    digest += digest_of(event.key, event.destination);
    last_time = std::max(last_time, event.key.time);
  }

  /// `now` is the time of the call that made them.
  void apply(std::span<const Effect> effects, const Time& now) {
    for (const Effect& effect : effects) {
      if (effect.kind == Effect::Kind::count) {
        statistics.count(effect.index, effect.amount);
      } else if (effect.kind == Effect::Kind::observation) {
        statistics.observe(effect.index, effect.value);
      } else {
        statistics.add_to_track(effect, now);
      }
    }
  }

  /// This and serialisation leave out `output`, which travels through the OutputQueue.
  void merge(const CommittedTotals& other) {
    committed += other.committed;
    digest += other.digest;
    last_time = std::max(last_time, other.last_time);
    statistics.merge(other.statistics);
  }
  template <class Archive>
  void save(Archive& archive) const {
    const std::vector<std::byte> bytes = statistics.encode();
    archive(committed, digest, last_time, std::uint64_t{bytes.size()}, cereal::binary_data(bytes.data(), bytes.size()));
  }
  template <class Archive>
  void load(Archive& archive) {
    std::uint64_t size = 0;
    archive(committed, digest, last_time, size);
    std::vector<std::byte> bytes(size);
    archive(cereal::binary_data(bytes.data(), bytes.size()));
    statistics = Statistics::decode(bytes);
  }
};

}  // namespace tw::engine
