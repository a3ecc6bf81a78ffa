#include "engine/lp/placement.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace tw::engine {
namespace {

/// More stripes follow a moving load more closely, but cut more messages between neighbours. So their number grows
/// with the square root of a worker's share, between these bounds.
constexpr double kFewestStripesEach = 2;
constexpr double kMostStripesEach = 32;
constexpr double kStripesPerRoot = 0.25;

/// Every event looks its unit up, so the table should be small enough for the cache. It must also be fine enough to
/// deal the smallest type, and to move load between workers later.
constexpr std::uint64_t kFewestUnits = 1024;
constexpr std::uint64_t kUnitsPerWorker = 64;
constexpr std::uint64_t kUnitsPerStripe = 4;
constexpr int kMostUnitsBits = 16;

std::uint64_t stripes_for(std::uint64_t items, std::uint64_t workers) {
  const double each = kStripesPerRoot * std::sqrt(static_cast<double>(items) / static_cast<double>(workers));
  return std::min(items, workers * static_cast<std::uint64_t>(std::clamp(each, kFewestStripesEach, kMostStripesEach)));
}

std::size_t units_for(LpId lps, int unit_bits) { return lps == 0 ? 0 : (std::size_t{lps - 1} >> unit_bits) + 1; }

int choose_unit_bits(const detail::Population& population, std::uint64_t workers) {
  std::vector<std::uint64_t> counts(population.types().size());
  for (const auto& block : population.blocks()) counts[block.type] += block.count;
  std::uint64_t length = population.size() / std::max(kFewestUnits, kUnitsPerWorker * workers);
  for (const std::uint64_t count : counts)
    length = std::min(length, count / stripes_for(count, workers) / kUnitsPerStripe);

  const int most_units_bits = std::max(kMostUnitsBits, static_cast<int>(std::bit_width(kUnitsPerWorker * workers)));
  const int least = static_cast<int>(std::bit_width(population.size() - 1)) - most_units_bits;
  return std::max({0, least, static_cast<int>(std::bit_width(length)) - 1});
}

/// Gives each unit its stripe's number. A unit counts as of the type of its first LP.
Placement stripes_by_type(const detail::Population& population, std::uint64_t workers) {
  Placement placement{.unit_bits = choose_unit_bits(population, workers), .worker_of_unit = {}};
  std::vector<std::uint32_t>& of_unit = placement.worker_of_unit;
  std::vector<std::uint64_t> units(population.types().size());
  for (std::size_t unit = 0; unit < units_for(population.size(), placement.unit_bits); ++unit) {
    of_unit.push_back(population.block_of(static_cast<LpId>(unit << placement.unit_bits)).type);
    ++units[of_unit.back()];
  }

  std::vector<std::uint64_t> first_stripe{0};
  for (const std::uint64_t count : units) {
    first_stripe.push_back(first_stripe.back() + std::min(count, stripes_for(count << placement.unit_bits, workers)));
  }
  std::vector<std::uint64_t> dealt(units.size());
  for (std::uint32_t& each : of_unit) {
    const std::uint32_t type = each;
    const std::uint64_t stripes = first_stripe[type + 1] - first_stripe[type];
    each = static_cast<std::uint32_t>((first_stripe[type] + dealt[type]++ * stripes / units[type]) % workers);
  }
  return placement;
}

/// Gives each LP its stripe's number. The stripes hold about equal numbers of LPs, and no group is split.
Placement stripes_by_hint(std::span<const std::uint32_t> group_of_lp, std::uint64_t workers) {
  std::vector<std::uint64_t> lps_before(std::size_t{std::ranges::max(group_of_lp)} + 2);
  for (const std::uint32_t group : group_of_lp) ++lps_before[group + 1];
  std::partial_sum(lps_before.begin(), lps_before.end(), lps_before.begin());
  const std::uint64_t stripes = stripes_for(lps_before.size() - 1, workers);

  Placement placement;
  for (const std::uint32_t group : group_of_lp) {
    const std::uint64_t middle = (lps_before[group] + lps_before[group + 1]) / 2;
    placement.worker_of_unit.push_back(static_cast<std::uint32_t>(middle * stripes / group_of_lp.size() % workers));
  }
  return placement;
}

}  // namespace

std::vector<int> Placement::ranks_in_use(int ranks, int threads) const {
  std::vector<bool> used(static_cast<std::size_t>(ranks), is_blocks());
  for (const std::uint32_t worker : worker_of_unit) used[worker / static_cast<std::uint32_t>(threads)] = true;
  std::vector<int> in_use{0};
  for (int rank = 1; rank < ranks; ++rank) {
    if (used[static_cast<std::size_t>(rank)]) in_use.push_back(rank);
  }
  return in_use;
}

Placement deal_stripes(const detail::Population& population, std::span<const int> ranks, int threads) {
  if (population.size() == 0) return {};
  const auto each = static_cast<std::uint32_t>(threads);
  const std::uint64_t workers = ranks.size() * each;
  Placement placement = population.hinted_groups().empty() ? stripes_by_type(population, workers)
                                                           : stripes_by_hint(population.hinted_groups(), workers);
  for (std::uint32_t& worker : placement.worker_of_unit) {
    worker = static_cast<std::uint32_t>(ranks[worker / each]) * each + worker % each;
  }
  return placement;
}

Placement placement_of(const IdsByWorker& ids, LpId lps) {
  Placement placement{.unit_bits = static_cast<int>(std::bit_width(lps / (kFewestUnits * 2))), .worker_of_unit = {}};
  for (const std::vector<IdRange>& ranges : ids) {
    for (const IdRange& range : ranges)
      placement.unit_bits = std::min(placement.unit_bits, std::countr_zero(range.first));
  }
  placement.worker_of_unit.resize(units_for(lps, placement.unit_bits));
  for (std::uint32_t worker = 0; worker < ids.size(); ++worker) {
    for (const IdRange& range : ids[worker]) {
      const std::size_t end = units_for(range.end(), placement.unit_bits);
      for (std::size_t unit = range.first >> placement.unit_bits; unit < end; ++unit)
        placement.worker_of_unit[unit] = worker;
    }
  }
  return placement;
}

}  // namespace tw::engine
