// The cars that left a link, which its last segment counts and reports.
#pragma once

#include <cereal/types/vector.hpp>
#include <cstdint>
#include <tw/tw.hpp>
#include <vector>

#include "setup.hpp"

namespace traffic {

struct Crossings {
  std::uint64_t cars = 0;
  double total_time_s = 0;

  void add(double time_s) {
    ++cars;
    total_time_s += time_s;
  }
  template <class Archive>
  void serialize(Archive& archive) {
    archive(cars, total_time_s);
  }
};

class LinkStatistics {
 public:
  /// A car that entered the link at `link_start` leaves `segment`.
  void count(const Setup& setup, const Segment& segment, tw::Time link_start, tw::Time now) {
    if (now < setup.warmup) return;
    total_.add(now - link_start);
    if (setup.link_interval > 0 && segment.ends_link) interval_at(setup, now).add(now - link_start);
  }

  /// Writes the link's rows, if `segment` is its last.
  void report(tw::Context& ctx, const Setup& setup, const Segment& segment) const;

  /// Saves no intervals in a run without them, whose snapshots have no place for them.
  template <class Archive>
  void transfer(Archive& archive, const Setup& setup) {
    archive(total_);
    if (setup.link_interval > 0) archive(intervals_);
  }

 private:
  Crossings& interval_at(const Setup& setup, tw::Time now);

  Crossings total_;
  /// From the end of the warm-up to the last interval in which a car left.
  std::vector<Crossings> intervals_;
};

}  // namespace traffic
