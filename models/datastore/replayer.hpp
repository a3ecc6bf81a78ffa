// The LP that hands a trace's transactions to their home nodes.
#pragma once

#include <algorithm>
#include <optional>
#include <tw/tw.hpp>

#include "messages.hpp"
#include "trace.hpp"

namespace datastore {

/// Its whole state is its place in the trace. It reads one stretch ahead of virtual time, so that the nodes have their
/// transactions before they are due.
class Replayer {
 public:
  using Events = tw::Events<ReadOn>;
  static constexpr bool movable = true;

  /// Reads all that a run which ends at `end_time` will, so that a bad row is refused before the first event.
  static void check(const Trace& trace, tw::Time end_time) {
    Trace::Place place = trace.start();
    for (int beyond_end = 0; beyond_end < 2 * kStretch;) {
      const std::optional<Trace::Arrival> arrival = trace.read(place);
      if (!arrival) return;
      if (arrival->time > end_time) ++beyond_end;
    }
  }

  Replayer(tw::Context& ctx, const Trace& trace, tw::Time arrivals_until)
      : trace_(trace), arrivals_until_(arrivals_until), place_(trace.start()) {
    ctx.schedule(0, ReadOn{});
  }

  void on(tw::Context& ctx, const ReadOn& /*read_on*/) {
    tw::Time first_delay = 0;
    for (int sent = 0; sent < kStretch; ++sent) {
      const std::optional<Trace::Arrival> arrival = trace_.read(place_);
      if (!arrival || arrival->time >= arrivals_until_) return;
      // The present time is a sum, and may have been rounded up.
      const tw::Time delay = std::max(arrival->time - ctx.now(), 0.0);
      if (sent == 0) first_delay = delay;
      ctx.send(arrival->home, delay, arrival->transaction);
    }
    ctx.schedule(first_delay, ReadOn{});
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(place_);
  }

 private:
  /// In transactions.
  static constexpr int kStretch = 64;

  const Trace& trace_;
  tw::Time arrivals_until_;
  Trace::Place place_;
};

}  // namespace datastore
