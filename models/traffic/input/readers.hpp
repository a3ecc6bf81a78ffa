// The files that road modellers have. Every reader refuses a broken one with its name, the line and the cause.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "input/text_file.hpp"
#include "input/units.hpp"
#include "input/zones.hpp"
#include "network.hpp"

namespace traffic {

struct GmnsFiles {
  TextFile nodes;
  TextFile links;
  std::optional<TextFile> config;
};

Network read_tntp_network(const TextFile& file, const Units& units, Warnings& warnings,
                          ZoneNodes zone_nodes = ZoneNodes::automatic);
Network read_gmns_network(const GmnsFiles& files, const Units& units, Warnings& warnings,
                          ZoneNodes zone_nodes = ZoneNodes::automatic);

using FileReader = std::function<TextFile(const std::string& path)>;

/// A TNTP file, a GMNS folder, or a CSV file in such a folder.
Network read_network(const std::string& path, const FileReader& read, const Units& units, Warnings& warnings,
                     ZoneNodes zone_nodes);

/// TNTP or CSV. A zone that the network declares but no link touches is added to its nodes. Time 0 is the start of
/// the earliest period, if the file has periods.
Demand read_demand(const TextFile& file, Network& network, Warnings& warnings);

/// Never empty. Time 0 is the start of the earliest period.
Profile read_profile(const TextFile& file);

}  // namespace traffic
