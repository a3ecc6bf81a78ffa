// Each LP's random numbers. docs/random.md is the manual.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>

namespace tw {

namespace detail {

/// A ziggurat's layer scales a 53-bit draw by `scale`; a draw below `inner` is under the density for certain.
struct ZigguratLayer {
  std::int64_t inner;
  double scale;
};
inline constexpr std::size_t kZigguratLayers = 256;
extern const std::array<ZigguratLayer, kZigguratLayers> kExponentialLayers;
extern const std::array<ZigguratLayer, kZigguratLayers> kNormalLayers;

[[noreturn]] void refuse_draw(const char* rule, std::initializer_list<double> given);

inline constexpr double kLargestFinite = std::numeric_limits<double>::max();
constexpr bool is_finite(double x) { return x >= -kLargestFinite && x <= kLargestFinite; }

}  // namespace detail

/// O'Neill's PCG64 (`pcg64_oneseq`) as a standard bit generator, with the usual distributions. Its 16 bytes are its
/// whole state. A seed gives the same draws on every host and in every release, which the distributions of
/// <random> do not. A parameter out of range, or NaN, throws `std::invalid_argument`.
class Random {
 public:
  using result_type = std::uint64_t;

  /// A fixed generator, to assign or load over.
  Random() = default;
  /// The generator of stream `stream` of LP `lp` under `seed`. Stream 0 is `ctx.random()`.
  Random(std::uint64_t seed, std::uint32_t lp, std::uint64_t stream);

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }

  /// 64 random bits. The step is spelt out here to spare every model pcg-cpp's heavy header.
  result_type operator()() {
    constexpr Wide kMultiplier = Wide{2549297995355413924U} << 64 | 4865540595714422341U;
    constexpr Wide kIncrement = Wide{6364136223846793005U} << 64 | 1442695040888963407U;
    const Wide state = (Wide{high_} << 64 | low_) * kMultiplier + kIncrement;
    low_ = static_cast<std::uint64_t>(state);
    high_ = static_cast<std::uint64_t>(state >> 64);
    return std::rotr(high_ ^ low_, static_cast<int>(high_ >> 58));
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(static_cast<std::int64_t>((*this)() >> 11)) * 0x1p-53; }

  /// In [low, high), or `low` if the two are equal.
  double uniform(double low, double high) {
    if (!(low <= high && high - low <= detail::kLargestFinite)) [[unlikely]] {
      detail::refuse_draw("uniform(low, high) needs low <= high, a finite way apart", {low, high});
    }
    const double x = low + (high - low) * uniform();
    return x < high ? x : low;
  }

  /// One of 0 to n - 1, each exactly as likely (Lemire's method).
  std::uint64_t below(std::uint64_t n) {
    const Wide product = Wide{(*this)()} * n;
    // For n = 0 the subtraction wraps, so the same test sends that to be refused.
    if (static_cast<std::uint64_t>(product) <= n - 1) [[unlikely]] {
      return below_without_bias(n, product);
    }
    return static_cast<std::uint64_t>(product >> 64);
  }

  /// True with probability `p`.
  bool chance(double p) {
    if (!(p >= 0 && p <= 1)) [[unlikely]] {
      detail::refuse_draw("chance(p) needs 0 <= p <= 1", {p});
    }
    return uniform() < p;
  }

  /// A mean of zero gives zero, and an infinite mean infinity.
  double exponential(double mean) {
    if (!(mean >= 0)) [[unlikely]] {
      detail::refuse_draw("exponential(mean) needs mean >= 0", {mean});
    }
    return mean * standard_exponential();
  }

  double normal(double mean, double stddev) {
    if (!(detail::is_finite(mean) && stddev >= 0 && stddev <= detail::kLargestFinite)) [[unlikely]] {
      detail::refuse_draw("normal(mean, stddev) needs finite values and stddev >= 0", {mean, stddev});
    }
    return mean + stddev * standard_normal();
  }

  /// The exponential of `normal(mu, sigma)`.
  double lognormal(double mu, double sigma);
  /// Its mean is `shape * scale`.
  double gamma(double shape, double scale);
  /// The sum of `stages` exponentials; `mean` is that of the sum.
  double erlang(std::uint32_t stages, double mean);
  double weibull(double shape, double scale);
  /// At least `minimum`, and above x with probability (minimum / x)^shape.
  double pareto(double shape, double minimum);
  double triangular(double low, double mode, double high);
  std::uint64_t poisson(double mean);
  /// The successes in `trials` trials.
  std::uint64_t binomial(std::uint64_t trials, double p);
  /// The failures before the first success.
  std::uint64_t geometric(double p);
  /// An index into `weights`, with probability in proportion to its weight. It reads them all.
  std::size_t weighted(std::span<const double> weights);
  std::size_t weighted(std::initializer_list<double> weights) { return weighted(std::span{weights}); }

  friend bool operator==(const Random&, const Random&) = default;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(low_, high_);
    // Only the engine's archive that loads a snapshot has one.
    if constexpr (requires { archive.branch_seed(); }) {
      if (archive.branch_seed()) rekey(*archive.branch_seed());
    }
  }

 private:
  using Wide = __uint128_t;

  // Both ziggurats take the layer from the low 8 bits and the value from the high ones. The value is made odd: then
  // the normal is symmetric, and the exponential is never zero, which would turn an infinite mean into NaN.
  double standard_exponential() {
    const std::uint64_t bits = (*this)();
    const std::size_t layer = bits % detail::kZigguratLayers;
    const auto draw = static_cast<std::int64_t>(bits >> 11 | 1);
    const double x = static_cast<double>(draw) * detail::kExponentialLayers[layer].scale;
    if (draw < detail::kExponentialLayers[layer].inner) [[likely]] {
      return x;
    }
    return exponential_edge(layer, x);
  }

  double standard_normal() {
    const std::uint64_t bits = (*this)();
    const std::size_t layer = bits % detail::kZigguratLayers;
    const std::int64_t draw = static_cast<std::int64_t>(bits) >> 10 | 1;
    const double x = static_cast<double>(draw) * detail::kNormalLayers[layer].scale;
    if ((draw < 0 ? -draw : draw) < detail::kNormalLayers[layer].inner) [[likely]] {
      return x;
    }
    return normal_edge(layer, x);
  }

  /// Jumps to a state that is set by the present one and `seed`.
  void rekey(std::uint64_t seed);
  std::uint64_t below_without_bias(std::uint64_t n, Wide product);
  double exponential_edge(std::size_t layer, double x);
  double normal_edge(std::size_t layer, double x);

  // Halves, because a 128-bit member would force 16-byte alignment on every LP that keeps a stream.
  std::uint64_t low_ = 0;
  std::uint64_t high_ = 0;
};

}  // namespace tw
