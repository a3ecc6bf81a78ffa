// The events that the trace and the timeline show.
#pragma once

#include <algorithm>
#include <limits>
#include <tw/types.hpp>
#include <vector>

namespace tw::engine {

struct Selection {
  struct Range {
    LpId first;
    LpId last;
  };

  /// Empty for all.
  std::vector<Range> lps;
  Time from = 0;
  Time until = std::numeric_limits<Time>::infinity();

  [[nodiscard]] bool has(LpId lp, Time time) const {
    const auto holds = [&](const Range& range) { return range.first <= lp && lp <= range.last; };
    return from <= time && time < until && (lps.empty() || std::ranges::any_of(lps, holds));
  }
};

}  // namespace tw::engine
