#include "engine/worker/handlers.hpp"

#include <algorithm>

#include "engine/lp/type_names.hpp"
#include "engine/rollback/event_log.hpp"
#include "engine/worker/duration_average.hpp"
#include "engine/worker/event_check.hpp"

namespace tw::engine {
namespace {

/// What a sequential run spends on an event outside its handler, less what a measurement adds to it.
constexpr float kOverheadNs = 5;
/// The weight that the mean over all events keeps at each measurement.
constexpr double kFading = 63.0 / 64;

void blend(float& mean, float sample) { mean = blend_duration(mean, sample); }

}  // namespace

Handlers::Handlers(const LpTable& lps, const Settings& settings)
    : table_(lps.population().types().size() * event_types().size()),
      event_types_(event_types().size()),
      lps_(lps),
      all_timed_(settings.sees_every_event()) {
  const bool log_may_copy = settings.checkpoint_interval <= 1 && (settings.checkpoint == CheckpointMode::automatic ||
                                                                  settings.checkpoint == CheckpointMode::full);
  for (std::size_t type = 0; type < lps.population().types().size(); ++type) {
    const LpLayout& layout = lps.layout(static_cast<std::uint16_t>(type));
    const bool small = log_may_copy && layout.block_bytes <= LogEntry::kMaxStateBytes;
    std::uint16_t number = 0;
    for (const auto& each : lps.population().types()[type].handlers) {
      Handler& handler = table_[type * event_types_ + each.event_type];
      handler.call = settings.check ? &check_event : each.call;
      handler.object_offset = static_cast<std::uint32_t>(layout.object_offset);
      handler.state_units = static_cast<std::uint8_t>(small ? layout.block_bytes / 16 : 0);
      handler.number = number++;
    }
  }
}

std::int64_t Handlers::begin_timing(const Handler& handler, LpId lp) {
  if (until_sample_ == 0) {
    // The gap varies, so that it cannot fall in step with a model.
    gap_seed_ = gap_seed_ * 1664525 + 1013904223;
    until_sample_ = kMeanSampleGap / 2 + static_cast<int>((gap_seed_ >> 16) % kMeanSampleGap);
  }
  if (!handler.timed) return 0;
  const float own = lps_.mean_duration_ns(lp, handler.number);
  return static_cast<std::int64_t>(own != 0 ? own : handler.mean_ns);
}

std::uint32_t Handlers::learn(Handler& handler, LpId lp, std::int64_t duration_ns) {
  const auto measured = static_cast<float>(std::max<std::int64_t>(duration_ns, 1));
  float work_ns = measured + kOverheadNs;
  float events = 1;
  if (handler.timed) {
    blend(lps_.mean_duration_ns(lp, handler.number), measured);
  } else {
    // A sample during which the thread lost its core is capped, since it is multiplied.
    events = kMeanSampleGap;
    work_ns = events * std::min(work_ns, 2 * kTimedFromNs);
  }
  blend(handler.mean_ns, measured);
  handler.timed = all_timed_ || handler.mean_ns > (handler.timed ? kTimedFromNs / 2 : kTimedFromNs);

  recent_work_ns_ = kFading * recent_work_ns_ + work_ns;
  recent_events_ = kFading * recent_events_ + events;
  return static_cast<std::uint32_t>(std::min(work_ns, 4e9F));
}

}  // namespace tw::engine
