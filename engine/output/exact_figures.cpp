// The means and standard deviations of tallies and levels, worked out in whole numbers and rounded once.
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>

#include "engine/output/distribution.hpp"
#include "engine/output/period_totals.hpp"

namespace tw::engine {
namespace {

using Big = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

/// Enough that a quotient by a 64-bit count still has more bits than a double.
constexpr int kGuardBits = 128;

/// The double nearest to `(whole + a fraction that is not zero if inexact) * 2^exponent`, ties to even.
double round_to_double(const Big& whole, bool inexact, int exponent) {
  if (whole == 0) return 0;
  const int dropped = std::max(static_cast<int>(msb(whole)) - 52, -1074 - exponent);
  auto kept = (whole >> dropped).convert_to<std::uint64_t>();
  const bool half = bit_test(whole, dropped - 1);
  const bool more = inexact || static_cast<int>(lsb(whole)) < dropped - 1;
  if (half && (more || kept % 2 == 1)) ++kept;
  return std::ldexp(static_cast<double>(kept), dropped + exponent);
}

/// Rounded down, by Newton's method. Boost's own takes a step for each bit.
Big square_root(const Big& square) {
  for (Big root = Big(1) << (msb(square) / 2 + 1);;) {
    Big next = (root + square / root) >> 1;
    if (next >= root) return root;
    root = std::move(next);
  }
}

/// The double nearest to `numerator / denominator * 2^exponent`. The denominator is positive.
double round_quotient(const Big& numerator, const Big& denominator, int exponent) {
  const int shift = kGuardBits + static_cast<int>(msb(denominator));
  Big quotient;
  Big remainder;
  divide_qr(abs(numerator) << shift, denominator, quotient, remainder);
  const double size = round_to_double(quotient, remainder != 0, exponent - shift);
  return numerator < 0 ? -size : size;
}

Big units_in(const ExactSum& sum) {
  const Big base = Big(1) << ExactSum::kDigitBits;
  Big units;
  for (std::size_t place = sum.digits().size(); place-- > 0;) units = units * base + Big(sum.digits()[place]);
  return units * (Big(1) << (sum.first_place() * ExactSum::kDigitBits));
}

Big units_in(double value) {
  ExactSum sum;
  sum.add(value);
  return units_in(sum);
}

}  // namespace

std::optional<double> PeriodTotals::tally_mean() const {
  if (count <= 0) return std::nullopt;
  return round_quotient(units_in(sum), Big(count), ExactSum::kUnitExponent);
}

std::optional<double> PeriodTotals::level_mean(const ExactSum& before, Time start, Time end) const {
  if (end <= start) return std::nullopt;
  const Big length = units_in(end) - units_in(start);
  // A change made at time t holds for `end - t`. The area is in units squared.
  const Big area = units_in(before) * length + units_in(sum) * units_in(end) - units_in(timed_sum) * units_in(1.0);
  return round_quotient(area, length, ExactSum::kUnitExponent);
}

double PeriodTotals::final_level(const ExactSum& before) const {
  return round_quotient(units_in(before) + units_in(sum), 1, ExactSum::kUnitExponent);
}

// Both count in units of the least scale that occurs, which keeps the numbers short.

std::optional<double> Distribution::mean() const {
  const std::uint64_t n = count();
  if (n == 0) return std::nullopt;
  Big sum;
  for (const Binade& binade : binades_) {
    sum += (Big(binade.sum) << (binade.scale() - least_scale())) * (binade.negative() ? -1 : 1);
  }
  const Big scaled = abs(sum) << kGuardBits;
  const double size = round_to_double(scaled / n, scaled % n != 0, least_scale() - kScaleBias - kGuardBits);
  return sum < 0 ? -size : size;
}

std::optional<double> Distribution::stddev() const {
  const std::uint64_t n = count();
  if (n < 2) return std::nullopt;
  Big sum;
  Big squares;
  for (const Binade& binade : binades_) {
    const int shift = binade.scale() - least_scale();
    sum += (Big(binade.sum) << shift) * (binade.negative() ? -1 : 1);
    squares += ((Big(binade.squares_high) << 128) + Big(binade.squares_low)) << (2 * shift);
  }
  const Big spread = squares * n - sum * sum;
  if (spread <= 0) return 0.0;
  const Big scaled = spread << (2 * kGuardBits);
  const Big pairs = Big(n) * (n - 1);
  const Big root = square_root(scaled / pairs);
  return round_to_double(root, root * root * pairs != scaled, least_scale() - kScaleBias - kGuardBits);
}

}  // namespace tw::engine
