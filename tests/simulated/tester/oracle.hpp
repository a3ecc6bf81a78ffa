// Watches a run against the reference's list of events.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "tests/simulated/tester/actor.hpp"
#include "tests/simulated/tester/reference.hpp"

namespace tw::simulated {

/// It knows at once whether an event is doomed, so it can hold GVT to its meaning at every step: all that is below
/// has run as it does in the sequential run, and nothing else down there runs or is on its way.
class Oracle {
 public:
  explicit Oracle(const Answer& answer) : answer_(answer), done_(answer.events.size()) {}

  /// Whether the sequential run has this step. This and `end` may be called by real threads.
  [[nodiscard]] bool begin(const Step& step, const engine::Key& key);
  void end(const Step& step);

  void see_gvt(const engine::Key& gvt);
  void see_packet(std::span<const std::byte> packet) const;
  /// Before each run, since one that resumes starts from an earlier GVT.
  void restart() { gvt_ = engine::kFirstKey; }
  /// When a pilot is thrown away, and every event must run once more.
  void start_again();
  /// How many events GVT has passed.
  [[nodiscard]] std::size_t passed() const { return passed_; }

  /// Handlers that began and never came to their end.
  [[nodiscard]] std::uint64_t unfinished() const { return unfinished_; }

 private:
  [[nodiscard]] std::optional<std::size_t> place_of(const Step& step) const;

  const Answer& answer_;
  std::vector<std::atomic<bool>> done_;
  std::atomic<std::uint64_t> unfinished_{0};
  std::size_t passed_ = 0;
  engine::Key gvt_ = engine::kFirstKey;
};

}  // namespace tw::simulated
