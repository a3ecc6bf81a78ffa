// Events after which the run cannot simply go on: those that failed, called `stop`, or wrote a great deal.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/queue/keys.hpp"

namespace tw::engine {

struct Halt {
  enum class Cause : std::uint8_t {
    stop,
    fault,
    /// tw::InputError from a constructor.
    bad_input,
    /// The event found no memory while speculation held some, or wanted more than speculation may have. It will run
    /// again, bare.
    memory_in_use,
    out_of_memory,
    /// A bare event has committed, and its output is in its worker's spool.
    spooled_output,
    /// An event within a safe window has used a shared stream, or written too much to hold.
    must_be_logged,
  };

  Key key;
  LpId lp;
  Cause cause;
  std::string message;

  /// Only events below this may commit.
  [[nodiscard]] Key bound() const {
    return cause == Cause::stop || cause == Cause::spooled_output ? just_after(key) : key;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(key.time, key.depth, key.sender, key.serial_and_kind, lp, cause, message);
  }
};

/// One worker's halts that no rollback has taken back.
class HaltSet {
 public:
  void add(Halt halt) { halts_.push_back(std::move(halt)); }
  /// Null if there is none.
  [[nodiscard]] const Halt* least() const {
    if (halts_.empty()) return nullptr;
    return &*std::ranges::min_element(halts_, [](const Halt& a, const Halt& b) { return a.key < b.key; });
  }
  /// Removes the LP's halts from `from` on. Returns how many of them were failures.
  std::uint64_t roll_back(LpId lp, const Key& from) {
    std::uint64_t failures = 0;
    std::erase_if(halts_, [&](const Halt& halt) {
      if (halt.lp != lp || halt.key < from) return false;
      if (halt.cause != Halt::Cause::stop) ++failures;
      return true;
    });
    return failures;
  }
  void clear() { halts_.clear(); }

 private:
  std::vector<Halt> halts_;
};

}  // namespace tw::engine
