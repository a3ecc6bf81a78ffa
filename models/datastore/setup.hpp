// What all nodes share and none changes. Times are in seconds.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <tw/tw.hpp>
#include <vector>

#include "partition.hpp"

namespace datastore {

/// Zipf's law: key k is drawn in proportion to 1 / (k + 1)^skew.
class Popularity {
 public:
  Popularity() = default;
  Popularity(Key keys, double skew) : cumulative_(keys) {
    double sum = 0;
    for (Key key = 0; key < keys; ++key) cumulative_[key] = sum += std::pow(key + 1, -skew);
  }

  Key draw(tw::Random& random) const {
    const double point = random.uniform(0, cumulative_.back());
    return static_cast<Key>(std::ranges::upper_bound(cumulative_, point) - cumulative_.begin());
  }

 private:
  std::vector<double> cumulative_;
};

struct Setup {
  tw::LpId nodes = 64;
  Key partition_size = 4096;
  std::uint32_t batch = 10;
  std::uint32_t accesses = 20;
  double locality = 0.9;
  double skew = 0.5;
  double write_fraction = 0.1;
  bool clustered_allocation = false;
  tw::Time batch_gap = 0.01;
  tw::Time access_time = 10e-6;
  tw::Time network_delay = 500e-6;
  tw::Time arrivals_until = std::numeric_limits<tw::Time>::infinity();
  std::filesystem::path replay;

  Popularity popularity;
  tw::Time warmup = 0;

  tw::Counter transactions, commits, aborts, unfinished, writes_committed, data_sum;
  tw::Tally latency, throughput;
};

}  // namespace datastore
