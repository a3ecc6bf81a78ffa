// The parameters of one generated model.
#pragma once

#include <cstdint>
#include <limits>
#include <tw/types.hpp>
#include <vector>

namespace tw::simulated {

/// The ways in which an event can end a run, and two that only a doomed event may try.
enum class Mishap { none, stop, exception, requirement, bad_send, null_store, not_finite, endless_loop, gluttony };

struct Plan {
  enum class Delays { spread, whole_numbers, mostly_zero, all_zero, many_scales };

  struct Lp {
    /// Too large for the log to copy.
    bool wide = false;
    /// It allocates from its event of this number on; 0 is its constructor.
    std::uint32_t allocates_from = UINT32_MAX;
    std::uint32_t heap_words = 0;
    /// How much it may send in all, which is what ends the run.
    std::uint32_t fuel = 0;
    std::int64_t event_ns = 0;
  };

  std::uint64_t seed = 1;
  Time end_time = std::numeric_limits<Time>::infinity();
  Time warmup = 0;
  std::vector<Lp> lps;
  /// For `group_by`; 0 gives no hint.
  std::uint32_t hinted_groups = 0;
  std::uint32_t first_sends = 1;
  Delays delays = Delays::spread;
  /// Added to every delay, except, by this chance, to one.
  Time lookahead = 0;
  double short_delay = 0;
  /// Choices do not depend on what an LP received, so what it sends again after a rollback has the same keys.
  bool steady = false;
  std::uint32_t most_parcel_words = 1;

  // Each is a chance for each event or send.
  double to_self = 0;
  double burst = 0;
  double parcel = 0;
  double timer = 0;
  double far_timer = 0.15;
  double text = 0;
  double long_text = 0;
  double statistic = 0;
  double poll = 0;
  double guard = 0;

  /// What really happens, in this LP's event of this number. 0 is its constructor, and kFinish its `finish`.
  static constexpr std::uint32_t kFinish = UINT32_MAX;
  Mishap mishap = Mishap::none;
  LpId mishap_lp = 0;
  std::uint32_t mishap_event = 0;

  /// What an event that the sequential run does not have may do, and the chance that it does.
  std::vector<Mishap> doomed_mishaps;
  double doomed_mishap = 0;
};

}  // namespace tw::simulated
