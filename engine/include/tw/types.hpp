// The small value types of the model API.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <type_traits>

namespace tw {

class Context;
class Simulation;

using Time = double;
using LpId = std::uint32_t;

/// `count` consecutive ids, from `first` on.
struct LpRange {
  constexpr LpRange() = default;
  /// Explicit, so that a list of two ids in braces is never taken for a range.
  constexpr explicit LpRange(LpId first_id, LpId id_count) : first(first_id), count(id_count) {}

  template <class Archive>
  void serialize(Archive& archive) {
    archive(first, count);
  }

  LpId first = 0;
  LpId count = 0;
};

/// Says which of the events at one time go first: those of the lower phase. It runs from 0, the default, to 255.
struct Phase {
  constexpr explicit Phase(std::int64_t phase) : number(phase) {}

  std::int64_t number;
};

/// The event types that an LP class handles: `using Events = tw::Events<A, B>;`.
template <class... Types>
struct Events {};

/// Thrown by the build function or an LP's constructor to refuse its input. The run ends with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {
/// The index of a handle that no `Simulation` gave out. Using such a handle fails the event.
inline constexpr std::uint32_t kNoHandle = UINT32_MAX;
/// The index of a handle that was asked of a `Keyed` with a key that it does not have.
inline constexpr std::uint32_t kNoSuchKey = UINT32_MAX - 1;

/// Fails the running event. Outside the model's LPs there is none, so it gives `kNoSuchKey` and the handle's use fails.
std::uint32_t refuse_key(long double key, std::uint32_t keys);

/// Lets what reads results find the statistic or the table that a handle stands for.
struct HandleIndex {
  static std::uint32_t of(const auto& handle) { return handle.index_; }
};
}  // namespace detail

/// An exact sum of whole numbers. From `Simulation::counter`.
class Counter {
  template <class>
  friend class Keyed;
  friend class Context;
  friend class Simulation;
  friend struct detail::HandleIndex;
  std::uint32_t index_ = detail::kNoHandle;
};

/// The distribution of a series of observations. From `Simulation::tally`.
class Tally {
  template <class>
  friend class Keyed;
  friend class Context;
  friend class Simulation;
  friend struct detail::HandleIndex;
  std::uint32_t index_ = detail::kNoHandle;
};

/// A quantity that rises and falls, such as the length of a queue, summed over all LPs. From `Simulation::level`.
class Level {
  template <class>
  friend class Keyed;
  friend class Context;
  friend class Simulation;
  friend struct detail::HandleIndex;
  std::uint32_t index_ = detail::kNoHandle;
};

/// One result divided by another. From `Simulation::ratio`.
class Ratio {
  friend class Simulation;
  friend struct detail::HandleIndex;
  std::uint32_t index_ = detail::kNoHandle;
};

/// A counter, tally or level for each of a list of keys.
template <class Handle>
class Keyed {
 public:
  /// The handle of the key at this position in the list. A position beyond the list fails the event.
  template <class Position>
  requires std::is_integral_v<Position> || std::is_enum_v<Position> Handle operator[](Position position) const {
    Handle handle;
    if (static_cast<std::uint64_t>(position) < size_) [[likely]] {
      handle.index_ = first_ + static_cast<std::uint32_t>(position);
    } else {
      handle.index_ = detail::refuse_key(static_cast<long double>(position), size_);
    }
    return handle;
  }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  friend class Simulation;
  std::uint32_t first_ = detail::kNoHandle;
  std::uint32_t size_ = 0;
};

/// A CSV file whose columns are numbers, bools or text. From `Simulation::table`.
template <class... Columns>
class Table {
  friend class Context;
  friend class Simulation;
  friend struct detail::HandleIndex;
  std::uint32_t index_ = detail::kNoHandle;
};

/// Names an event from `Context::schedule`, so that it can be cancelled. A default timer names none.
class Timer {
 public:
  template <class Archive>
  void serialize(Archive& archive) {
    archive(time_, depth_, owner_, serial_);
  }

 private:
  friend class Context;
  Time time_ = -1;
  std::uint32_t depth_ = 0;
  LpId owner_ = 0;
  std::uint64_t serial_ = 0;
};

}  // namespace tw
