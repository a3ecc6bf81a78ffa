// The LP: some neighbouring cells, and the life of the calls in them.
#pragma once

#include <algorithm>
#include <cereal/types/vector.hpp>
#include <cmath>
#include <cstdint>
#include <tw/tw.hpp>
#include <vector>

#include "cell.hpp"
#include "setup.hpp"

namespace pcs {

struct NewCall {
  CellId cell;
};
struct HangUp {
  CellId cell;
  Channel channel;
};
/// The mobile crosses the cell's border.
struct Leave {
  CellId cell;
  Channel channel;
};
struct HandOff {
  CellId cell;
  std::uint32_t mobility;
  tw::Time ends_at;
};
struct Fade {
  CellId cell;
};

class Region {
 public:
  using Events = tw::Events<NewCall, HangUp, Leave, HandOff, Fade>;
  static constexpr bool movable = true;

  Region(tw::Context& ctx, const Setup& setup) : setup_(setup), first_(ctx.self() * setup.cells_per_lp) {
    const CellId count = std::min(setup.cells_per_lp, setup.cells - first_);
    cells_.reserve(count);
    totals_.resize(count);
    for (CellId id = first_; id < first_ + count; ++id) {
      cells_.emplace_back(setup.channels);
      start_steady(ctx, id);
      await_call(ctx, id);
      if (std::isfinite(setup.fading_period)) ctx.schedule(ctx.random().uniform(0, setup.fading_period), Fade{id});
    }
  }

  void on(tw::Context& ctx, const NewCall& e) {
    await_call(ctx, e.cell);
    count(ctx, setup_.calls, totals(e.cell).calls);
    const auto mobility = static_cast<std::uint32_t>(ctx.random().below(setup_.residence.size()));
    const tw::Time ends_at = ctx.now() + ctx.random().exponential(setup_.call_duration);
    if (!admit(ctx, e.cell, mobility, ends_at)) count(ctx, setup_.blocked, totals(e.cell).blocked);
  }

  void on(tw::Context& ctx, const HangUp& e) {
    cell(e.cell).release(e.channel);
    count(ctx, setup_.completed, totals(e.cell).completed);
  }

  void on(tw::Context& ctx, const Leave& e) {
    const std::unique_ptr<Call> call = cell(e.cell).release(e.channel);
    const CellId next = setup_.map.random_neighbour(e.cell, ctx.random());
    ctx.send(setup_.lp_of(next), 0, HandOff{next, call->mobility, call->ends_at});
  }

  void on(tw::Context& ctx, const HandOff& e) {
    count(ctx, setup_.handoffs, totals(e.cell).handoffs);
    if (!admit(ctx, e.cell, e.mobility, e.ends_at)) count(ctx, setup_.dropped, totals(e.cell).dropped);
  }

  void on(tw::Context& ctx, const Fade& e) {
    cell(e.cell).fade(ctx.now(), ctx.random());
    cell(e.cell).adjust_powers();
    ctx.schedule(setup_.fading_period, e);
  }

  void finish(tw::Context& ctx) {
    for (CellId id = first_; id < first_ + cells_.size(); ++id) {
      const Totals& sum = totals(id);
      ctx.record(setup_.table, id, sum.calls, sum.blocked, sum.handoffs, sum.dropped, sum.completed,
                 cell(id).busy_channels());
    }
  }

  void reset_statistics() { std::ranges::fill(totals_, Totals{}); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(cells_, totals_);
  }

 private:
  struct Totals {
    std::uint64_t calls = 0, blocked = 0, handoffs = 0, dropped = 0, completed = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(calls, blocked, handoffs, dropped, completed);
    }
  };

  Cell& cell(CellId id) { return cells_[id - first_]; }
  Totals& totals(CellId id) { return totals_[id - first_]; }

  void count(tw::Context& ctx, tw::Counter counter, std::uint64_t& in_cell) const {
    ctx.count(counter);
    if (ctx.now() >= setup_.warmup) ++in_cell;
  }

  void await_call(tw::Context& ctx, CellId id) const {
    const tw::Time gap = ctx.random().exponential(setup_.call_duration / setup_.offered_load());
    if (std::isfinite(gap)) ctx.schedule(gap, NewCall{id});
  }

  /// False if the cell has no free channel.
  bool admit(tw::Context& ctx, CellId id, std::uint32_t mobility, tw::Time ends_at) {
    const std::optional<Channel> channel = cell(id).free_channel();
    if (!channel) return false;
    cell(id).fade(ctx.now(), ctx.random());
    Call& call = connect(ctx, id, *channel, mobility, ends_at);
    call.aim_at(cell(id).required_mw(*channel));
    if (setup_.joint_power) cell(id).balance_powers([&] { ctx.poll(); });
    const double sinr = cell(id).sample_sinr(*channel, ctx.random());
    ctx.observe(setup_.power_mw, call.power_mw);
    ctx.observe(setup_.sinr_db, 10 * std::log10(sinr));
    if (sinr < kSinrThreshold) ctx.count(setup_.outages);
    return true;
  }

  /// Takes the channel, and schedules whichever frees it first: the call's end or the mobile's leaving.
  Call& connect(tw::Context& ctx, CellId id, Channel channel, std::uint32_t mobility, tw::Time ends_at) {
    Call& call = cell(id).connect(channel, ctx.random());
    call.mobility = mobility;
    call.ends_at = ends_at;
    const tw::Time stay = ctx.random().exponential(setup_.residence[mobility]);
    if (ctx.now() + stay < ends_at && setup_.cells > 1) {
      ctx.schedule(stay, Leave{id, channel});
    } else {
      ctx.schedule(ends_at - ctx.now(), HangUp{id, channel});
    }
    return call;
  }

  /// Fills the cell as a loss system in its steady state. There, given that at most n channels are busy, exactly n
  /// are with probability Erlang B(n).
  void start_steady(tw::Context& ctx, CellId id) {
    std::vector<double> class_loads;
    double load = 0;
    for (const std::vector<double>& loads : setup_.load) load += class_loads.emplace_back(loads[id]);

    std::uint32_t busy = 0;
    double erlang_b = 1;
    for (std::uint32_t n = 1; n <= setup_.channels; ++n) {
      erlang_b = load * erlang_b / (n + load * erlang_b);
      if (ctx.random().chance(erlang_b)) busy = n;
    }
    for (Channel channel = 0; channel < busy; ++channel) {
      const auto mobility = static_cast<std::uint32_t>(ctx.random().weighted(class_loads));
      connect(ctx, id, channel, mobility, ctx.random().exponential(setup_.call_duration))
          .aim_at(Cell::required_alone_mw());
    }
  }

  const Setup& setup_;
  CellId first_;
  std::vector<Cell> cells_;
  std::vector<Totals> totals_;
};

}  // namespace pcs
