// What all cells share and none changes. Times are in seconds.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <tw/tw.hpp>
#include <vector>

namespace pcs {

using CellId = std::uint32_t;

struct Parameters {
  CellId cells;
  CellId cells_per_lp;
  std::uint32_t channels;
  double utilization;
  tw::Time call_duration;
  /// The mean stay in a cell, for each mobility class.
  std::vector<tw::Time> residence;
  tw::Time fading_period;
  /// Whether a set-up finds the powers of all the cell's calls, or only its own.
  bool joint_power;
};

struct Setup : Parameters {
  tw::Topology map;
  tw::Time warmup;
  /// For each mobility class and cell, from `steady_load`.
  std::vector<std::vector<double>> load;

  tw::Counter calls, blocked, handoffs, dropped, completed, outages;
  tw::Tally power_mw, sinr_db;
  tw::Table<CellId, std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t, std::uint32_t> table;

  [[nodiscard]] tw::LpId lp_of(CellId cell) const { return cell / cells_per_lp; }
  [[nodiscard]] double offered_load() const { return utilization * channels; }
};

/// The mean number of calls of one mobility class in each cell, were channels unlimited. It is not even: calls
/// drift away from the border, whose cells have fewer neighbours to be reached from.
inline std::vector<double> steady_load(const Setup& setup, tw::Time residence) {
  constexpr int kMostSweeps = 100;
  constexpr double kTolerance = 1e-3;
  const double offered = setup.offered_load() / static_cast<double>(setup.residence.size());
  const double moves = setup.call_duration / (setup.call_duration + residence);
  std::vector<double> load(setup.cells, offered);
  if (setup.cells == 1) return load;

  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    std::vector<double> next(setup.cells, (1 - moves) * offered);
    for (CellId cell = 0; cell < setup.cells; ++cell) {
      const tw::Neighbours around = setup.map.neighbours(cell);
      for (const CellId other : around) next[other] += moves * load[cell] / static_cast<double>(around.size());
    }
    const bool settled =
        std::ranges::equal(load, next, [&](double a, double b) { return std::abs(a - b) <= kTolerance * offered; });
    load.swap(next);
    if (settled) break;
  }
  return load;
}

}  // namespace pcs
