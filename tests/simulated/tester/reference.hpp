// The right answer for a generated model, from a plain sequential simulator that shares no scheduling with the engine.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/queue/keys.hpp"
#include "engine/run/simulate.hpp"
#include "tests/simulated/tester/plan.hpp"

namespace tw::simulated {

/// Standard output, and the one table.
using Streams = std::array<std::string, 2>;

struct Answer {
  struct Event {
    engine::Key key;
    std::uint64_t hash;
  };

  engine::Outcome outcome = engine::Outcome::drained;
  Time end_time = 0;
  std::uint64_t digest = 0;
  std::uint64_t committed = 0;
  engine::Statistics statistics{1, 1};
  Streams streams;
  std::optional<LpId> failed_lp;
  Time failed_at = 0;

  /// Every event that began, in order, and for each LP the places of its own among them.
  std::vector<Event> events;
  std::vector<std::vector<std::size_t>> events_of_lp;
  std::size_t peak_pending_bytes = 0;
};

Answer run_reference(const Plan& plan);

}  // namespace tw::simulated
