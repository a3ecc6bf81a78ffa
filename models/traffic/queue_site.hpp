// The LP of `--dynamics queues`: a junction at which cars enter, or a segment of road that keeps its cars in order.
//
// The first car of a segment asks the next segment for room, and stays where it is until that has taken it. So a full
// segment blocks those before it, and they fill in turn.
#pragma once

#include <cereal/types/deque.hpp>
#include <cereal/types/list.hpp>
#include <cereal/types/vector.hpp>
#include <cstdint>
#include <deque>
#include <list>
#include <tw/tw.hpp>
#include <vector>

#include "departures.hpp"
#include "link_statistics.hpp"
#include "rerouting.hpp"
#include "route_choice.hpp"
#include "setup.hpp"

namespace traffic {

struct Car {
  tw::Time trip_start;
  tw::Time link_start;
  Goal goal;
  /// When it would reach the end of the segment if nothing held it.
  tw::Time due;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(trip_start, link_start, goal, due);
  }
};

/// A segment's first car may have reached its end.
struct ReachEnd {};

/// The first car of the segment `from` asks for room.
struct AskRoom {
  tw::Time trip_start;
  tw::Time link_start;
  Goal goal;
  /// A `SiteIndex`, widened so that the event has no padding.
  std::uint64_t from;
};

/// The next segment has taken the first car.
struct CarTaken {};

/// Follows a chain of blocked segments, to see whether it leads back to `first`, which has been blocked since `since`.
struct FindRing {
  tw::Time since;
  SiteIndex first;
  SiteIndex from;
};

/// Goes once round a ring of blocked segments, each of which takes the first car of the one before.
struct TurnRing {
  SiteIndex first;
  SiteIndex from;
};

/// One class plays both parts, so that junctions can be numbered among the segments that they feed.
class QueueSite {
 public:
  using Events = tw::Events<StartTrip, Enter, ReachEnd, AskRoom, CarTaken, FindRing, TurnRing, AskDelay, NewDetours>;
  static constexpr bool movable = true;

  QueueSite(tw::Context& ctx, const Setup& setup);

  void on(tw::Context& ctx, const StartTrip& start) { start_trip(ctx, setup_, choice_, start); }
  /// Only a car that starts its trip comes in this way.
  void on(tw::Context& ctx, const Enter& car);
  void on(tw::Context& ctx, const ReachEnd& reach);
  void on(tw::Context& ctx, const AskRoom& ask);
  void on(tw::Context& ctx, const CarTaken& taken);
  void on(tw::Context& ctx, const FindRing& find);
  void on(tw::Context& ctx, const TurnRing& turn);
  void on(tw::Context& ctx, const AskDelay& ask) const;
  void on(tw::Context& /*ctx*/, const NewDetours& news) { choice_.update(news); }
  void finish(tw::Context& ctx) const;
  void reset_statistics() { statistics_ = {}; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(cars_, starting_, waiting_, next_, asked_at_, mean_wait_s_, next_exit_, blocked_until_);
    statistics_.transfer(archive, setup_);
    choice_.transfer(archive, setup_);
  }

 private:
  static constexpr SiteIndex kNoSite = UINT32_MAX;

  /// A car that waits for room here. It is the first of the segment `from`, or of `starting_` if that is `kNoSite`.
  struct Request {
    Car car;
    tw::Time since;
    SiteIndex from;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(car, since, from);
    }
  };

  [[nodiscard]] bool is_full() const;
  [[nodiscard]] bool never_delays() const { return setup_.driving.free_flow || segment_->free_time_s == 0; }
  [[nodiscard]] double headway_s() const { return never_delays() ? 0 : segment_->headway_s; }
  /// Puts the car at the back, whether or not there is room.
  void take(tw::Context& ctx, Car car);
  void take_request_of(tw::Context& ctx, SiteIndex from);
  void fill_from_waiting(tw::Context& ctx);
  void risk_accident(tw::Context& ctx);
  void plan_exit(tw::Context& ctx) const;
  void drop_first_car(tw::Context& ctx);

  const Setup& setup_;
  /// Null for a junction.
  const Segment* segment_;
  /// In the order of the road. The first one either has a `ReachEnd` pending, or has asked `next_` for room.
  std::deque<Car> cars_;
  /// Cars whose trip starts here, and that wait off the road for room.
  std::list<Car> starting_;
  /// In the order of asking. Each way in has one request at most, so they merge in turns.
  std::vector<Request> waiting_;
  SiteIndex next_ = kNoSite;
  /// When the first car was ready to leave, and a moving average of how long such cars then waited for room.
  tw::Time asked_at_ = 0;
  double mean_wait_s_ = 0;
  /// The earliest time at which the capacity lets another car leave.
  tw::Time next_exit_ = 0;
  /// When the last accident will have been cleared.
  tw::Time blocked_until_ = 0;
  LinkStatistics statistics_;
  RouteChoice choice_;
};

}  // namespace traffic
