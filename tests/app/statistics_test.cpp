#include "engine/output/statistics.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <random>

namespace tw::engine {
namespace {

Distribution of(const std::vector<double>& values) {
  Distribution result;
  for (const double value : values) result.observe(value);
  return result;
}

/// Of every sign and size for some seeds, and close together or repeated for others.
std::vector<double> random_values(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<double> values(2 + random() % 2000);
  for (double& value : values) {
    switch (seed % 4 == 3 ? random() % 4 : seed % 4) {
      case 0:
        value = std::bit_cast<double>(random() & ~(std::uint64_t{1} << (52 + random() % 11)));
        break;
      case 1:
        value = std::normal_distribution(1.0, 3.0)(random);
        break;
      case 2:
        value = static_cast<double>(random() % 7) - 3;
        break;
      default:
        value = std::bit_cast<double>((random() >> (12 + random() % 52)) | random() << 63);
    }
  }
  return values;
}

TEST(Distribution, LacksWhatTooFewObservationsCannotGive) {
  const Distribution none;
  EXPECT_EQ(none.count(), 0U);
  EXPECT_FALSE(none.mean() || none.stddev() || none.min() || none.max() || none.percentile(50));
  const Distribution one = of({0.1});
  EXPECT_EQ(one.mean(), 0.1);
  EXPECT_EQ(one.percentile(99), 0.1);
  EXPECT_FALSE(one.stddev());
}

TEST(Distribution, LosesNothingToCancellationOrOverflow) {
  EXPECT_EQ(of({1e308, 3, -1e308}).mean(), 1.0);
  EXPECT_EQ(of({DBL_MAX, DBL_MAX}).mean(), DBL_MAX);
  EXPECT_EQ(of({DBL_MAX, DBL_MAX}).stddev(), 0.0);
  EXPECT_EQ(of({-DBL_MAX, 0, DBL_MAX}).stddev(), DBL_MAX);
  EXPECT_EQ(of({-DBL_MAX, DBL_MAX}).stddev(), HUGE_VAL);
  EXPECT_EQ(of({1e15 + 1, 1e15 + 2, 1e15 + 3}).stddev(), 1.0);
  EXPECT_EQ(of({DBL_TRUE_MIN, 3 * DBL_TRUE_MIN, 5 * DBL_TRUE_MIN}).stddev(), 2 * DBL_TRUE_MIN);
  EXPECT_EQ(of({1, 3}).stddev(), std::sqrt(2.0));
}

TEST(Distribution, RoundsOnceToNearestEven) {
  EXPECT_EQ(of({1, 1 + DBL_EPSILON}).mean(), 1.0);
  EXPECT_EQ(of({1 + DBL_EPSILON, 1 + 2 * DBL_EPSILON}).mean(), 1 + 2 * DBL_EPSILON);
  EXPECT_EQ(of({2, 2 + 2 * DBL_EPSILON, DBL_TRUE_MIN, 0}).mean(), 1 + DBL_EPSILON);
  EXPECT_EQ(of({0, DBL_TRUE_MIN}).mean(), 0.0);
  EXPECT_EQ(of({0, 3 * DBL_TRUE_MIN}).mean(), 2 * DBL_TRUE_MIN);
}

TEST(Distribution, HasOneZero) {
  for (const Distribution& zeros : {of({-0.0, 0.0}), of({0.0, -0.0}), of({-0.0})}) {
    EXPECT_FALSE(std::signbit(*zeros.min()) || std::signbit(*zeros.max()) || std::signbit(*zeros.mean()));
  }
}

TEST(Distribution, GivesSmallWholeNumbersAsExactQuantiles) {
  std::vector<double> values;
  for (int value = 157; value <= 256; ++value) values.push_back(value);
  for (unsigned percent = 1; percent <= 100; ++percent) EXPECT_EQ(of(values).percentile(percent), 156 + percent);
}

TEST(Distribution, CarriesItsSumsThroughBillionsOfObservations) {
  Distribution values = of({1.9999999, 1.5});
  const auto mean = values.mean();
  for (int doubling = 0; doubling < 62; ++doubling) values.merge(Distribution(values));
  EXPECT_EQ(values.count(), std::uint64_t{1} << 63);
  EXPECT_EQ(values.mean(), mean);
  EXPECT_EQ(values.stddev(), (1.9999999 - 1.5) / 2);
}

TEST(Distribution, AgreesWithSortingAndQuadruplePrecision) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::vector<double> values = random_values(seed);
    const Distribution found = of(values);
    std::ranges::sort(values);
    ASSERT_EQ(found.count(), values.size());
    EXPECT_EQ(found.min(), values.front());
    EXPECT_EQ(found.max(), values.back());
    for (unsigned percent = 1; percent <= 100; ++percent) {
      const double truth = values[(values.size() * percent + 99) / 100 - 1];
      ASSERT_LE(std::fabs(*found.percentile(percent) - truth), std::fabs(truth) * Distribution::kQuantileError);
    }
    __float128 sum = 0;
    for (const double value : values) sum += value;
    const __float128 mean = sum / values.size();
    __float128 squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    EXPECT_EQ(found.mean(), static_cast<double>(mean));
    const long double stddev = std::sqrt(static_cast<long double>(squares / (values.size() - 1)));
    EXPECT_DOUBLE_EQ(*found.stddev(), static_cast<double>(stddev));
  }
}

TEST(Statistics, DependsOnNeitherOrderNorGrouping) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    std::vector<double> values = random_values(seed);
    const auto note = [](Statistics& into, double value) {
      into.observe(1, value);
      into.count(0, std::bit_cast<std::int64_t>(value));
    };
    Statistics whole(1, 2);
    for (const double value : values) note(whole, value);

    std::mt19937_64 random(seed);
    std::ranges::shuffle(values, random);
    std::vector<Statistics> parts(7, Statistics(1, 2));
    for (const double value : values) note(parts[random() % parts.size()], value);
    Statistics merged;
    for (const Statistics& part : parts) merged.merge(Statistics::decode(part.encode()));
    EXPECT_EQ(merged.encode(), whole.encode()) << "seed " << seed;
    EXPECT_EQ(merged.tallies()[1].stddev(), whole.tallies()[1].stddev()) << "seed " << seed;
  }
}

TEST(Statistics, CountsPastSixtyFourBits) {
  Statistics statistics(1, 0);
  for (int i = 0; i < 4; ++i) statistics.count(0, INT64_MIN);
  EXPECT_TRUE(Statistics::decode(statistics.encode()).counters()[0] == Int128{INT64_MIN} * 4);
}

Statistics sample() {
  Statistics statistics(1, 1);
  statistics.count(0, -2);
  statistics.observe(0, 0);
  statistics.observe(0, 1.5);
  return statistics;
}

TEST(Statistics, KeepsItsFormat) {
  std::string hex;
  for (const std::byte byte : sample().encode()) hex += fmt::format("{:02x}", static_cast<unsigned>(byte));
  EXPECT_EQ(hex,
            "01000000"                          // format
            "01000000"                          // counters
            "feffffffffffffffffffffffffffffff"  // -2
            "01000000"                          // tallies
            "0100000000000000"                  // zeros
            "0000000000000000"                  // min
            "000000000000f83f"                  // max
            "0100"                              // binades
            "6608"                              // 2 * (1023 + 52)
            "00000000000018000000000000000000"  // 3 * 2^51
            "00000000000000000000000040020000"  // 9 * 2^102
            "0000000000000000"
            "01"  // buckets
            "40"  // halfway
            "0100000000000000");
}

TEST(Statistics, RefusesDamagedBytes) {
  const std::vector<std::byte> good = sample().encode();
  for (std::size_t size = 0; size < good.size(); ++size) {
    EXPECT_THROW(Statistics::decode({good.data(), size}), std::runtime_error) << size;
  }
  std::vector<std::byte> longer = good;
  longer.emplace_back();
  EXPECT_THROW(Statistics::decode(longer), std::runtime_error);

  // The format, the number of counters, the maximum, the key, the sum, the bucket and its count.
  for (const std::size_t at : {0, 7, 51, 55, 70, 97, 105}) {
    std::vector<std::byte> damaged = good;
    damaged.at(at) = std::byte{0xff};
    EXPECT_THROW(Statistics::decode(damaged), std::runtime_error) << at;
  }
}

TEST(Distribution, GivesManyPercentilesInOnePass) {
  std::vector<unsigned> percents(101);
  std::iota(percents.begin(), percents.end(), 0);
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const Distribution values = of(random_values(seed));
    const std::vector<double> all = values.percentiles(percents);
    for (const unsigned percent : percents) EXPECT_EQ(all[percent], values.percentile(percent)) << seed;
  }
}

}  // namespace
}  // namespace tw::engine
