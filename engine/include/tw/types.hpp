// The small value types of the model API.
#pragma once

#include <cstdint>
#include <stdexcept>

namespace tw {

class Context;
class Simulation;

using Time = double;
using LpId = std::uint32_t;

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
}  // namespace detail

/// An exact sum of whole numbers. From `Simulation::counter`.
class Counter {
  friend class Context;
  friend class Simulation;
  std::uint32_t index_ = detail::kNoHandle;
};

/// The distribution of a series of observations. From `Simulation::tally`.
class Tally {
  friend class Context;
  friend class Simulation;
  std::uint32_t index_ = detail::kNoHandle;
};

/// A CSV file whose columns are numbers, bools or text. From `Simulation::table`.
template <class... Columns>
class Table {
  friend class Context;
  friend class Simulation;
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
