// Runs a reader on a text, and gives what came of it as text.
#pragma once

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <string_view>

#include "tests/traffic/samples.hpp"

namespace traffic::samples {

/// What was read and then the warnings, or else the refusal.
template <class Read>
std::string outcome(Read read) {
  try {
    Warnings warnings;
    std::string text = read(warnings);
    for (const std::string& warning : warnings) text += "warning: " + warning + "\n";
    return text;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

inline std::string tntp(const std::string& bytes, const Units& units = {}) {
  return outcome([&](Warnings& warnings) { return describe(read_tntp_network({"net", bytes}, units, warnings)); });
}

inline Network gmns_network(const std::string& links, const std::string& nodes, const std::string& config,
                            const Units& units, Warnings& warnings) {
  GmnsFiles files{{"nodes", nodes}, {"links", links}, {}};
  if (!config.empty()) files.config.emplace("config", config);
  return read_gmns_network(files, units, warnings);
}

inline std::string gmns(const std::string& links, const std::string& nodes = kNodes,
                        const std::string& config = kConfig, const Units& units = {}) {
  return outcome([&](Warnings& warnings) { return describe(gmns_network(links, nodes, config, units, warnings)); });
}

inline std::string trips(const std::string& bytes, const std::string& gmns_nodes = "") {
  return outcome([&](Warnings& warnings) {
    Network network = gmns_nodes.empty() ? read_tntp_network({"net", kTntp}, {}, warnings)
                                         : gmns_network(kLinks, gmns_nodes, kConfig, {}, warnings);
    const Demand demand = read_demand({"trips", bytes}, network, warnings);
    return describe(network, demand);
  });
}

inline testing::AssertionResult says(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text;
}

}  // namespace traffic::samples
