// Many small models in one program, which builds much faster than a program for each. --scenario picks one.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tw/tw.hpp>
#include <vector>

#include "../support.hpp"

struct Setup {
  std::string variant;
  std::string place;
  tw::LpId lps = 6;
  std::uint64_t size = 0;
  tw::Counter counted;
  tw::Tally observed;
  std::vector<tw::Tally> more_tallies;
  tw::Table<tw::LpId, double, std::string_view> rows;
};

using Scenarios = std::map<std::string, void (*)(tw::Model&, const Setup&)>;

Scenarios order_scenarios();
Scenarios state_scenarios();
Scenarios payload_scenarios();
Scenarios output_scenarios();
Scenarios fault_scenarios();
Scenarios accident_scenarios();
Scenarios idiom_scenarios();
Scenarios stream_scenarios();

/// The scenario of --lps LPs of one class.
template <class Lp>
void populate(tw::Model& model, const Setup& setup) {
  model.add<Lp>(setup.lps, setup);
}

struct Tick {};
struct Parcel {
  std::uint64_t hash;
};

/// Passes parcels around with no lookahead, so that parallel runs roll back all the time. `Work` turns each hash into
/// the next, and whatever it gets wrong changes the route of every later parcel.
template <class Work>
class Courier {
 public:
  using Events = tw::Events<Parcel>;

  Courier(tw::Context& ctx, const Setup& setup) : work_(ctx, setup) {
    for (const std::uint64_t i : {1, 2}) ctx.schedule(0, Parcel{mix(ctx.self(), i << 32)});
  }

  void on(tw::Context& ctx, const Parcel& parcel) {
    hash_ = work_(ctx, mix(hash_, parcel.hash));
    const auto to = static_cast<tw::LpId>((hash_ >> 32) % ctx.lp_count());
    ctx.send(to, static_cast<double>(hash_ % 1024) / 512, Parcel{hash_});
  }

  void finish(tw::Context& ctx) const { ctx.print("{} ends with {:016x}\n", ctx.self(), hash_); }

 private:
  Work work_;
  std::uint64_t hash_ = 0;
};
