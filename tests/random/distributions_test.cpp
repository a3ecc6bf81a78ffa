// Each distribution against its formula, and at the ends of its range.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <stdexcept>
#include <tw/random.hpp>
#include <vector>

namespace {

using tw::Random;
using Function = std::function<double(double)>;
using Draw = std::function<double(Random&)>;

/// Pearson's chi-squared as a standard normal deviate (Wilson and Hilferty). Bins that expect few draws are pooled.
double deviation(const std::vector<double>& found, const std::vector<double>& expected) {
  std::vector<std::pair<double, double>> pools{{0, 0}};
  for (std::size_t bin = 0; bin < found.size(); ++bin) {
    if (pools.back().second >= 20) pools.emplace_back(0, 0);
    pools.back().first += found[bin];
    pools.back().second += expected[bin];
  }
  if (pools.back().second < 20) {
    const auto [count, mean] = pools.back();
    pools.pop_back();
    pools.back().first += count;
    pools.back().second += mean;
  }
  double chi_squared = 0;
  for (const auto& [count, mean] : pools) chi_squared += (count - mean) * (count - mean) / mean;
  const auto freedom = static_cast<double>(pools.size() - 1);
  return (std::cbrt(chi_squared / freedom) - 1 + 2 / (9 * freedom)) / std::sqrt(2 / (9 * freedom));
}

constexpr double kUnlikely = 4;

/// The bins are even in the log-odds of the distribution function, so they are fine in both tails.
double misfit(const Draw& draw, const Function& distribution, int draws = 500'000) {
  constexpr int kBins = 300;
  constexpr double kStep = 0.1;
  const auto edge = [](int bin) {
    return bin == 0 ? 0 : bin == kBins ? 1 : 1 / (1 + std::exp((kBins / 2.0 - bin) * kStep));
  };
  std::vector<double> found(kBins);
  std::vector<double> expected(kBins);
  for (int bin = 0; bin < kBins; ++bin) expected[bin] = draws * (edge(bin + 1) - edge(bin));
  Random random{7, 0, 0};
  for (int i = 0; i < draws; ++i) {
    const double p = distribution(draw(random));
    if (!(p >= 0 && p <= 1)) return INFINITY;
    ++found[static_cast<int>(std::clamp(std::log(p / (1 - p)) / kStep + kBins / 2.0, 0.0, kBins - 1.0))];
  }
  return deviation(found, expected);
}

/// For whole numbers, none of which may reach `limit`.
double count_misfit(const Draw& draw, const Function& mass, int limit) {
  constexpr int kDraws = 300'000;
  std::vector<double> found(limit);
  std::vector<double> expected(limit);
  for (int k = 0; k < limit; ++k) expected[k] = kDraws * mass(k);
  Random random{7, 0, 0};
  for (int i = 0; i < kDraws; ++i) {
    const auto k = static_cast<std::size_t>(draw(random));
    if (expected.at(k) == 0) return INFINITY;
    ++found[k];
  }
  return deviation(found, expected);
}

double phi(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }
double erlang3(double x) { return 1 - std::exp(-x) * (1 + x + x * x / 2); }

TEST(Fit, ZigguratsOutToTheirTails) {
  constexpr int kDraws = 10'000'000;
  EXPECT_LT(misfit([](Random& r) { return r.exponential(3); }, [](double x) { return -std::expm1(-x / 3); }, kDraws),
            kUnlikely);
  EXPECT_LT(misfit([](Random& r) { return r.normal(1, 3); }, [](double x) { return phi((x - 1) / 3); }, kDraws),
            kUnlikely);
}

TEST(Fit, NoticesATwoPercentError) {
  EXPECT_GT(misfit([](Random& r) { return r.normal(0, 1.02); }, phi), kUnlikely);
  EXPECT_GT(count_misfit([](Random& r) { return r.chance(0.51); }, [](double) { return 0.5; }, 2), kUnlikely);
}

TEST(Fit, Continuous) {
  const std::vector<std::pair<Draw, Function>> cases{
      {[](Random& r) { return r.uniform(); }, [](double x) { return x; }},
      {[](Random& r) { return r.uniform(-3, 7); }, [](double x) { return (x + 3) / 10; }},
      {[](Random& r) { return r.lognormal(1, 2); }, [](double x) { return phi((std::log(x) - 1) / 2); }},
      {[](Random& r) { return r.gamma(0.5, 2); }, [](double x) { return std::erf(std::sqrt(x / 2)); }},
      {[](Random& r) { return r.gamma(1, 2); }, [](double x) { return -std::expm1(-x / 2); }},
      {[](Random& r) { return r.gamma(3, 2); }, [](double x) { return erlang3(x / 2); }},
      {[](Random& r) { return r.erlang(3, 12); }, [](double x) { return erlang3(x / 4); }},
      {[](Random& r) { return r.weibull(1.5, 2); }, [](double x) { return -std::expm1(-std::pow(x / 2, 1.5)); }},
      {[](Random& r) { return r.pareto(1.5, 2); }, [](double x) { return 1 - std::pow(2 / x, 1.5); }},
      {[](Random& r) { return r.triangular(1, 2, 5); },
       [](double x) { return x < 2 ? (x - 1) * (x - 1) / 4 : 1 - (5 - x) * (5 - x) / 12; }},
      // The largest parameters allowed, where these are as good as continuous.
      {[](Random& r) { return r.gamma(1e12, 1); }, [](double x) { return phi((x - 1e12) / 1e6); }},
      {[](Random& r) { return r.poisson(1e12); }, [](double x) { return phi((x - 1e12) / 1e6); }},
      {[](Random& r) { return r.binomial(1e12, 0.2); }, [](double x) { return phi((x - 2e11) / 4e5); }},
      {[](Random& r) { return r.geometric(1e-12); }, [](double x) { return -std::expm1(-x / 1e12); }},
  };
  for (std::size_t i = 0; i < cases.size(); ++i) EXPECT_LT(misfit(cases[i].first, cases[i].second), kUnlikely) << i;
}

TEST(Fit, Discrete) {
  for (const double mean : {0.1, 5.0, 24.5, 300.0}) {
    const auto mass = [=](double k) { return std::exp(k * std::log(mean) - mean - std::lgamma(k + 1)); };
    EXPECT_LT(count_misfit([=](Random& r) { return r.poisson(mean); }, mass, 500), kUnlikely) << mean;
  }
  for (const int n : {5, 25, 400}) {
    for (const double p : {0.01, 0.5, 0.9}) {
      const auto mass = [=](double k) {
        return std::exp(std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1)) * std::pow(p, k) *
               std::pow(1 - p, n - k);
      };
      EXPECT_LT(count_misfit([=](Random& r) { return r.binomial(n, p); }, mass, n + 1), kUnlikely) << n << " " << p;
    }
  }
  EXPECT_LT(
      count_misfit([](Random& r) { return r.geometric(0.2); }, [](double k) { return 0.2 * std::pow(0.8, k); }, 200),
      kUnlikely);
  EXPECT_LT(count_misfit([](Random& r) { return r.chance(0.3); }, [](double k) { return k == 1 ? 0.3 : 0.7; }, 2),
            kUnlikely);
  EXPECT_LT(count_misfit([](Random& r) { return r.below(7); }, [](double) { return 1.0 / 7; }, 7), kUnlikely);
  const std::vector<double> weights{0, 1, 0, 3, 4, 0};
  EXPECT_LT(count_misfit([&](Random& r) { return r.weighted(weights); },
                         [&](double k) { return weights[static_cast<int>(k)] / 8; }, 6),
            kUnlikely);
}

TEST(Fit, BelowHasNoBiasWhereItWouldBeLargest) {
  // Without rejection, half of these would be multiples of 3.
  EXPECT_LT(count_misfit([](Random& r) { return r.below(3UL << 62) % 3; }, [](double) { return 1.0 / 3; }, 3),
            kUnlikely);
}

TEST(Parameters, AtTheEndsOfTheirRange) {
  Random r{1, 0, 0};
  for (int i = 0; i < 10'000; ++i) {
    ASSERT_EQ(r.exponential(INFINITY), INFINITY);
    ASSERT_EQ(r.erlang(2, INFINITY), INFINITY);
    ASSERT_EQ(r.exponential(0), 0);
    ASSERT_EQ(r.normal(3, 0), 3);
    ASSERT_EQ(r.uniform(3, 3), 3);
    ASSERT_EQ(r.uniform(1, std::nextafter(1, 2)), 1);
    ASSERT_EQ(r.triangular(3, 3, 3), 3);
    ASSERT_EQ(r.below(1), 0U);
    ASSERT_TRUE(r.chance(1));
    ASSERT_FALSE(r.chance(0));
    ASSERT_EQ(r.poisson(0), 0U);
    ASSERT_EQ(r.binomial(1000, 0), 0U);
    ASSERT_EQ(r.binomial(1000, 1), 1000U);
    ASSERT_EQ(r.geometric(1), 0U);
    ASSERT_EQ(r.gamma(5e-324, 1), 0);
    ASSERT_EQ(r.weighted({0, 5e-324, 0}), 1U);
  }
}

TEST(Parameters, OutOfRangeThrow) {
  const std::vector<std::pair<std::function<void(Random&, double)>, std::vector<double>>> cases{
      {[](Random& r, double x) { r.uniform(0, x); }, {-1, INFINITY}},
      {[](Random& r, double x) { r.chance(x); }, {-0.1, 1.1}},
      {[](Random& r, double x) { r.exponential(x); }, {-1}},
      {[](Random& r, double x) { r.normal(x, 1); }, {-INFINITY}},
      {[](Random& r, double x) { r.normal(0, x); }, {-1, INFINITY}},
      {[](Random& r, double x) { r.lognormal(0, x); }, {-1, INFINITY}},
      {[](Random& r, double x) { r.gamma(x, 1); }, {0, 2e12}},
      {[](Random& r, double x) { r.gamma(1, x); }, {0, INFINITY}},
      {[](Random& r, double x) { r.erlang(1, x); }, {-1}},
      {[](Random& r, double x) { r.weibull(x, 1); }, {0, INFINITY}},
      {[](Random& r, double x) { r.pareto(1, x); }, {0, INFINITY}},
      {[](Random& r, double x) { r.triangular(0, x, 1); }, {-1, 2}},
      {[](Random& r, double x) { r.poisson(x); }, {-1, 2e12}},
      {[](Random& r, double x) { r.binomial(1, x); }, {-0.1, 1.1}},
      {[](Random& r, double x) { r.geometric(x); }, {0, 1.1}},
      {[](Random& r, double x) {
         r.weighted({0, x});
       },
       {0, -1, INFINITY}},
  };
  Random r;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    EXPECT_THROW(cases[i].first(r, NAN), std::invalid_argument) << i;
    for (const double x : cases[i].second) EXPECT_THROW(cases[i].first(r, x), std::invalid_argument) << i << " " << x;
  }
  EXPECT_THROW(r.below(0), std::invalid_argument);
  EXPECT_THROW(r.erlang(0, 1), std::invalid_argument);
  EXPECT_THROW(r.binomial(UINT64_MAX, 0.5), std::invalid_argument);
  EXPECT_THROW(r.weighted(std::vector<double>{}), std::invalid_argument);
}

}  // namespace
