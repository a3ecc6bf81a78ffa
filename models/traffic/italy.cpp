#include "italy.hpp"

#include <array>
#include <string>
#include <string_view>

#include "input/text.hpp"
#include "input/units.hpp"

namespace traffic {
namespace {

struct Road {
  std::string_view name;
  std::string_view from;
  std::string_view to;
  double approximate_km;
};

constexpr auto kRoads = std::to_array<Road>({
    {"A5", "Aosta", "Torino", 115},
    {"A4", "Torino", "Novara", 95},
    {"A4", "Novara", "Milano", 50},
    {"A4", "Milano", "Brescia", 95},
    {"A4", "Brescia", "Verona", 65},
    {"A4", "Verona", "Padova", 85},
    {"A4", "Padova", "Venezia", 35},
    {"A4", "Venezia", "Palmanova", 100},
    {"A4", "Palmanova", "Trieste", 50},
    {"A21", "Torino", "Alessandria", 90},
    {"A21", "Alessandria", "Piacenza", 95},
    {"A21", "Piacenza", "Brescia", 85},
    {"A6", "Torino", "Savona", 135},
    {"A10", "Ventimiglia", "Savona", 115},
    {"A10", "Savona", "Genova", 45},
    {"A26", "Genova", "Alessandria", 80},
    {"A26", "Alessandria", "Novara", 75},
    {"A7", "Milano", "Genova", 135},
    {"A9", "Milano", "Como", 45},
    {"A22", "Brennero", "Trento", 135},
    {"A22", "Trento", "Verona", 95},
    {"A22", "Verona", "Modena", 90},
    {"A13", "Padova", "Bologna", 120},
    {"A27", "Venezia", "Belluno", 95},
    {"A23", "Palmanova", "Tarvisio", 120},
    {"A15", "Parma", "La Spezia", 110},
    {"A12", "Genova", "La Spezia", 100},
    {"A12", "La Spezia", "Pisa", 75},
    {"A11", "Pisa", "Firenze", 90},
    {"A1", "Milano", "Piacenza", 60},
    {"A1", "Piacenza", "Parma", 60},
    {"A1", "Parma", "Modena", 55},
    {"A1", "Modena", "Bologna", 40},
    {"A1", "Bologna", "Firenze", 100},
    {"A1", "Firenze", "Orvieto", 160},
    {"A1", "Orvieto", "Roma", 115},
    {"A1", "Roma", "Cassino", 125},
    {"A1", "Cassino", "Napoli", 95},
    {"A3", "Napoli", "Salerno", 55},
    {"A2", "Salerno", "Cosenza", 255},
    {"A2", "Cosenza", "Reggio Calabria", 185},
    {"A14", "Bologna", "Rimini", 115},
    {"A14", "Rimini", "Ancona", 100},
    {"A14", "Ancona", "Pescara", 160},
    {"A14", "Pescara", "Canosa", 235},
    {"A14", "Canosa", "Bari", 70},
    {"A14", "Bari", "Taranto", 75},
    {"A24-A25", "Roma", "Pescara", 205},
    {"A16", "Napoli", "Canosa", 175},
});

constexpr double kSpeedKmh = 110;
constexpr double kCapacityPerHour = 4000;  // Two lanes.

double city_size(std::string_view name) {
  if (is_one_of(name, {"Roma", "Milano"})) return 8;
  if (is_one_of(name, {"Napoli", "Torino"})) return 5;
  return is_one_of(name, {"Bologna", "Firenze", "Genova", "Venezia", "Verona", "Bari"}) ? 2 : 1;
}

}  // namespace

Network italian_motorways(bool by_city_size) {
  Network network;
  const auto junction = [&](std::string_view name) {
    if (const std::optional<NodeIndex> known = network.node_ids.find(name)) return *known;
    const auto node = static_cast<NodeIndex>(network.nodes.size());
    network.node_ids.add(name, node);
    network.nodes.push_back({.id = std::string{name}, .entry_weight = by_city_size ? city_size(name) : 1});
    return node;
  };
  for (const Road& road : kRoads) {
    const double length_m = road.approximate_km * 1000;
    for (const auto& [from, to] : {std::pair{road.from, road.to}, std::pair{road.to, road.from}}) {
      network.links.push_back({std::to_string(network.links.size() + 1), std::string{road.name}, junction(from),
                               junction(to), length_m, length_m / (kSpeedKmh * kKmhInMps), kCapacityPerHour});
    }
  }
  return network;
}

}  // namespace traffic
