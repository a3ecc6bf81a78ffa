// The part of LpHarness that does not depend on the LP's type.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <tw/simulation.hpp>
#include <vector>

namespace tw::detail {

/// Runs one LP's code on the calling thread, through the engine's own Context.
class LpRunner {
 public:
  struct Place {
    LpId self = 0;
    /// The others exist only to be sent to, and take any event.
    LpId lp_count = 1000;
    std::uint64_t seed = 1;
    Time warmup = 0;
  };

  /// What the LP has done since it was last cleared. The events' payloads last as long as the runner.
  struct Record {
    std::vector<Event> sent;
    std::vector<Event> scheduled;
    std::vector<Event> cancelled;
    std::vector<std::int64_t> counts;
    std::vector<std::vector<double>> observations;
    std::vector<std::string> tables;
    std::string text;
  };

  /// `sim` may be null. `add` adds the LP with the id that it is given.
  LpRunner(const Simulation* sim, const Place& place, const std::function<void(Model&, LpRange)>& add);
  LpRunner(const LpRunner&) = delete;
  LpRunner& operator=(const LpRunner&) = delete;
  ~LpRunner();

  void deliver(Time time, std::uint16_t type, std::span<const std::byte> payload);
  void run_until(Time time);
  void finish();
  void clear();

  [[nodiscard]] void* object() const;
  [[nodiscard]] Time now() const;
  [[nodiscard]] bool stopped() const;
  [[nodiscard]] const Record& record() const;
  [[nodiscard]] double level(std::uint32_t index) const;

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace tw::detail
