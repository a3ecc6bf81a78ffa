// Small files of every kind that tw-traffic reads, and what it makes of them as text.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "input/readers.hpp"

namespace traffic::samples {

inline const std::string kTntp =
    "<NUMBER OF ZONES> 2\n<NUMBER OF NODES> 5\n<FIRST THRU NODE> 3\n<NUMBER OF LINKS> 4\n<END OF METADATA>\n\n"
    "~\tfrom\tto\tcapacity\tlength\ttime\tb\tpower\t;\n"
    "\t1\t3\t9000\t0\t0\t0.15\t4\t;\n"
    "\t3\t4\t1800.5\t1.25\t1.5\t0.15\t4\t;\n"
    "\t4\t2\t2000\t2.125\t2\t0.15\t4\t;\n"
    "\t4\t3\t2000\t1.25\t2.5\t0.15\t4\t;\n";

inline const std::string kTrips =
    "<NUMBER OF ZONES> 2\n<TOTAL OD FLOW> 137.5\n<END OF METADATA>\n\n"
    "Origin 1\n 1 : 7.0; 2 : 100.5;\n"
    "Origin 2\n 1 : 30.0; 2 : 0.0;\n";

inline const std::string kCsvTrips = "origin,destination,volume\n1,1,7\n1,2,100.5\n2,1,30\n";

inline const std::string kNodes = "node_id,x_coord,y_coord,zone_id\nA 1,0,45,z1\nB,0,46,\nC,1,46,z2\n";
inline const std::string kLinks =
    "link_id,name,from_node_id,to_node_id,directed,length,free_speed,capacity,lanes\n"
    "10,\"High St, north\",A 1,B,1,1.5,60,900,2\n"
    "20,Rue Béla,B,C,0,2.125,45,,\n";
inline const std::string kConfig = "dataset_name,long_length,speed,crs\nsample,kilometer,kph,4326\n";

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// A line for each link: id, name, ends, metres, seconds, capacity.
inline std::string describe(const Network& network) {
  std::string text;
  for (const Link& link : network.links) {
    text += fmt::format("{} [{}] {}>{} {:g} {:g} {:g}\n", link.id, link.name, network.nodes[link.from].id,
                        network.nodes[link.to].id, link.length_m, link.free_time_s, link.capacity_per_hour);
  }
  return text;
}

inline std::string describe(const Network& network, const Demand& demand) {
  std::string text;
  for (const Flow& flow : demand) {
    text += fmt::format("{}>{} {:g}", network.nodes[flow.origin].id, network.nodes[flow.destination].id, flow.per_hour);
    text += flow.period.whole_run() ? "\n" : fmt::format(" from {} to {}\n", flow.period.start_s, flow.period.end_s);
  }
  return text;
}

}  // namespace traffic::samples
