// The LP of `--dynamics delays` and `bpr`: a junction at which cars enter, or a segment of road that delays them.
#pragma once

#include <cstdint>
#include <tw/tw.hpp>

#include "departures.hpp"
#include "link_statistics.hpp"
#include "rerouting.hpp"
#include "route_choice.hpp"
#include "setup.hpp"

namespace traffic {

/// A car leaves a segment for the next, at the very time of its `Enter` there.
struct Leave {
  tw::Time link_start;
};

/// A car leaves a segment and the network.
struct EndTrip {
  tw::Time trip_start;
  tw::Time link_start;
};

/// One class plays both parts, so that junctions can be numbered among the segments that they feed. A car lives only
/// in its events, so a segment's state is a few numbers however many cars it holds. A car's way on is settled as it
/// enters and sent a whole crossing ahead, which lets workers run far apart.
class Site {
 public:
  using Events = tw::Events<StartTrip, Enter, Leave, EndTrip, AskDelay, NewDetours>;
  static constexpr bool movable = true;

  Site(tw::Context& ctx, const Setup& setup);

  void on(tw::Context& ctx, const StartTrip& start) { start_trip(ctx, setup_, choice_, start); }
  void on(tw::Context& ctx, const Enter& car);
  void on(tw::Context& ctx, const Leave& leave);
  void on(tw::Context& ctx, const EndTrip& end);
  void on(tw::Context& ctx, const AskDelay& ask) const;
  void on(tw::Context& /*ctx*/, const NewDetours& news) { choice_.update(news); }
  void finish(tw::Context& ctx) const;
  void reset_statistics() { statistics_ = {}; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(cars_, queued_until_);
    statistics_.transfer(archive, setup_);
    choice_.transfer(archive, setup_);
  }

 private:
  double crossing_time_s(tw::Context& ctx);
  /// The time, among the cars that are here now, of a car that would take `own_s` alone.
  [[nodiscard]] double time_in_traffic_s(tw::Time now, double own_s) const;
  void risk_accident(tw::Context& ctx);

  const Setup& setup_;
  /// Null for a junction.
  const Segment* segment_;
  std::int64_t cars_ = 0;
  /// When the last accident, and the queue behind it, will have cleared.
  tw::Time queued_until_ = 0;
  LinkStatistics statistics_;
  RouteChoice choice_;
};

}  // namespace traffic
