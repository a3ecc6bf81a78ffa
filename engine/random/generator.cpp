// Seeding the generator, and the rare paths of its inline calls.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <stdexcept>
#include <tw/random.hpp>

namespace tw {
namespace {

/// One output of SplitMix64.
std::uint64_t mix(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// A Feistel network: one to one, and every bit of the result depends on every bit of both words.
void scramble(std::uint64_t& a, std::uint64_t& b) {
  for (int pair = 0; pair < 2; ++pair) {
    a += mix(b);
    b += mix(a);
  }
}

}  // namespace

// All generators walk one cycle of 2^128 states, and two that start with the same low bits are correlated. So every
// input must reach every bit of the starting state.
Random::Random(std::uint64_t seed, std::uint32_t lp, std::uint64_t stream) : low_(seed), high_(lp) {
  scramble(low_, high_);
  high_ += stream;
  scramble(low_, high_);
}

// For one seed this is one to one, so generators that were distinct stay so, and copies stay copies.
void Random::rekey(std::uint64_t seed) {
  scramble(low_, high_);
  low_ += seed;
  scramble(low_, high_);
}

std::uint64_t Random::below_without_bias(std::uint64_t n, Wide product) {
  if (n == 0) detail::refuse_draw("below(n) needs n >= 1", {0});
  const std::uint64_t surplus = -n % n;
  while (static_cast<std::uint64_t>(product) < surplus) product = Wide{(*this)()} * n;
  return static_cast<std::uint64_t>(product >> 64);
}

void detail::refuse_draw(const char* rule, std::initializer_list<double> given) {
  throw std::invalid_argument(fmt::format("{}, but got {}", rule, fmt::join(given.begin(), given.end(), ", ")));
}

}  // namespace tw
