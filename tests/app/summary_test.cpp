#include <gtest/gtest.h>

#include "engine/app/report.hpp"

struct Hub {
  using Events = tw::Events<>;
  explicit Hub(tw::Context& /*ctx*/) {}
};

namespace tw::engine {
namespace {

TEST(Summary, NamesTheWorstLpsOnlyIfMuchWasUndone) {
  const detail::Declarations declarations;
  detail::Population population;
  Model{population}.add<Hub>(10);
  const Settings settings;
  Result result;
  result.counts = {.processed = 1000, .rollbacks = 200};
  result.profile.causes = {{7, 100}, {2, 50}, {3, 30}, {9, 20}};
  const Report report{declarations, population, settings, {}, result};

  result.committed = 790;
  EXPECT_NE(summary(report).find("rollbacks: LP 7 (Hub) 50%, LP 2 (Hub) 25%, LP 3 (Hub) 15%\n"), std::string::npos);
  result.committed = 810;
  EXPECT_EQ(summary(report).find("Hub"), std::string::npos);
}

}  // namespace
}  // namespace tw::engine
