// Marsaglia and Tsang's ziggurats: the tables, built by the compiler, and the rare draws at a layer's edge.
#include <tw/random.hpp>

#include "engine/random/portable_math.hpp"

namespace tw {
namespace detail {
namespace {

/// Rectangles of equal area that cover a falling density with f(0) = 1. Layer i is `width[i]` wide and lies between
/// `height[i]` and `height[i + 1]`. Layer 0 is widened by the area of the tail, which starts at `width[1]`.
struct Ziggurat {
  std::array<double, kZigguratLayers + 1> width{};
  std::array<double, kZigguratLayers + 1> height{};

  constexpr Ziggurat(double tail_start, double area, double (*density)(double), double (*inverse)(double)) {
    width[1] = tail_start;
    height[1] = density(tail_start);
    width[0] = area / height[1];
    for (std::size_t i = 2; i < kZigguratLayers; ++i) {
      height[i] = height[i - 1] + area / width[i - 1];
      width[i] = inverse(height[i]);
    }
    height.back() = 1;
  }

  /// Whether the top layer came out with the area of the others, as it does only for the right constants.
  [[nodiscard]] constexpr bool closes() const {
    const double ratio = width[kZigguratLayers - 1] * (1 - height[kZigguratLayers - 1]) / (width[0] * height[1]);
    return ratio > 1 - 1e-10 && ratio < 1 + 1e-10;
  }

  [[nodiscard]] constexpr std::array<ZigguratLayer, kZigguratLayers> layers() const {
    std::array<ZigguratLayer, kZigguratLayers> all{};
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i] = {static_cast<std::int64_t>(width[i + 1] / width[i] * 0x1p53), width[i] * 0x1p-53};
    }
    return all;
  }

  [[nodiscard]] double random_height(std::size_t layer, Random& random) const {
    return height[layer] + (height[layer + 1] - height[layer]) * random.uniform();
  }
};

constexpr double exponential_density(double x) { return portable::exp(-x); }
constexpr double exponential_inverse(double y) { return -portable::log(y); }
constexpr double normal_density(double x) { return portable::exp(-x * x / 2); }
// The root is taken through logarithms because std::sqrt is not constexpr.
constexpr double normal_inverse(double y) { return portable::exp(portable::log(-2 * portable::log(y)) / 2); }

constexpr Ziggurat kExponential{7.69711747013104972, 0.00394965982258155722, exponential_density, exponential_inverse};
constexpr Ziggurat kNormal{3.65415288536100880, 0.00492867323397465535, normal_density, normal_inverse};
static_assert(kExponential.closes() && kNormal.closes());

}  // namespace

constinit const std::array<ZigguratLayer, kZigguratLayers> kExponentialLayers = kExponential.layers();
constinit const std::array<ZigguratLayer, kZigguratLayers> kNormalLayers = kNormal.layers();

}  // namespace detail

double Random::exponential_edge(std::size_t layer, double x) {
  if (layer == 0) return detail::kExponential.width[1] + standard_exponential();
  return detail::kExponential.random_height(layer, *this) < detail::exponential_density(x) ? x : standard_exponential();
}

double Random::normal_edge(std::size_t layer, double x) {
  if (layer != 0)
    return detail::kNormal.random_height(layer, *this) < detail::normal_density(x) ? x : standard_normal();
  const double start = detail::kNormal.width[1];
  for (;;) {
    const double beyond = standard_exponential() / start;
    if (2 * standard_exponential() > beyond * beyond) return x < 0 ? -(start + beyond) : start + beyond;
  }
}

}  // namespace tw
