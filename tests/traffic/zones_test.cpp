// Which nodes are taken for centroids.
#include "tests/traffic/reading.hpp"

namespace traffic::samples {
namespace {

std::string centroids_of(const Network& network) {
  std::string text;
  for (const Node& node : network.nodes) text += node.passable ? "" : node.id + " ";
  return text;
}

/// `links` are rows of two nodes, whether the link is one-way, and its type.
std::string centroids(const std::string& nodes, const std::string& links, ZoneNodes said = ZoneNodes::automatic) {
  return outcome([&](Warnings& warnings) {
    const GmnsFiles files{{"nodes", "node_id,zone_id,node_type\n" + nodes},
                          {"links", "from_node_id,to_node_id,directed,facility_type,length,free_speed\n" +
                                        replaced(links, "\n", ",1,30\n")},
                          {}};
    return centroids_of(read_gmns_network(files, {}, warnings, said));
  });
}

/// Zones 1 and 2 hang off the ends of the road a-b-c, and zone 3 could be a short cut from a to c.
const std::string kZones = "1,1,\n2,2,\n3,3,\na,,\nb,,\nc,,\n";
const std::string kRoad = "a,b,0,\nb,c,0,\n";
const std::string kSpurs = "1,a,0,T\n2,c,0,T\n3,a,0,T\n3,c,0,T\n";
const std::string kGuess = "warning: nodes: no centroid is marked, and the nodes of 1 zones are taken for ";

TEST(Zones, OnConnectorsAloneAreCentroids) {
  const std::string links = kRoad + replaced(kSpurs, "T", "Zonal Connector");
  EXPECT_EQ(centroids(kZones, links), "3 ");
  EXPECT_EQ(centroids("a,z,\n1,1,\n2,2,\n3,z,\nb,z,\nc,,\n", links), "3 ");
  EXPECT_EQ(centroids(replaced(kZones, "b,,", "b,4,"), links), "3 ");
}

TEST(Zones, BesideAWholeNetworkAreTakenForCentroids) {
  for (const std::string& nodes : {kZones, replaced(kZones, ",,", ",0,"), replaced(kZones, ",,", ",3,")}) {
    EXPECT_TRUE(says(centroids(nodes, kRoad + kSpurs),
                     "3 " + kGuess + "centroids, which no car drives through; set --zone-nodes"));
  }
}

TEST(Zones, ThatTheRoadsNeedAreTakenForJunctions) {
  EXPECT_TRUE(centroids(kZones, kSpurs).starts_with(kGuess + "junctions"));
  EXPECT_TRUE(centroids(kZones, kSpurs + "a,b,1,\nb,c,1,\n").starts_with(kGuess + "junctions"));
  EXPECT_TRUE(centroids(kZones, kRoad + "1,a,0,\n2,3,0,\n3,a,0,\n2,a,0,\n").starts_with("warning"));
}

TEST(Zones, NeedNoGuessWhereItCannotMatterOrTheFileMarksThem) {
  EXPECT_EQ(centroids("1,1,\n2,2,\n3,3,\n", "1,2,0,\n2,3,0,\n3,1,0,\n"), "");
  EXPECT_EQ(centroids(kZones, kRoad + "1,a,0,\n2,c,0,\n3,b,0,\n"), "");
  EXPECT_EQ(centroids(replaced(kZones, "1,1,", "1,1,centroid"), kRoad + kSpurs), "1 ");
}

TEST(Zones, AreWhatTheUserSays) {
  EXPECT_EQ(centroids(kZones, kSpurs, ZoneNodes::centroids), "3 ");
  EXPECT_EQ(centroids(replaced(kZones, "1,1,", "1,1,centroid"), kRoad + kSpurs, ZoneNodes::junctions), "");
  const auto of_tntp = [](const std::string& text, ZoneNodes said) {
    return outcome([&](Warnings& warnings) {
      return centroids_of(read_tntp_network({"net", text}, {}, warnings, said));
    });
  };
  EXPECT_EQ(of_tntp(kTntp, ZoneNodes::junctions), "");
  EXPECT_EQ(of_tntp(replaced(kTntp, "NODE> 3", "NODE> 1"), ZoneNodes::centroids), "1 2 ");
  EXPECT_EQ(of_tntp("1 2 900 1 1\n", ZoneNodes::centroids), "net:1: --zone-nodes centroids needs <NUMBER OF ZONES>");
}

}  // namespace
}  // namespace traffic::samples
