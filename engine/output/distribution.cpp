#include "engine/output/distribution.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "engine/job/packing.hpp"

namespace tw::engine {
namespace {

void require_valid(bool holds) {
  if (!holds) throw std::runtime_error("damaged tally");
}

}  // namespace

Distribution::Binade& Distribution::add_binade(std::uint32_t key) {
  if (slots_.empty()) first_key_ = key;
  if (key < first_key_) {
    slots_.insert(slots_.begin(), first_key_ - key, 0);
    first_key_ = key;
  }
  slots_.resize(std::max<std::size_t>(slots_.size(), key - first_key_ + 1));
  binades_.push_back({.key = key});
  slots_[key - first_key_] = static_cast<std::uint16_t>(binades_.size());
  return binades_.back();
}

void Distribution::observe_tiny(double value) {
  const std::uint64_t fraction = std::bit_cast<std::uint64_t>(value) & (kLeadingBit - 1);
  if (fraction == 0) {
    ++zeros_;
    min_ = std::min(min_, 0.0);
    max_ = std::max(max_, 0.0);
    return;
  }
  const auto width = static_cast<std::uint32_t>(std::bit_width(fraction));
  add(value, width, fraction << (kFractionBits + 1 - width));
}

void Distribution::merge(const Distribution& other) {
  binades_.reserve(other.binades_.size());
  for (const Binade& theirs : other.binades_) {
    Binade& ours = binade_of(theirs.key);
    ours.sum += theirs.sum;
    ours.squares_high += theirs.squares_high;
    ours.add_squares(theirs.squares_low);
    for (std::size_t i = 0; i < ours.buckets.size(); ++i) ours.buckets[i] += theirs.buckets[i];
  }
  zeros_ += other.zeros_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

std::uint64_t Distribution::count() const {
  std::uint64_t total = zeros_;
  for (const Binade& binade : binades_) total = std::accumulate(binade.buckets.begin(), binade.buckets.end(), total);
  return total;
}

std::optional<double> Distribution::min() const { return min_ <= max_ ? std::optional(min_) : std::nullopt; }

std::optional<double> Distribution::max() const { return min_ <= max_ ? std::optional(max_) : std::nullopt; }

std::vector<const Distribution::Binade*> Distribution::in_order() const {
  std::vector<const Binade*> order;
  order.reserve(binades_.size());
  for (const Binade& binade : binades_) order.push_back(&binade);
  std::ranges::sort(order, {}, [](const Binade* each) { return each->negative() ? -each->scale() : each->scale(); });
  return order;
}

std::optional<double> Distribution::percentile(unsigned percent) const {
  return min_ <= max_ ? std::optional(percentiles({&percent, 1}).front()) : std::nullopt;
}

std::vector<double> Distribution::percentiles(std::span<const unsigned> percents) const {
  const std::uint64_t total = count();
  std::vector<double> found;
  Uint128 seen = 0;
  // Goes past `amount` observations that round to `value()`.
  const auto pass = [&](std::uint64_t amount, auto value) {
    if (amount == 0) return;
    seen += amount;
    while (found.size() < percents.size() && seen * 100 >= Uint128{total} * percents[found.size()]) {
      found.push_back(value());
    }
  };

  std::uint64_t zeros = zeros_;
  for (const Binade* binade : in_order()) {
    if (!binade->negative()) pass(std::exchange(zeros, 0), [] { return 0.0; });
    for (std::size_t step = 0; step < binade->buckets.size(); ++step) {
      const std::size_t bucket = binade->negative() ? binade->buckets.size() - 1 - step : step;
      pass(binade->buckets[bucket], [&] {
        // Scaling eight bits by a power of two is exact, so no libm can change the answer.
        const double size =
            std::ldexp(static_cast<double>((1 << kBucketBits) + bucket), binade->scale() - kScaleBias + kBucketShift);
        return std::clamp(binade->negative() ? -size : size, min_, max_);
      });
    }
  }
  found.resize(percents.size(), 0.0);
  return found;
}

void Distribution::encode(detail::Writer& writer) const {
  writer(zeros_, min_, max_);
  writer(static_cast<std::uint16_t>(binades_.size()));
  for (const std::uint16_t slot : slots_) {
    if (slot == 0) continue;
    const Binade& binade = binades_[slot - 1];
    writer(static_cast<std::uint16_t>(binade.key));
    writer(binade.sum, binade.squares_low, binade.squares_high);
    writer(static_cast<std::uint8_t>(std::ranges::count_if(binade.buckets, [](auto each) { return each != 0; })));
    for (std::size_t bucket = 0; bucket < binade.buckets.size(); ++bucket) {
      if (binade.buckets[bucket] == 0) continue;
      writer(static_cast<std::uint8_t>(bucket));
      writer(binade.buckets[bucket]);
    }
  }
}

Distribution Distribution::decode(detail::Reader& reader) {
  Distribution result;
  result.zeros_ = read_value<std::uint64_t>(reader);
  const auto min = read_value<double>(reader);
  const auto max = read_value<double>(reader);
  Uint128 total = result.zeros_;
  std::uint32_t least_key = 2;
  for (auto binades = read_value<std::uint16_t>(reader); binades > 0; --binades) {
    const std::uint32_t key = read_value<std::uint16_t>(reader);
    require_valid(key >= least_key && key / 2 <= kMaxScale);
    least_key = key + 1;
    Binade& binade = result.add_binade(key);
    binade.sum = read_value<Uint128>(reader);
    binade.squares_low = read_value<Uint128>(reader);
    binade.squares_high = read_value<std::uint64_t>(reader);
    Uint128 observations = 0;
    std::size_t least_bucket = 0;
    for (auto buckets = read_value<std::uint8_t>(reader); buckets > 0; --buckets) {
      const std::size_t bucket = read_value<std::uint8_t>(reader);
      const auto amount = read_value<std::uint64_t>(reader);
      require_valid(bucket >= least_bucket && bucket < binade.buckets.size() && amount > 0);
      least_bucket = bucket + 1;
      binade.buckets[bucket] = amount;
      observations += amount;
    }
    const Uint128 leading_bits = binade.sum >> kFractionBits;
    require_valid(leading_bits >= observations && leading_bits < 2 * observations);
    total += observations;
  }
  require_valid(total <= UINT64_MAX);
  require_valid(total == 0 ? min == result.min_ && max == result.max_
                           : std::isfinite(min) && std::isfinite(max) && min <= max);
  result.min_ = min;
  result.max_ = max;
  return result;
}

}  // namespace tw::engine
