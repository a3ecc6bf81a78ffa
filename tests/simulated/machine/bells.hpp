// The doorbells of ranks that share a simulated host.
#pragma once

#include <algorithm>
#include <deque>

#include "comm/doorbells.hpp"
#include "tests/simulated/machine/conditions.hpp"
#include "tests/simulated/machine/scheduler.hpp"

namespace tw::simulated {

struct Bell : comm::Doorbells::Bell {
  Scheduler::Thread* sleeper = nullptr;
  std::int64_t heard_at_ns = Scheduler::kForever;
};

/// A ring is heard an interrupt's latency after the packet that it announces has arrived.
class Bells final : public comm::Doorbells {
 public:
  Bells(Scheduler& scheduler, const Costs& costs, std::deque<simulated::Bell>& bells, int rank)
      : Doorbells(addresses_of(bells), rank), scheduler_(scheduler), costs_(costs) {}

  void nap(std::int64_t most_ns) override {
    auto& bell = static_cast<simulated::Bell&>(own());
    bell.sleeper = &scheduler_.current();
    scheduler_.doze_until(std::clamp(bell.heard_at_ns, scheduler_.now_ns(), scheduler_.now_ns() + most_ns));
    bell.sleeper = nullptr;
    if (bell.heard_at_ns <= scheduler_.now_ns()) bell.heard_at_ns = Scheduler::kForever;
  }

 private:
  static std::vector<Doorbells::Bell*> addresses_of(std::deque<simulated::Bell>& bells) {
    std::vector<Doorbells::Bell*> addresses;
    for (simulated::Bell& bell : bells) addresses.push_back(&bell);
    return addresses;
  }

  void ring(Doorbells::Bell& rung) override {
    auto& bell = static_cast<simulated::Bell&>(rung);
    bell.heard_at_ns =
        std::min(bell.heard_at_ns, scheduler_.now_ns() + costs_.latency_ns + costs_.interrupt_latency_ns);
    if (bell.sleeper != nullptr) scheduler_.wake(*bell.sleeper, bell.heard_at_ns);
    scheduler_.spend(costs_.interrupt_send_ns);
  }

  Scheduler& scheduler_;
  const Costs& costs_;
};

}  // namespace tw::simulated
