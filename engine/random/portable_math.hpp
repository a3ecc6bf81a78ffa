// exp and log from the four basic operations, which IEEE 754 fixes to the bit. libm's results differ between
// versions and between CPUs, and a draw must not. Both are good to a few units in the last place.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>

namespace tw::detail::portable {

// ln 2 in two parts, the first short enough that its product with any exponent is exact.
inline constexpr double kLn2High = 0x1.62e42feep-1;
inline constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

inline constexpr int kMantissaBits = 52;
inline constexpr int kExponentBias = 1023;

constexpr double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + kExponentBias) << kMantissaBits);
}

template <std::size_t Terms>
constexpr double polynomial(const std::array<double, Terms>& coefficients, double x) {
  double sum = 0;
  for (std::size_t power = Terms; power-- > 0;) sum = sum * x + coefficients[power];
  return sum;
}

/// 1 / n!
inline constexpr auto kExpSeries = [] {
  std::array<double, 14> terms{1};
  for (std::size_t n = 1; n < terms.size(); ++n) terms[n] = terms[n - 1] / static_cast<double>(n);
  return terms;
}();

/// 2 / (2n + 1), the series of 2 atanh(s) / s in s^2.
inline constexpr auto kLogSeries = [] {
  std::array<double, 11> terms{};
  for (std::size_t n = 0; n < terms.size(); ++n) terms[n] = 2 / static_cast<double>(2 * n + 1);
  return terms;
}();

/// `x` is not NaN.
constexpr double exp(double x) {
  if (x > 710) return std::numeric_limits<double>::infinity();
  if (x < -746) return 0;
  const int exponent = static_cast<int>(x * std::numbers::log2e + (x < 0 ? -0.5 : 0.5));
  const double rest = x - exponent * kLn2High - exponent * kLn2Low;
  // In two factors, as the whole power may be out of range where the result is not.
  return polynomial(kExpSeries, rest) * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
}

/// `x` is positive, finite and not subnormal.
constexpr double log(double x) {
  const auto bits = std::bit_cast<std::uint64_t>(x);
  int exponent = static_cast<int>(bits >> kMantissaBits) - kExponentBias;
  double mantissa =
      std::bit_cast<double>(bits % (std::uint64_t{1} << kMantissaBits) | std::bit_cast<std::uint64_t>(1.0));
  if (mantissa > std::numbers::sqrt2) {
    mantissa /= 2;
    ++exponent;
  }
  const double s = (mantissa - 1) / (mantissa + 1);
  return exponent * kLn2High + (s * polynomial(kLogSeries, s * s) + exponent * kLn2Low);
}

}  // namespace tw::detail::portable
