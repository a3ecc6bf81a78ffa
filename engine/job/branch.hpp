// Where a run came from, if it or a run that it resumes began with --branch.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tw/types.hpp>
#include <vector>

namespace tw::engine {

struct Branch {
  struct Change {
    /// "seed", "warmup", or a model's flag.
    std::string what;
    /// Empty where the parent lacked it.
    std::optional<std::string> from;
    std::string to;
  };

  /// The snapshot's folder, as the user named it.
  std::string parent;
  Time time = 0;
  /// Of the events before `time`.
  std::uint64_t digest = 0;
  /// That of the first run in the line of parents, whose constructors made the LPs.
  std::uint64_t constructor_seed = 0;
  std::vector<Change> changes;
};

}  // namespace tw::engine
