// A GMNS network: node.csv, link.csv and perhaps config.csv.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "input/csv_table.hpp"
#include "input/link_ids.hpp"
#include "input/readers.hpp"
#include "input/text.hpp"

namespace traffic {
namespace {

using enum CsvColumn::Kind;
using enum CsvColumn::Need;
using Row = CsvTable::Row;

enum ConfigColumn : std::uint8_t { kLengthUnit, kSpeedUnit, kCrs };
// The last two only mark the header of a file that has none of the others.
constexpr std::array<CsvColumn, 5> kConfigColumns{
    {{"long_length"}, {"speed"}, {"crs"}, {"dataset_name"}, {"version_number"}}};

enum NodeColumn : std::uint8_t { kNodeId, kZone, kNodeType, kX, kY };
constexpr std::array<CsvColumn, 5> kNodeColumns{
    {{"node_id", text, required}, {"zone_id"}, {"node_type"}, {"x_coord", number}, {"y_coord", number}}};

enum LinkColumn : std::uint8_t {
  kId,
  kName,
  kFrom,
  kTo,
  kDirected,
  kLength,
  kSpeed,
  kTime,
  kCapacity,
  kLanes,
  kUses,
  kType,
  kTypeName,
  kFacility
};
constexpr std::array<CsvColumn, 14> kLinkColumns{{{"link_id"},
                                                  {"name"},
                                                  {"from_node_id from_node", text, required},
                                                  {"to_node_id to_node", text, required},
                                                  {"directed"},
                                                  {"length", number},
                                                  {"free_speed", number},
                                                  {"free_flow_time vdf_fftt", number},
                                                  {"capacity", number},
                                                  {"lanes", number},
                                                  {"allowed_uses"},
                                                  {"link_type"},
                                                  {"link_type_name"},
                                                  {"facility_type"}}};

constexpr double kUsualSpeedKmh = 50;
constexpr double kUsualLaneCapacityPerHour = 1800;

bool is_directed(const Row& row) {
  const std::string value = lowercase(row.text(kDirected));
  if (whole_number(value) == 0 || is_one_of(value, {"false", "f", "no", "n", "falsch", "faux", "falso"})) return false;
  if (whole_number(value) == 1 ||
      is_one_of(value, {"", "true", "t", "yes", "y", "wahr", "vrai", "vero", "verdadero"})) {
    return true;
  }
  row.fail(fmt::format("directed {} is neither true nor false", shown(row.text(kDirected))));
}

/// Files name their own groups of uses, so a link is open unless all of its uses are known not to be cars.
bool allows_cars(const Row& row) {
  std::vector<std::string_view> uses;
  split(row.text(kUses), ",;| ", uses);
  return uses.empty() || !std::ranges::all_of(uses, [](std::string_view use) {
           return is_one_of(keyword(use),
                            {"walk", "ped", "pedestrian", "bike", "bicycle", "bus", "rail", "tram", "transit"});
         });
}

/// A connector joins a zone to the roads, and is no road itself.
bool is_connector(const Row& row) {
  return std::ranges::any_of(std::array{kType, kTypeName, kFacility}, [&](LinkColumn column) {
    const std::string type = lowercase(row.text(column));
    return type.find("connector") != std::string::npos || type.find("centroid") != std::string::npos;
  });
}

/// A cell's own unit comes before the `usual` one.
double measure(const Row& row, LinkColumn column, std::optional<double> (*size_of)(std::string_view), double usual) {
  const auto [amount, unit] = row.measure(column);
  const std::optional<double> size = unit.empty() ? usual : size_of(unit);
  if (!size) row.fail(fmt::format("{} {} has an unknown unit", kLinkColumns[column].name(), shown(row.text(column))));
  return amount * *size;
}

double great_circle_m(const Row& from, const Row& to) {
  constexpr double kEarthRadiusM = 6'371'000;
  const auto radians = [](const Row& node, NodeColumn axis) {
    const double degrees = node.number(axis);
    if (std::abs(degrees) > (axis == kX ? 360 : 90)) node.fail("the coordinates are not degrees, as the crs says");
    return degrees * std::numbers::pi / 180;
  };
  const auto haversine = [&](NodeColumn axis) {
    return std::pow(std::sin((radians(to, axis) - radians(from, axis)) / 2), 2);
  };
  const double h = haversine(kY) + std::cos(radians(from, kY)) * std::cos(radians(to, kY)) * haversine(kX);
  return 2 * kEarthRadiusM * std::asin(std::sqrt(std::clamp(h, 0.0, 1.0)));
}

class GmnsReader {
 public:
  GmnsReader(const GmnsFiles& files, const Units& units)
      : files_(files),
        units_(units),
        nodes_(files.nodes, kNodeColumns, kMaxNodes),
        links_(files.links, kLinkColumns, kMaxLinks) {}

  Network read(Warnings& warnings, ZoneNodes zone_nodes) {
    settle_units();
    read_nodes();
    for (std::size_t index = 0; index < links_.size(); ++index) read_link(links_[index], index);
    if (network_.links.empty()) {
      files_.links.fail(links_.header_line(),
                        fmt::format("the file has no link that cars may use{}",
                                    without_lanes_ == 0 ? "" : "; those with lanes 0 are closed"));
    }
    settle_zones(network_, zone_marks_, zone_nodes, files_.nodes.name(), warnings);
    const auto warn = [&](std::size_t count, std::string_view what) {
      if (count != 0) warnings.push_back(fmt::format("{}: {} links {}", files_.links.name(), count, what));
    };
    warn(not_for_cars_, "are not for cars and are left out");
    warn(without_lanes_, "have lanes 0 and are closed to cars");
    warn(link_ids_.borrowed(),
         fmt::format("have the link_id of another road, the first on line {}; only their nodes tell them apart",
                     link_ids_.first_borrowed_line()));
    warn(without_speed_, fmt::format("have no free_speed and get {} km/h", kUsualSpeedKmh));
    warn(without_length_, "have no length and get the distance between their nodes");
    check_plausible(network_, files_.links.name(), "--length-unit and --speed-unit", warnings);
    return std::move(network_);
  }

 private:
  /// The user's word comes first, then a heading's, then that of config.csv.
  void settle_units() {
    const auto take = [](std::optional<double>& unit, auto parse, std::string_view name, std::string_view option,
                         const TextFile& file, std::size_t line) {
      if (unit || name.empty()) return;
      unit = parse(name);
      if (!unit) file.fail(line, fmt::format("the unit {} is unknown; set {}", shown(name), option));
    };
    const std::size_t header = links_.header_line();
    take(units_.length_m, length_unit_m, links_.unit(kLength), "--length-unit", files_.links, header);
    take(units_.speed_mps, speed_unit_mps, links_.unit(kSpeed), "--speed-unit", files_.links, header);
    take(units_.time_s, time_unit_s, links_.unit(kTime), "--time-unit", files_.links, header);
    if (files_.config) {
      const CsvTable config{*files_.config, kConfigColumns, kMaxNodes};
      if (config.size() > 1) config[1].fail("there is a second row of settings");
      if (config.size() != 0) {
        const Row row = config[0];
        take(units_.length_m, length_unit_m, row.text(kLengthUnit), "--length-unit", *files_.config, row.line());
        take(units_.speed_mps, speed_unit_mps, row.text(kSpeedUnit), "--speed-unit", *files_.config, row.line());
        in_degrees_ = is_one_of(keyword(row.text(kCrs)), {"4326", "epsg4326", "wgs84"});
      }
    }
    length_m_ = units_.length_m.value_or(kMileM);
    speed_mps_ = units_.speed_mps.value_or(length_m_ == 1 || length_m_ == 1000 ? kKmhInMps : kMileM / kHourS);
  }

  void read_nodes() {
    for (NodeIndex node = 0; node < nodes_.size(); ++node) {
      const Row row = nodes_[node];
      if (!network_.node_ids.add(row.id(kNodeId), node)) {
        row.fail(fmt::format("node_id {} is used twice", shown(row.text(kNodeId))));
      }
      network_.nodes.push_back({std::string{row.text(kNodeId)}, keyword(row.text(kNodeType)) != "centroid"});
      zone_marks_.push_back({row.text(kZone)});
    }
  }

  [[nodiscard]] NodeIndex node(const Row& row, LinkColumn column) const {
    const std::optional<NodeIndex> found = network_.node_ids.find(row.id(column));
    if (!found) {
      row.fail(
          fmt::format("{} {} is not in {}", kLinkColumns[column].name(), shown(row.text(column)), files_.nodes.name()));
    }
    return *found;
  }

  void read_link(const Row& row, std::size_t index) {
    Link link{std::string{row.text(kId)}, std::string{row.text(kName)}, node(row, kFrom), node(row, kTo)};
    const bool has_id = !links_.heading(kId).empty();
    link.id = has_id ? std::string{row.id(kId)} : std::to_string(index + 1);
    if (!allows_cars(row)) {
      ++not_for_cars_;
      return;
    }
    if (row.has(kLanes) && row.amount(kLanes) == 0) {
      ++without_lanes_;
      return;
    }
    const bool directed = is_directed(row);
    if (has_id) link_ids_.add(row, row.text(kId), link, directed);
    bool ZoneMarks::*const touched = is_connector(row) ? &ZoneMarks::on_connector : &ZoneMarks::on_road;
    zone_marks_[link.from].*touched = true;
    zone_marks_[link.to].*touched = true;
    link.length_m = length_m(row, link);
    link.free_time_s = free_time_s(row, link.length_m);
    if (!(link.length_m <= kMaxLinkLengthM && link.free_time_s <= kMaxLinkTimeS)) {
      row.fail(fmt::format("the link is past the limit of {:g} m or {:g} s", kMaxLinkLengthM, kMaxLinkTimeS));
    }
    const double capacity = (row.has(kCapacity) ? row.amount_or_infinity(kCapacity) : kUsualLaneCapacityPerHour) *
                            (row.has(kLanes) ? std::max(row.amount(kLanes), 1.0) : 1);
    link.capacity_per_hour = std::isinf(capacity) ? 0 : capacity;
    network_.links.push_back(link);
    if (!directed) {
      std::swap(link.from, link.to);
      network_.links.push_back(std::move(link));
    }
    if (network_.links.size() > kMaxLinks) row.fail(fmt::format("more than the limit of {} links", kMaxLinks));
  }

  double length_m(const Row& row, const Link& link) {
    if (row.has(kLength)) return measure(row, kLength, length_unit_m, length_m_);
    if (!in_degrees_) row.fail("length is missing, and config.csv does not give the crs 4326 to work it out from");
    ++without_length_;
    return great_circle_m(nodes_[link.from], nodes_[link.to]);
  }

  double free_time_s(const Row& row, double length_m) {
    const double speed_mps = row.has(kSpeed) ? measure(row, kSpeed, speed_unit_mps, speed_mps_) : 0;
    if (speed_mps > 0) return length_m / speed_mps;
    if (row.has(kTime)) return row.amount(kTime) * units_.time_s.value_or(60);
    ++without_speed_;
    return length_m / (kUsualSpeedKmh * kKmhInMps);
  }

  const GmnsFiles& files_;
  Units units_;
  CsvTable nodes_;
  CsvTable links_;
  Network network_;
  LinkIds link_ids_;
  std::vector<ZoneMarks> zone_marks_;
  double length_m_ = 0;
  double speed_mps_ = 0;
  bool in_degrees_ = false;
  std::size_t not_for_cars_ = 0;
  std::size_t without_lanes_ = 0;
  std::size_t without_speed_ = 0;
  std::size_t without_length_ = 0;
};

}  // namespace

Network read_gmns_network(const GmnsFiles& files, const Units& units, Warnings& warnings, ZoneNodes zone_nodes) {
  return GmnsReader{files, units}.read(warnings, zone_nodes);
}

}  // namespace traffic
