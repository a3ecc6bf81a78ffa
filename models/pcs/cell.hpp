// One base station's channels and radio: path loss, fading, interference and power control on the uplink.
#pragma once

#include <algorithm>
#include <cereal/types/memory.hpp>
#include <cereal/types/vector.hpp>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <tw/tw.hpp>
#include <vector>

namespace pcs {

using Channel = std::uint32_t;

inline constexpr double kNearestKm = 0.035;
inline constexpr double kRadiusKm = 0.4;
inline constexpr double kShadowingDb = 4;
/// The time in which shadowing's correlation with its past falls to 1 / e.
inline constexpr tw::Time kShadowingMemory = 30;
inline constexpr double kNoiseMw = 4e-12;
/// The share of a signal that leaks into the next channel. It falls with the square of the channels' distance.
inline constexpr double kLeakage = 5e-4;
inline constexpr double kMostPowerMw = 2000;
/// Power control lets the SINR be below the threshold, an outage, for this share of the time.
inline constexpr double kOutageTarget = 0.05;
inline constexpr double kSinrThreshold = 8;

struct Call {
  tw::Time ends_at = 0;
  std::uint32_t mobility = 0;
  double path_loss_db = 0;
  double shadowing_db = 0;
  double power_mw = 0;
  /// Both at the base station, averaged over fast fading.
  double wanted_mw = 0;
  double received_mw = 0;

  [[nodiscard]] double gain() const { return std::pow(10, -(path_loss_db + shadowing_db) / 10); }

  /// Transmits so as to be received at `mw`, as far as the mobile can.
  void aim_at(double mw) {
    wanted_mw = mw;
    const double link_gain = gain();
    power_mw = std::min(wanted_mw / link_gain, kMostPowerMw);
    received_mw = power_mw * link_gain;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(ends_at, mobility, path_loss_db, shadowing_db, power_mw, wanted_mw, received_mw);
  }
};

class Cell {
 public:
  Cell() = default;
  explicit Cell(std::uint32_t channels) : calls_(channels) {}

  [[nodiscard]] std::optional<Channel> free_channel() const {
    const auto free = std::ranges::find(calls_, std::unique_ptr<Call>{});
    if (free == calls_.end()) return std::nullopt;
    return static_cast<Channel>(free - calls_.begin());
  }

  [[nodiscard]] std::uint32_t busy_channels() const {
    return static_cast<std::uint32_t>(std::ranges::count_if(calls_, [](const auto& call) { return call != nullptr; }));
  }

  /// Gives the channel to a mobile at a random place in the cell. It is silent until aimed.
  Call& connect(Channel channel, tw::Random& random) {
    calls_[channel] = std::make_unique<Call>();
    Call& call = *calls_[channel];
    const double distance_km = std::sqrt(random.uniform(kNearestKm * kNearestKm, kRadiusKm * kRadiusKm));
    call.path_loss_db = 128.1 + 37.6 * std::log10(distance_km);
    call.shadowing_db = random.normal(0, kShadowingDb);
    return call;
  }

  std::unique_ptr<Call> release(Channel channel) { return std::move(calls_[channel]); }

  /// The least received power S that meets the outage target when all signals fade as Rayleigh's law says. With
  /// x = threshold / S, the chance of no outage is exp(-noise x) / prod(1 + interference x). Its negated logarithm
  /// is concave in x, so Newton's method rises to the root from 0.
  [[nodiscard]] double required_mw(Channel channel) const {
    constexpr double kTolerance = 1e-9;
    double interference_mw = 0;
    for_each_interferer(channel, [&](double mw) { interference_mw += mw; });
    double x = allowance() / (kNoiseMw + interference_mw);
    for (;;) {
      double spent = kNoiseMw * x;
      double slope = kNoiseMw;
      for_each_interferer(channel, [&](double mw) {
        spent += std::log1p(mw * x);
        slope += mw / (1 + mw * x);
      });
      const double step = (allowance() - spent) / slope;
      x += step;
      if (step <= kTolerance * x) return kSinrThreshold / x;
    }
  }

  /// Gives every call the least power that meets the outage target against all the others'. Each is aimed in turn,
  /// sweep after sweep, until none moves. That settles, since a call needs more only as the others send more, and
  /// powers have a limit. `between_calls()` is called before each is aimed.
  template <class Between>
  void balance_powers(Between between_calls) {
    constexpr double kTolerance = 1e-3;
    for (bool settled = false; !settled;) {
      settled = true;
      for (Channel channel = 0; channel < calls_.size(); ++channel) {
        if (!calls_[channel]) continue;
        between_calls();
        Call& call = *calls_[channel];
        const double before_mw = call.received_mw;
        call.aim_at(required_mw(channel));
        settled = settled && std::abs(call.received_mw - before_mw) <= kTolerance * call.received_mw;
      }
    }
  }

  /// What `required_mw` gives in an empty cell.
  static double required_alone_mw() { return kSinrThreshold * kNoiseMw / allowance(); }

  /// The channel's SINR at one instant of every signal's fast fading.
  [[nodiscard]] double sample_sinr(Channel channel, tw::Random& random) const {
    double disturbance_mw = kNoiseMw;
    for_each_interferer(channel, [&](double mw) { disturbance_mw += random.exponential(mw); });
    return random.exponential(calls_[channel]->received_mw) / disturbance_mw;
  }

  /// Brings every call's slow fading up to date.
  void fade(tw::Time now, tw::Random& random) {
    const double correlation = std::exp((faded_at_ - now) / kShadowingMemory);
    const double innovation_db = kShadowingDb * std::sqrt(1 - correlation * correlation);
    faded_at_ = now;
    for (const std::unique_ptr<Call>& call : calls_) {
      if (!call) continue;
      call->shadowing_db = random.normal(correlation * call->shadowing_db, innovation_db);
      call->received_mw = call->power_mw * call->gain();
    }
  }

  /// Has every mobile make up for its slow fading.
  void adjust_powers() {
    for (const std::unique_ptr<Call>& call : calls_) {
      if (call) call->aim_at(call->wanted_mw);
    }
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(calls_, faded_at_);
  }

 private:
  static double allowance() { return -std::log1p(-kOutageTarget); }

  /// Visits the mean power that each other busy channel leaks into `victim`.
  template <class Visit>
  void for_each_interferer(Channel victim, Visit visit) const {
    for (Channel channel = 0; channel < calls_.size(); ++channel) {
      if (!calls_[channel] || channel == victim) continue;
      const double distance = static_cast<double>(channel) - victim;
      visit(calls_[channel]->received_mw * kLeakage / (distance * distance));
    }
  }

  /// One for each channel; null where it is free.
  std::vector<std::unique_ptr<Call>> calls_;
  tw::Time faded_at_ = 0;
};

}  // namespace pcs
