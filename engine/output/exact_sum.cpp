#include "engine/output/exact_sum.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "engine/job/packing.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kDigitsOfProduct = 3;
constexpr std::size_t kMostPlaces = 2 * 2045 / ExactSum::kDigitBits + kDigitsOfProduct;

/// The size of a double is `significand * 2^(shift - 1074)`.
struct Parts {
  std::uint64_t significand;
  std::uint32_t shift;
};

Parts parts_of(double value) {
  constexpr std::uint64_t kLeadingBit = std::uint64_t{1} << 52;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const auto exponent = static_cast<std::uint32_t>(bits >> 52) & 0x7ff;
  const std::uint64_t fraction = bits & (kLeadingBit - 1);
  return exponent == 0 ? Parts{fraction, 0} : Parts{fraction | kLeadingBit, exponent - 1};
}

}  // namespace

inline Int128* ExactSum::reach(std::uint32_t place, std::size_t count) {
  if (place < first_place_ || place - first_place_ + count > digits_.size()) [[unlikely]] {
    if (digits_.empty()) first_place_ = place;
    if (place < first_place_) digits_.insert(digits_.begin(), std::exchange(first_place_, place) - place, 0);
    digits_.resize(std::max(digits_.size(), place - first_place_ + count));
  }
  return &digits_[place - first_place_];
}

void ExactSum::add(double a, double b) {
  const Parts left = parts_of(a);
  const Parts right = parts_of(b);
  const Uint128 product = Uint128{left.significand} * right.significand;
  if (product == 0) return;
  const std::uint32_t shift = left.shift + right.shift;
  const std::uint32_t bit = shift % kDigitBits;
  const Uint128 upper = product >> (kDigitBits - bit);
  const std::array<std::uint64_t, kDigitsOfProduct> words{static_cast<std::uint64_t>(product) << bit,
                                                          static_cast<std::uint64_t>(upper),
                                                          static_cast<std::uint64_t>(upper >> kDigitBits)};
  // Arithmetic and no branch, since a level rises and falls at random.
  const Int128 negative = -static_cast<Int128>(std::signbit(a) != std::signbit(b));
  Int128* const digits = reach(shift / kDigitBits, words.size());
  for (std::size_t i = 0; i < words.size(); ++i) digits[i] += (Int128{words[i]} ^ negative) - negative;
}

void ExactSum::merge(const ExactSum& other) {
  if (other.digits_.empty()) return;
  Int128* const digits = reach(other.first_place_, other.digits_.size());
  for (std::size_t i = 0; i < other.digits_.size(); ++i) digits[i] += other.digits_[i];
}

void ExactSum::encode(detail::Writer& writer) const {
  writer(static_cast<std::uint8_t>(first_place_), static_cast<std::uint8_t>(digits_.size()));
  for (const Int128 digit : digits_) writer(digit);
}

ExactSum ExactSum::decode(detail::Reader& reader) {
  ExactSum sum;
  sum.first_place_ = read_value<std::uint8_t>(reader);
  sum.digits_.resize(read_value<std::uint8_t>(reader));
  if (sum.first_place_ + sum.digits_.size() > kMostPlaces) throw std::runtime_error("damaged sum");
  for (Int128& digit : sum.digits_) reader(digit);
  return sum;
}

}  // namespace tw::engine
