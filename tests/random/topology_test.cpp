// Topologies against plain geometry.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <tw/topology.hpp>
#include <vector>

namespace {

using tw::LpId;
using tw::Topology;
using Places = std::vector<LpId>;

Places around(const Topology& map, LpId place) {
  const tw::Neighbours all = map.neighbours(place);
  return {all.begin(), all.end()};
}

/// Neighbours are exactly the places whose centres are 1 apart.
void expect_geometry(const Topology& map, bool wraps, bool hexagonal) {
  const auto x = [&](LpId place) {
    return place % map.columns() + (hexagonal && place / map.columns() % 2 == 1 ? 0.5 : 0);
  };
  const auto y = [&](LpId place) {
    return std::floor(1.0 * place / map.columns()) * (hexagonal ? std::sqrt(0.75) : 1);
  };
  const auto gap = [&](double d, double period) { return wraps ? std::min(std::abs(d), period - std::abs(d)) : d; };
  for (LpId a = 0; a < map.size(); ++a) {
    Places expected;
    for (LpId b = 0; b < map.size(); ++b) {
      if (std::abs(std::hypot(gap(x(a) - x(b), map.columns()), gap(y(a) - y(b), map.rows())) - 1) < 1e-9)
        expected.push_back(b);
    }
    Places found = around(map, a);
    std::ranges::sort(found);
    ASSERT_EQ(found, expected) << "place " << a << " of " << map.size() << " in " << map.columns() << " columns";
  }
}

TEST(Topology, MatchesGeometryAtEverySmallSize) {
  for (LpId columns = 1; columns <= 6; ++columns) {
    for (LpId rows = 1; rows <= 6; ++rows) {
      expect_geometry(Topology::grid(columns, rows), false, false);
      expect_geometry(Topology::torus(columns, rows), true, false);
      expect_geometry(Topology::hexagons(columns, rows), false, true);
    }
  }
  for (LpId count = 1; count <= 50; ++count) {
    expect_geometry(Topology::ring(count), true, false);
    expect_geometry(Topology::grid(count), false, false);
    expect_geometry(Topology::torus(count), true, false);
    expect_geometry(Topology::hexagons(count), false, true);
  }
}

TEST(Topology, ACountGivesANearSquare) {
  const auto shape = [](const Topology& map) { return Places{map.columns(), map.rows(), map.size()}; };
  EXPECT_EQ(shape(Topology::grid(2025)), (Places{45, 45, 2025}));
  EXPECT_EQ(shape(Topology::hexagons(200)), (Places{15, 14, 200}));
  EXPECT_EQ(shape(Topology::torus(200)), (Places{10, 20, 200}));
  EXPECT_EQ(shape(Topology::torus(13)), (Places{1, 13, 13}));
}

TEST(Topology, TheOrderOfNeighboursIsFixed) {
  EXPECT_EQ(around(Topology::ring(5), 0), (Places{4, 1}));
  EXPECT_EQ(around(Topology::torus(4, 4), 0), (Places{3, 1, 12, 4}));
  EXPECT_EQ(around(Topology::hexagons(4, 4), 5), (Places{4, 6, 1, 9, 2, 10}));
  EXPECT_EQ(around(Topology::hexagons(4, 4), 9), (Places{8, 10, 5, 13, 4, 12}));
}

TEST(Topology, ARandomNeighbourIsEven) {
  tw::Random random{1, 0, 0};
  std::map<LpId, int> visits;
  for (int i = 0; i < 30'000; ++i) ++visits[Topology::grid(3, 3).random_neighbour(1, random)];
  EXPECT_EQ(visits.size(), 3U);
  for (const LpId place : {0, 2, 4}) EXPECT_NEAR(visits[place], 10'000, 400);
  EXPECT_EQ(Topology{}.random_neighbour(0, random), 0U);
}

TEST(Topology, Limits) {
  EXPECT_EQ(around(Topology::ring(UINT32_MAX), UINT32_MAX - 1), (Places{UINT32_MAX - 2, 0}));
  EXPECT_EQ(around(Topology::grid(UINT32_MAX), UINT32_MAX - 1), (Places{UINT32_MAX - 2, UINT32_MAX - 1 - 65536}));
  EXPECT_THROW(Topology::ring(0), tw::InputError);
  EXPECT_THROW(Topology::torus(0), tw::InputError);
  EXPECT_THROW(Topology::grid(0, 3), tw::InputError);
  EXPECT_THROW(Topology::hexagons(65536, 65536), tw::InputError);
  EXPECT_THROW(around(Topology::ring(3), 3), std::out_of_range);
}

}  // namespace
