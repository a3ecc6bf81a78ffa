// Damages the sample files at random. Each must be refused with its name and a line, or give a network that can run.
// TW_FUZZ_ROUNDS sets how many seeds are tried.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <random>
#include <tw/types.hpp>

#include "input/text.hpp"
#include "overload.hpp"
#include "road_map.hpp"
#include "tests/traffic/samples.hpp"

namespace traffic::samples {
namespace {

using namespace std::string_view_literals;

constexpr auto kSplinters = std::to_array<std::string_view>({"\n",
                                                             "\r",
                                                             "\t",
                                                             " ",
                                                             ",",
                                                             ";",
                                                             ":",
                                                             "\"",
                                                             "\"\"",
                                                             "~",
                                                             "<",
                                                             ">",
                                                             "(",
                                                             ".",
                                                             "-",
                                                             "e",
                                                             "0",
                                                             "1",
                                                             "9",
                                                             "inf",
                                                             "nan",
                                                             "1e308",
                                                             "1e-320",
                                                             "1,234",
                                                             "18446744073709551616",
                                                             "4294967296",
                                                             "Origin",
                                                             "Total",
                                                             "<END OF METADATA>",
                                                             "centroid",
                                                             "['",
                                                             " mph",
                                                             "\0"sv,
                                                             "\xff\xfe",
                                                             "\xef\xbb\xbf",
                                                             "\xc2",
                                                             "\xe2\x80",
                                                             "\x81"});

void damage(std::string& text, std::mt19937& random) {
  const std::size_t at = random() % (text.size() + 1);
  const std::string_view splinter = kSplinters[random() % kSplinters.size()];
  switch (random() % 8) {
    case 0:
      text.resize(at);
      break;
    case 1:
      text.erase(at, random() % 20);
      break;
    case 2:
      text.insert(at, text.substr(random() % (text.size() + 1), random() % 60));
      break;
    case 3:
      text.replace(at, 1, 1, static_cast<char>(random()));
      break;
    case 4:
    case 5:
      text.insert(at, splinter);
      break;
    default:
      if (const std::size_t first = text.find_first_of("0123456789", at); first != std::string::npos) {
        text.replace(first, text.find_first_not_of("0123456789.", first) - first, splinter);
      }
  }
}

bool names_file_and_line(std::string_view message) {
  std::vector<std::string_view> parts;
  split(message, ":", parts);
  return parts.size() >= 3 && parts[0] == "file" && all_digits(parts[1]) && message.find('\n') == std::string::npos;
}

bool can_run(const RoadMap& map) {
  const auto is_time = [](double x) { return std::isfinite(x) && x >= 0; };
  for (SiteIndex site = 0; site < map.site_count(); ++site) {
    if (const Junction* junction = map.junction(site)) {
      if (!is_time(junction->mean_gap_s) || junction->mean_gap_s == 0) return false;
    } else if (const Segment& segment = *map.segment(site);
               !is_time(segment.free_time_s) || !is_time(segment.headway_s) ||
               !is_time(map.network().links.at(segment.link).length_m) || segment.to >= map.network().nodes.size()) {
      return false;
    }
  }
  return true;
}

Network network_of(const std::vector<std::string>& files, Warnings& warnings) {
  if (files.size() == 2) return read_tntp_network({"file", files[1]}, {}, warnings);
  const GmnsFiles gmns{{"file", files[1]}, {"file", files[2]}, TextFile{"file", files[3]}};
  return read_gmns_network(gmns, {}, warnings);
}

RoadMap read(const std::vector<std::string>& files) {
  Warnings warnings;
  Network network = network_of(files, warnings);
  const Demand demand = read_demand({"file", files[0]}, network, warnings);
  RoadMap map{std::move(network), 0, demand, warnings};
  warn_of_overload(map, demand, false, warnings);
  return map;
}

TEST(Fuzz, DamagedFilesAreRefusedOrCanRun) {
  const std::vector<std::vector<std::string>> sets{
      {kTrips, kTntp},
      {kCsvTrips, kTntp},
      {"o,d,volume,time_period\n1,2,5,0700_0830\n2,1,6,8:00 am - 1:15 pm\n", kTntp},
      {"o;d;volume\nz1;z2;2,5\n", kNodes, kLinks, kConfig}};
  const char* asked = std::getenv("TW_FUZZ_ROUNDS");
  const std::uint64_t rounds = asked == nullptr ? 20'000 : std::stoull(asked);
  std::uint64_t refused = 0;
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    std::mt19937 random{seed};
    std::vector<std::string> files = sets[random() % sets.size()];
    std::string& victim = files[random() % files.size()];
    for (std::size_t count = 1 + random() % 3; count != 0; --count) damage(victim, random);
    try {
      ASSERT_TRUE(can_run(read(files))) << "seed " << seed << ":\n" << victim;
    } catch (const tw::InputError& error) {
      const std::string_view message = error.what();
      ASSERT_TRUE(names_file_and_line(message) || message.find("cars an hour would enter") != std::string::npos)
          << "seed " << seed << ": " << message;
      ++refused;
    } catch (const std::exception& error) {
      FAIL() << "seed " << seed << ": " << error.what();
    }
  }
  EXPECT_GT(refused, rounds / 10);
  EXPECT_LT(refused, rounds - rounds / 10);
}

}  // namespace
}  // namespace traffic::samples
