#include "overload.hpp"

#include "tests/traffic/reading.hpp"

namespace traffic::samples {
namespace {

/// Nodes 1 and 2 feed the road 3-4-5, and a link that takes no time leads on to 6.
std::string overload(const std::string& rows, const Profile& profile = {}) {
  return outcome([&](Warnings& warnings) {
    Network network =
        read_tntp_network({"net", "1 3 900 1 1\n2 3 0 1 1\n3 4 1000 1 1\n4 5 500 1 1\n5 6 2 0 0\n"}, {}, warnings);
    const Demand demand = read_demand({"trips", rows}, network, warnings);
    warn_of_overload(RoadMap{std::move(network), 0, demand, warnings, profile}, demand, false, warnings);
    return std::string{};
  });
}

TEST(Overload, NamesTheWorstLinksFirst) {
  EXPECT_EQ(overload("1,4,500\n2,6,500\n"), "");
  const std::string text = overload("1,4,300\n1,6,200\n2,6,400\n3,6,150\n2,4,50\n");
  EXPECT_TRUE(says(text, "demand is above capacity on 2 links"));
  EXPECT_TRUE(says(
      text, R"(link "4" from node "4" to "5", 750 cars an hour for 500; link "3" from node "3" to "4", 1100 cars)"));
}

TEST(Overload, IsJudgedAtThePeak) {
  const std::string periods = "o,d,volume,time_period\n1,4,600,0700_0800\n2,4,300,0800_0830\n";
  EXPECT_EQ(overload(periods), "");
  EXPECT_TRUE(says(overload(replaced(periods, "0800_0830", "0745_0815")), "1200 cars an hour for 1000"));
  EXPECT_TRUE(says(overload("2,4,600\n", {{{0, 60}, 1}, {{60, 120}, 2}}), "1200 cars an hour for 1000"));
}

}  // namespace
}  // namespace traffic::samples
