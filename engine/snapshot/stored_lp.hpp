// An LP and an event as bytes, in a snapshot or on their way to another rank.
#pragma once

#include "engine/worker/worker.hpp"

namespace tw::engine {

/// What is stored of an event before its payload.
struct StoredEvent {
  static constexpr std::size_t kBytes = 32;

  Time time;
  std::uint32_t depth;
  LpId sender;
  std::uint64_t serial;
  LpId destination;
  std::uint32_t type;

  static StoredEvent of(const Event& event) {
    return {event.key.time, event.key.depth, event.key.sender, event.key.serial(), event.destination, event.type};
  }
  /// Without its payload. `own_type` is this program's number for `type`.
  [[nodiscard]] Event event(std::uint16_t own_type) const {
    return {{time, depth, sender, Key::pack(serial, Kind::event)}, destination, 0, own_type, 0, {}};
  }
  template <class Archive>
  void serialize(Archive& archive) {
    archive(time, depth, sender, serial, destination, type);
  }
};

// An LP's state is its generator, its count of sends, and what its `serialize` writes. Both functions go through `ids`
// in order, on the worker's thread, and give the halt of a `serialize` that fails.

inline std::optional<Halt> save_lps(Worker& worker, std::span<const IdRange> ids,
                                    const std::function<void(LpId, std::span<const std::byte>)>& take) {
  detail::ByteSink sink;
  LpId id = 0;
  const auto begin = [&](LpId its_id, const LpRecord& lp) {
    id = its_id;
    sink.clear();
    detail::Writer{sink}(lp.random(), lp.serial());
  };
  const auto save = [&](void* object, const detail::LpType& type) { type.save(object, sink); };
  return worker.walker().visit(ids, {begin, save, [&] { take(id, sink.bytes()); }});
}

/// What a branch changes in each LP as it is loaded.
struct LoadChanges {
  std::optional<std::uint64_t> seed;
  bool resets_statistics = false;
};

/// `state_of` gives at least `LpRecord::kHeaderBytes`, which must last until its next call.
inline std::optional<Halt> load_lps(Worker& worker, std::span<const IdRange> ids,
                                    const std::function<std::span<const std::byte>(LpId)>& state_of,
                                    const LoadChanges& changes = {}) {
  std::span<const std::byte> state;
  const auto begin = [&](LpId id, const LpRecord& lp) {
    state = state_of(id);
    detail::Reader{state, changes.seed}(lp.random(), lp.serial());
  };
  const auto load = [&](void* object, const detail::LpType& type) {
    detail::Reader reader{state.subspan(LpRecord::kHeaderBytes), changes.seed};
    type.load(object, reader);
    if (reader.bytes_left() != 0) throw std::runtime_error("serialize() read less than was written");
    if (changes.resets_statistics && type.reset_statistics != nullptr) type.reset_statistics(object);
  };
  return worker.walker().visit(ids, {begin, load, [] {}});
}

}  // namespace tw::engine
