#include "link_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "input/units.hpp"

namespace traffic {
namespace {

tw::Time interval_start(const Setup& setup, std::size_t index) {
  return setup.warmup + static_cast<double>(index) * setup.link_interval;
}

struct Figures {
  Figures(const Link& link, const Crossings& crossings, double duration_s) {
    const auto cars = static_cast<double>(crossings.cars);
    const double hours = duration_s / kHourS;
    if (hours > 0) flow_per_hour = cars / hours;
    if (crossings.total_time_s > 0)
      speed_kmh = fmt::format("{:.6g}", link.length_m * cars / crossings.total_time_s / kKmhInMps);
    if (crossings.cars > 0) time_s = fmt::format("{:.6g}", crossings.total_time_s / cars);
  }

  double flow_per_hour = 0;
  /// A mean of nothing is an empty cell, which no spreadsheet takes for zero.
  std::string speed_kmh;
  std::string time_s;
};

}  // namespace

Crossings& LinkStatistics::interval_at(const Setup& setup, tw::Time now) {
  // The bounds are those that the table shows, which a division could miss by a rounding.
  while (interval_start(setup, intervals_.size()) <= now) intervals_.emplace_back();
  return intervals_.back();
}

void LinkStatistics::report(tw::Context& ctx, const Setup& setup, const Segment& segment) const {
  if (!segment.ends_link) return;
  const Network& network = setup.map->network();
  const Link& link = network.links[segment.link];
  const std::string& from = network.nodes[link.from].id;
  const std::string& to = network.nodes[link.to].id;
  // A run ends early once its last car has left, and the roads are then empty until the end time.
  const tw::Time end = std::isinf(setup.end_time) ? ctx.now() : setup.end_time;
  const Figures whole{link, total_, end - setup.warmup};
  ctx.record(setup.links, link.id, from, to, link.name, std::round(link.length_m * 1000) / 1e6, total_.cars,
             whole.flow_per_hour, whole.speed_kmh, whole.time_s);
  for (std::size_t index = 0; setup.link_interval > 0 && interval_start(setup, index) < end; ++index) {
    const Crossings crossings = index < intervals_.size() ? intervals_[index] : Crossings{};
    const tw::Time start = interval_start(setup, index);
    const tw::Time stop = std::min(interval_start(setup, index + 1), end);
    const Figures part{link, crossings, stop - start};
    ctx.record(setup.link_intervals, link.id, from, to, start, stop, crossings.cars, part.flow_per_hour, part.speed_kmh,
               part.time_s);
  }
}

}  // namespace traffic
