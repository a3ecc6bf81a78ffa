// The distributions that are not inline. No expression here makes two draws: their order would be the compiler's.
#include <algorithm>
#include <cmath>
#include <tw/random.hpp>

#include "engine/random/portable_math.hpp"

namespace tw {
namespace {

namespace portable = detail::portable;
using detail::is_finite;
using detail::refuse_draw;

/// Beyond this shape or count, rounding would bend the gamma's acceptance test.
constexpr double kLargestCount = 1e12;
/// Up to this many arrivals or trials, drawing each is cheaper than splitting them.
constexpr std::uint64_t kFew = 24;

bool is_positive(double x) { return x > 0 && is_finite(x); }

/// Marsaglia and Tsang's method, for a shape of 1 or more.
double standard_gamma(Random& random, double shape) {
  const double d = shape - 1.0 / 3;
  const double c = 1 / std::sqrt(9 * d);
  for (;;) {
    const double x = random.normal(0, 1);
    const double root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = 1 - random.uniform();
    if (u < 1 - 0.0331 * (x * x) * (x * x) || portable::log(u) < x * x / 2 + d * (1 - v + portable::log(v)))
      return d * v;
  }
}

}  // namespace

double Random::lognormal(double mu, double sigma) {
  if (!(is_finite(mu) && sigma >= 0 && is_finite(sigma))) {
    refuse_draw("lognormal(mu, sigma) needs finite values and sigma >= 0", {mu, sigma});
  }
  return portable::exp(mu + sigma * standard_normal());
}

double Random::gamma(double shape, double scale) {
  if (!(shape > 0 && shape <= kLargestCount && is_positive(scale))) {
    refuse_draw("gamma(shape, scale) needs 0 < shape <= 1e12 and a finite scale > 0", {shape, scale});
  }
  if (shape >= 1) return standard_gamma(*this, shape) * scale;
  const double shrink = portable::exp(-standard_exponential() / shape);
  return standard_gamma(*this, shape + 1) * shrink * scale;
}

double Random::erlang(std::uint32_t stages, double mean) {
  const auto shape = static_cast<double>(stages);
  if (stages == 0 || !(mean >= 0)) refuse_draw("erlang(stages, mean) needs stages >= 1 and mean >= 0", {shape, mean});
  return standard_gamma(*this, shape) / shape * mean;
}

double Random::weibull(double shape, double scale) {
  if (!(is_positive(shape) && is_positive(scale))) {
    refuse_draw("weibull(shape, scale) needs finite values above 0", {shape, scale});
  }
  return scale * portable::exp(portable::log(standard_exponential()) / shape);
}

double Random::pareto(double shape, double minimum) {
  if (!(is_positive(shape) && is_positive(minimum))) {
    refuse_draw("pareto(shape, minimum) needs finite values above 0", {shape, minimum});
  }
  return minimum * portable::exp(standard_exponential() / shape);
}

double Random::triangular(double low, double mode, double high) {
  if (!(low <= mode && mode <= high && is_finite(high - low))) {
    refuse_draw("triangular(low, mode, high) needs low <= mode <= high, a finite way apart", {low, mode, high});
  }
  // A side is chosen by its area; within it, the density rises in a straight line towards the mode.
  const double foot = uniform() * (high - low) < mode - low ? low : high;
  return std::clamp(foot + (mode - foot) * std::sqrt(uniform()), low, high);
}

// Ahrens and Dieter's splitting: draw the time of a far arrival, and count on from it or back from it.
std::uint64_t Random::poisson(double mean) {
  if (!(mean >= 0 && mean <= kLargestCount)) refuse_draw("poisson(mean) needs 0 <= mean <= 1e12", {mean});
  std::uint64_t count = 0;
  while (mean > kFew) {
    const auto arrivals = static_cast<std::uint64_t>(mean * 0.875);
    const double time = standard_gamma(*this, static_cast<double>(arrivals));
    if (time >= mean) return count + binomial(arrivals - 1, mean / time);
    count += arrivals;
    mean -= time;
  }
  while ((mean -= standard_exponential()) > 0) ++count;
  return count;
}

// The median of the trials' uniforms is a beta variate. It settles the half of them on its far side from p.
std::uint64_t Random::binomial(std::uint64_t trials, double p) {
  if (!(p >= 0 && p <= 1 && static_cast<double>(trials) <= kLargestCount)) {
    refuse_draw("binomial(trials, p) needs trials <= 1e12 and 0 <= p <= 1", {static_cast<double>(trials), p});
  }
  std::uint64_t successes = 0;
  while (trials > kFew) {
    const std::uint64_t rank = trials / 2 + 1;
    const double lower = standard_gamma(*this, static_cast<double>(rank));
    const double median = lower / (lower + standard_gamma(*this, static_cast<double>(trials + 1 - rank)));
    if (median >= p) {
      trials = rank - 1;
      p /= median;
    } else {
      successes += rank;
      trials -= rank;
      p = (p - median) / (1 - median);
    }
  }
  for (; trials > 0; --trials) successes += uniform() < p ? 1 : 0;
  return successes;
}

std::uint64_t Random::geometric(double p) {
  if (!(p >= 1 / kLargestCount && p <= 1)) refuse_draw("geometric(p) needs 1e-12 <= p <= 1", {p});
  if (p == 1) return 0;
  // -log(1 - p), with the rounding of 1 - p divided out.
  const double q = 1 - p;
  const double rate = portable::log(q) * p / (q - 1);
  return static_cast<std::uint64_t>(standard_exponential() / rate);
}

std::size_t Random::weighted(std::span<const double> weights) {
  double total = 0;
  for (const double weight : weights) {
    if (!(weight >= 0)) refuse_draw("weighted(weights) needs every weight >= 0", {weight});
    total += weight;
  }
  if (!is_positive(total)) refuse_draw("weighted(weights) needs a finite sum above 0", {total});
  // The point is below the total, and the sum below repeats the total's roundings, so it passes the point.
  const double point = uniform(0, total);
  std::size_t index = 0;
  for (double sum = weights[0]; sum <= point;) sum += weights[++index];
  return index;
}

}  // namespace tw
