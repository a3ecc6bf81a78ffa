#include "road_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "input/text.hpp"
#include "input/text_file.hpp"
#include "locality.hpp"

namespace traffic {
namespace {

/// A junction with a longer gap between cars has none in any run, and its gaps could overflow.
constexpr double kLongestGapS = 1e30;

double piece_count(const Link& link, double segment_m) {
  return segment_m == 0 ? 1 : std::max(std::ceil(link.length_m / segment_m), 1.0);
}

void check_segment_count(const Network& network, double segment_m) {
  double count = 0;
  for (const Link& link : network.links) count += piece_count(link, segment_m);
  if (count <= kMaxSegments) return;
  refuse(fmt::format("--segment-km {:g} makes {:.0f} segments, past the limit of {}; check it and --length-unit",
                     segment_m / 1000, count, kMaxSegments));
}

void check_entry_rate(double per_hour, std::string_view option) {
  if (per_hour <= kMaxCarsPerHour) return;
  refuse(
      fmt::format("{:g} cars an hour would enter, past the limit of {:g}; see {}", per_hour, kMaxCarsPerHour, option));
}

}  // namespace

RoadMap::RoadMap(Network network, double segment_m, double mean_gap_s, Profile profile)
    : network_(std::move(network)), profile_(std::move(profile)) {
  check_segment_count(network_, segment_m);
  std::vector<Junction> entries(network_.nodes.size());
  double per_hour = 0;
  for (const Link& link : network_.links) {
    if (entries[link.from].mean_gap_s != 0) continue;
    entries[link.from] = {link.from, mean_gap_s / network_.nodes[link.from].entry_weight};
    per_hour += kHourS / entries[link.from].mean_gap_s;
  }
  check_entry_rate(per_hour * peak_factor(profile_), "--arrival-gap");
  std::erase_if(entries, [](const Junction& junction) { return junction.mean_gap_s == 0; });
  place(entries, segment_m);
}

RoadMap::RoadMap(Network network, double segment_m, const Demand& demand, Warnings& warnings, Profile profile)
    : network_(std::move(network)), profile_(std::move(profile)) {
  check_segment_count(network_, segment_m);
  std::vector<Junction> entries;
  double per_hour = 0;
  for (std::uint32_t index = 0; index < demand.size(); ++index) {
    const Flow& flow = demand[index];
    per_hour += flow.per_hour;
    if (entries.empty() || entries.back().node != flow.origin || entries.back().period != flow.period) {
      entries.push_back({.node = flow.origin, .first_flow = index, .period = flow.period});
      last_entry_s_ = std::max<double>(last_entry_s_, flow.period.end_s);
    }
    Junction& junction = entries.back();
    ++junction.flow_count;
    running_volumes_.push_back(flow.per_hour + (junction.first_flow == index ? 0 : running_volumes_.back()));
    junction.mean_gap_s = kHourS / running_volumes_.back();
  }
  check_entry_rate(per_hour * peak_factor(profile_), "--demand-scale");
  routes_ = Routes{network_, demand};
  report_unreachable(demand, warnings);
  place(entries, segment_m);
}

Routes::Target RoadMap::pick_target(const Junction& junction, double uniform) const {
  const auto first = running_volumes_.begin() + junction.first_flow;
  const auto last = first + (junction.flow_count - 1);
  return routes_.target_of(
      static_cast<std::size_t>(std::upper_bound(first, last, uniform * *last) - running_volumes_.begin()));
}

// Each node's junctions are followed by the segments that leave it.
void RoadMap::place(const std::vector<Junction>& entries, double segment_m) {
  if (!profile_.empty()) last_entry_s_ = profile_.back().period.end_s;
  const Adjacency leaving{network_, &Link::from};
  std::vector<SiteIndex> first_sites(network_.links.size());
  for (const NodeIndex node : order_by_locality(network_)) {
    for (auto entry = std::ranges::lower_bound(entries, node, {}, &Junction::node);
         entry != entries.end() && entry->node == node; ++entry) {
      if (!(entry->mean_gap_s > 0 && entry->mean_gap_s < kLongestGapS)) continue;
      sites_.push_back({static_cast<std::uint32_t>(junctions_.size()), true});
      junctions_.push_back(*entry);
    }
    for (const LinkIndex link : leaving[node]) {
      first_sites[link] = static_cast<SiteIndex>(sites_.size());
      add_segments(link, segment_m);
    }
  }
  for (NodeIndex node = 0; node < network_.nodes.size(); ++node) {
    for (const LinkIndex link : leaving[node]) exits_.push_back({first_sites[link], network_.links[link].to});
    first_exits_.push_back(static_cast<std::uint32_t>(exits_.size()));
    passable_.push_back(network_.nodes[node].passable);
  }
}

void RoadMap::add_segments(LinkIndex index, double segment_m) {
  const Link& link = network_.links[index];
  const auto pieces = static_cast<std::uint32_t>(piece_count(link, segment_m));
  const double headway_s = link.capacity_per_hour == 0 ? 0 : kHourS / std::max(link.capacity_per_hour, 1.0);
  for (std::uint32_t piece = 1; piece <= pieces; ++piece) {
    sites_.push_back({static_cast<std::uint32_t>(segments_.size()), false});
    segments_.push_back({link.free_time_s / pieces, headway_s, index, link.from, link.to, piece == 1, piece == pieces});
  }
}

void RoadMap::report_unreachable(const Demand& demand, Warnings& warnings) const {
  const Flow* first = nullptr;
  std::size_t pairs = 0;
  double trips = 0;
  for (std::size_t index = 0; index < demand.size(); ++index) {
    if (routes_.target_of(index) != Routes::kUnreachable) continue;
    if (pairs++ == 0) first = &demand[index];
    const Period period = demand[index].period;
    trips += demand[index].per_hour * (period.whole_run() ? 1 : period.hours());
  }
  if (first == nullptr) return;
  warnings.push_back(
      fmt::format("{:g} trips{} are unreachable: no route joins {} of the {} pairs, such as node {} to {}", trips,
                  first->period.whole_run() ? " an hour" : "", pairs, demand.size(),
                  shown(network_.nodes[first->origin].id), shown(network_.nodes[first->destination].id)));
}

}  // namespace traffic
