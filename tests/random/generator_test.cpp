// The bits, the seeding, and the vectors that fix every draw for all later releases.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>
#include <set>
#include <tw/random.hpp>

#include "engine/random/portable_math.hpp"

#if __has_include(<pcg_random.hpp>)
#include <pcg_random.hpp>
#endif

namespace {

using tw::Random;
using Words = std::array<std::uint64_t, 2>;

static_assert(sizeof(Random) == 16 && std::is_trivially_copyable_v<Random>);
static_assert(std::uniform_random_bit_generator<Random>);

Words state_of(Random random) {
  Words state{};
  auto save = [&](std::uint64_t low, std::uint64_t high) { state = {low, high}; };
  random.serialize(save);
  return state;
}

#if __has_include(<pcg_random.hpp>)
Random with_state(pcg_extras::pcg128_t state) {
  Random random;
  auto load = [&](std::uint64_t& low, std::uint64_t& high) {
    low = static_cast<std::uint64_t>(state);
    high = static_cast<std::uint64_t>(state >> 64);
  };
  random.serialize(load);
  return random;
}

struct Reference : pcg64_oneseq {
  using pcg64_oneseq::pcg64_oneseq;
  using pcg64_oneseq::state_;
};

TEST(Generator, IsTheLibrarysPcg64) {
  for (const std::uint64_t seed : {0, 42, 1 << 30}) {
    Reference reference{seed};
    Random random = with_state(reference.state_);
    for (int i = 0; i < 100'000; ++i) ASSERT_EQ(random(), reference());
  }
}

TEST(Generator, ExponentialOfInfinityIsInfiniteEvenForZeroBits) {
  // One step back from a state whose halves are equal, which gives 0.
  Reference reference;
  reference.state_ = 0;
  reference.backstep(1);
  ASSERT_EQ(with_state(reference.state_)(), 0U);
  EXPECT_EQ(with_state(reference.state_).exponential(INFINITY), INFINITY);
}
#else
TEST(Generator, IsTheLibrarysPcg64) { GTEST_SKIP() << "pcg-cpp is not installed"; }
#endif

TEST(Generator, NearbyInputsGiveStatesThatShareNeitherHalf) {
  std::set<std::uint64_t> halves;
  std::size_t generators = 0;
  for (std::uint64_t seed = 0; seed < 32; ++seed) {
    for (std::uint32_t lp = 0; lp < 32; ++lp) {
      for (const std::uint64_t stream : {0UL, 1UL, 2UL, 3UL, 31UL, 1UL << 32}) {
        for (const std::uint64_t half : state_of({seed, lp, stream})) halves.insert(half);
        ++generators;
      }
    }
  }
  EXPECT_EQ(halves.size(), 2 * generators);
}

TEST(Generator, EachInputBitFlipsEachStateBitHalfTheTime) {
  constexpr int kTrials = 2000;
  for (int input = 0; input < 160; ++input) {
    const auto flip = [&](int from, int width) {
      return input >= from && input < from + width ? 1UL << (input - from) : 0;
    };
    std::array<int, 128> flips{};
    for (std::uint32_t lp = 0; lp < kTrials; ++lp) {
      // The seed varies too, so that flipping a bit of the LP never visits a pair twice.
      const std::uint64_t seed = lp;
      const Words before = state_of({seed, lp, 0});
      const Words after = state_of({seed ^ flip(0, 64), static_cast<std::uint32_t>(lp ^ flip(64, 32)), flip(96, 64)});
      for (int bit = 0; bit < 128; ++bit) flips[bit] += (before[bit / 64] ^ after[bit / 64]) >> (bit % 64) & 1;
    }
    for (const int count : flips) ASSERT_NEAR(count, kTrials / 2.0, 5.5 * std::sqrt(kTrials / 4.0)) << input;
  }
}

TEST(PortableMath, AgreesWithLibm) {
  namespace portable = tw::detail::portable;
  Random random{1, 0, 0};
  for (int i = 0; i < 200'000; ++i) {
    const double x = i % 2 == 0 ? random.uniform(-700, 709.7) : random.uniform(-1, 1);
    const double y = std::exp(x);
    ASSERT_NEAR(portable::exp(x), y, y * 1e-15) << x;
    ASSERT_NEAR(portable::log(y), std::log(y), std::abs(x) * 1e-15) << y;
  }
  EXPECT_EQ(portable::exp(709.9), INFINITY);
  EXPECT_EQ(portable::exp(INFINITY), INFINITY);
  EXPECT_EQ(portable::exp(-INFINITY), 0);
  EXPECT_EQ(portable::exp(-745), std::exp(-745));
}

/// A hash of enough draws to take every rare path, the ziggurats' tails too.
template <class Draw>
std::uint64_t fingerprint(Draw draw) {
  Random random{1, 2, 3};
  std::uint64_t hash = 0;
  for (int i = 0; i < 100'000; ++i) {
    hash = (std::rotl(hash, 23) ^ std::bit_cast<std::uint64_t>(draw(random))) * 0x9e3779b97f4a7c15;
  }
  return hash;
}

// Never change these values: if one fails, users' seeds no longer give their runs.
TEST(Vectors, FixTheSeeding) {
  EXPECT_EQ(Random(1, 0, 0)(), 0x550bff6e8460c87bU);
  EXPECT_EQ(Random(1, 1, 0)(), 0xba885780947d3ef4U);
  EXPECT_EQ(Random(1, 0, 1)(), 0x3ac7f8f54560e9e8U);
  EXPECT_EQ(Random(UINT64_MAX, UINT32_MAX, 1UL << 32)(), 0x449729baf986b6c8U);
}

TEST(Vectors, FixEveryDistribution) {
  EXPECT_EQ(fingerprint([](Random& r) { return r(); }), 0x9a447738e5463d6fU);
  EXPECT_EQ(fingerprint([](Random& r) { return r.uniform(); }), 0x4d0d3bdcb9068e61U);
  EXPECT_EQ(fingerprint([](Random& r) { return r.uniform(-3, 7); }), 0x0986c97e7f5c0a33U);
  EXPECT_EQ(fingerprint([](Random& r) { return r.below(1001); }), 0x86f93a854468c294U);
  EXPECT_EQ(fingerprint([](Random& r) { return r.below(3UL << 62); }), 0x8fc2af1eacadf4f0U);
  EXPECT_EQ(fingerprint([](Random& r) { return r.chance(0.3) ? 1UL : 2UL; }), 0xb50f7964877080c3U);
  EXPECT_EQ(fingerprint([](Random& r) { return r.exponential(3); }), 0x01b9d0f2671cb131U);
  EXPECT_EQ(fingerprint([](Random& r) { return r.normal(1, 3); }), 0x302b336027126298U);
  EXPECT_EQ(fingerprint([](Random& r) { return r.lognormal(1, 3); }), 0xe9f58ab1b1a1a373U);
  EXPECT_EQ(fingerprint([](Random& r) { return r.gamma(0.3, 3); }), 0xada29380b8ba5d59U);
  EXPECT_EQ(fingerprint([](Random& r) { return r.gamma(2.5, 3); }), 0x0687cfad7f281812U);
  EXPECT_EQ(fingerprint([](Random& r) { return r.erlang(3, 7); }), 0x5486e7b4d8de475cU);
  EXPECT_EQ(fingerprint([](Random& r) { return r.weibull(1.5, 3); }), 0x8b6dd9e1a691e63cU);
  EXPECT_EQ(fingerprint([](Random& r) { return r.pareto(1.5, 3); }), 0x81cd00a544bd1769U);
  EXPECT_EQ(fingerprint([](Random& r) { return r.triangular(1, 2, 7); }), 0x9b0d4fd9bee258a0U);
  EXPECT_EQ(fingerprint([](Random& r) { return r.poisson(300); }), 0xc9ebf8011f5b683cU);
  EXPECT_EQ(fingerprint([](Random& r) { return r.binomial(300, 0.3); }), 0x9aba13795d4422d0U);
  EXPECT_EQ(fingerprint([](Random& r) { return r.geometric(0.03); }), 0xa17f3d1e1c35143dU);
  EXPECT_EQ(fingerprint([](Random& r) { return r.weighted({0.1, 0, 3, 2}); }), 0x81c8bd34663c9047U);
}

}  // namespace
