#include "input/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "input/text.hpp"

namespace traffic {
namespace {

double median(std::vector<double>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

std::optional<double> length_unit_m(std::string_view name) {
  const std::string word = keyword(name);
  if (is_one_of(word, {"km", "kilometer", "kilometers", "kilometre", "kilometres"})) return 1000;
  if (is_one_of(word, {"m", "meter", "meters", "metre", "metres"})) return 1;
  if (is_one_of(word, {"mi", "mile", "miles"})) return kMileM;
  if (is_one_of(word, {"ft", "foot", "feet"})) return 0.3048;
  return std::nullopt;
}

std::optional<double> time_unit_s(std::string_view name) {
  const std::string word = keyword(name);
  if (is_one_of(word, {"h", "hr", "hour", "hours"})) return kHourS;
  if (is_one_of(word, {"min", "minute", "minutes"})) return 60;
  if (is_one_of(word, {"s", "sec", "second", "seconds"})) return 1;
  return std::nullopt;
}

std::optional<double> speed_unit_mps(std::string_view name) {
  const std::string word = keyword(name);
  if (is_one_of(word, {"kmh", "kph", "kmph", "kmhr", "kilometersperhour", "kilometresperhour"})) return kKmhInMps;
  if (is_one_of(word, {"mph", "mih", "mihr", "milesperhour"})) return kMileM / kHourS;
  if (is_one_of(word, {"ms", "mps", "meterspersecond", "metrespersecond"})) return 1;
  return std::nullopt;
}

void check_plausible(const Network& network, std::string_view file, std::string_view options, Warnings& warnings) {
  std::vector<double> lengths_km;
  std::vector<double> speeds_kmh;
  for (const Link& link : network.links) {
    if (link.length_m == 0 || link.free_time_s == 0) continue;
    lengths_km.push_back(link.length_m / 1000);
    speeds_kmh.push_back(link.length_m / link.free_time_s / kKmhInMps);
  }
  if (lengths_km.empty()) return;
  const double length_km = median(lengths_km);
  const double speed_kmh = median(speeds_kmh);
  // A few links may each join two cities, but thousands do not.
  const double longest_km = lengths_km.size() < 1000 ? 150 : 20;
  if (length_km >= 0.003 && length_km <= longest_km && speed_kmh >= 5 && speed_kmh <= 200) return;
  warnings.push_back(
      fmt::format("{}: the median link is {:.6g} km long and the median speed is {:.6g} km/h, so the units may be "
                  "wrong; set {}",
                  file, length_km, speed_kmh, options));
}

}  // namespace traffic
