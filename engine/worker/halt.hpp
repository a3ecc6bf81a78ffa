// An event after which the run cannot simply go on.
#pragma once

#include <cstdint>
#include <string>

#include "engine/queue/keys.hpp"

namespace tw::engine {

struct Halt {
  enum class Cause : std::uint8_t {
    stop,
    fault,
    /// tw::InputError from a constructor.
    bad_input,
    /// It found no memory while speculation held some, and will run again once that is reclaimed.
    memory_in_use,
    out_of_memory,
  };

  Key key;
  LpId lp;
  Cause cause;
  std::string message;

  /// Only events below this may commit.
  [[nodiscard]] Key bound() const { return cause == Cause::stop ? just_after(key) : key; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(key.time, key.depth, key.sender, key.serial_and_kind, lp, cause, message);
  }
};

}  // namespace tw::engine
