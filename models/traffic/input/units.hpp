// The units of a network file.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "network.hpp"

namespace traffic {

inline constexpr double kMileM = 1609.344;
inline constexpr double kKmhInMps = 1000 / kHourS;

/// What the user said, in metres and seconds. It overrides what a file says.
struct Units {
  std::optional<double> length_m;
  std::optional<double> time_s;
  std::optional<double> speed_mps;
};

/// The size of the unit of this name, if it is one.
std::optional<double> length_unit_m(std::string_view name);
std::optional<double> time_unit_s(std::string_view name);
std::optional<double> speed_unit_mps(std::string_view name);

/// Warns if the typical link is too long, short, fast or slow for a road. `options` are those that could mend it.
void check_plausible(const Network& network, std::string_view file, std::string_view options, Warnings& warnings);

}  // namespace traffic
