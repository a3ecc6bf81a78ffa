// How busy one worker was over the course of a run.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace tw::engine {

/// A fixed number of equal bins, which widen as the run goes on. Times count from the first event.
class LoadSeries {
 public:
  static constexpr std::size_t kBins = 128;

  void add(std::int64_t from_ns, std::int64_t to_ns) {
    widen_to(to_ns);
    for (from_ns = std::max<std::int64_t>(from_ns, 0); from_ns < to_ns;) {
      const std::int64_t bin = from_ns >> bin_bits_;
      const std::int64_t end_ns = std::min(to_ns, (bin + 1) << bin_bits_);
      running_ns_[static_cast<std::size_t>(bin)] += end_ns - from_ns;
      from_ns = end_ns;
    }
  }
  void merge(LoadSeries other) {
    other.widen_to(span_ns());
    widen_to(other.span_ns());
    for (std::size_t bin = 0; bin < kBins; ++bin) running_ns_[bin] += other.running_ns_[bin];
  }
  /// Until the bins reach `ns`.
  void widen_to(std::int64_t ns) {
    for (; span_ns() < ns; ++bin_bits_) {
      for (std::size_t bin = 0; bin < kBins; ++bin) {
        running_ns_[bin] = bin < kBins / 2 ? running_ns_[2 * bin] + running_ns_[2 * bin + 1] : 0;
      }
    }
  }

  [[nodiscard]] std::int64_t bin_ns() const { return std::int64_t{1} << bin_bits_; }
  [[nodiscard]] std::int64_t running_ns(std::size_t bin) const { return running_ns_[bin]; }

 private:
  [[nodiscard]] std::int64_t span_ns() const { return static_cast<std::int64_t>(kBins) << bin_bits_; }

  std::int64_t bin_bits_ = 20;
  std::array<std::int64_t, kBins> running_ns_{};
};

}  // namespace tw::engine
