#include "nic-offload/payoff.hpp"

#include <algorithm>

namespace tw::nic {
namespace {

/// One more turn of the worker's cycle, and the same with a pass over the network.
constexpr double kExchangeCostNs = 300;
constexpr double kPassCostNs = 1'000;
/// A fence and a few stores; and a walk of the stack with two switches of fiber.
constexpr double kArmingCostNs = 60;
constexpr double kParkingCostNs = 3'000;
/// What ringing and waking take from the two workers, and how much of the event passes meanwhile.
constexpr double kDoorbellCostNs = 20'000;
constexpr double kDoorbellDelayNs = 15'000;
/// What sending and taking an IPI cost together, in multiples of its latency.
constexpr double kIpiCostLatencies = 2;

/// An `ipi_scale` of 1 stands for this many latencies, which is the IPI paper's TR.
constexpr double kLatenciesPerThreshold = 10;
/// Other workers never wait through a longer event for what this one has sent, and a named mode always arms for one.
constexpr std::int64_t kLongEventNs = 8'000;
constexpr std::int64_t kFixedDoorbellNs = 100'000;

}  // namespace

Payoff::Payoff(bool adapts) : adapts_(adapts) { set_thresholds(); }

void Payoff::update(const Totals& totals) {
  const auto events = static_cast<double>(totals.events - last_.events);
  const double kept = kMemoryEvents / (kMemoryEvents + events);
  events_ = kept * events_ + events;
  rollbacks_ = kept * rollbacks_ + static_cast<double>(totals.rollbacks - last_.rollbacks);
  conflicts_ = kept * conflicts_ + static_cast<double>(totals.conflicts - last_.conflicts);
  doomed_ = kept * doomed_ + static_cast<double>(totals.doomed - last_.doomed);
  last_ = totals;
  set_thresholds();
}

void Payoff::set_thresholds() {
  const double rollbacks = rollbacks_ / events_ + kAllowance;
  const double doomed = doomed_ / events_ + kAllowance;
  const double conflicts = std::max(conflicts_ / events_, doomed);
  const double conflicts_per_saving = conflicts / doomed;
  const auto whole = [](double ns) { return static_cast<std::int64_t>(ns); };

  Thresholds& to = thresholds_;
  to.exchange_ns = std::min(whole(kExchangeCostNs / rollbacks), kLongEventNs);
  to.pass_ns = std::max(whole(kPassCostNs / rollbacks), to.exchange_ns);
  // An armed event must begin with no unread mail, so it needs the exchange.
  to.flag_ns = std::max(whole(2 * (kArmingCostNs + conflicts * kParkingCostNs) / doomed), to.exchange_ns);
  to.doorbell_ns = whole(2 * (kDoorbellDelayNs + conflicts_per_saving * kDoorbellCostNs));
  to.ipi_scale = (1 + conflicts_per_saving * kIpiCostLatencies) / kLatenciesPerThreshold;
  if (adapts_) return;
  to.flag_ns = std::min(to.flag_ns, kLongEventNs);
  to.doorbell_ns = kFixedDoorbellNs;
  to.ipi_scale = 1;
}

}  // namespace tw::nic
