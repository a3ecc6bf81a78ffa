#include "engine/worker/checkpointer.hpp"

namespace tw::engine {
namespace {

/// Copying fewer bytes is quicker than timing it would be, so the cost is estimated from the two figures below. They
/// are for a state and a buffer that have left the nearest caches, and include freeing the checkpoint again.
constexpr std::size_t kTimedFromBytes = 4096;
constexpr double kCheckpointOverheadNs = 200;
constexpr double kBytesPerNs = 4;

double estimated_copy_ns(std::size_t bytes) { return kCheckpointOverheadNs + static_cast<double>(bytes) / kBytesPerNs; }

}  // namespace

std::int64_t Checkpointer::restore_for_next_event(Activation& activation, const LpRecord& lp, History& history) {
  const bool timed = history.state_bytes() >= kTimedFromBytes;
  const std::int64_t start_ns = timed ? clock_.now_ns() : 0;
  const std::size_t events = coast_forward(activation, lp, history, 1);
  const auto cost_ns = timed ? clock_.now_ns() - start_ns
                             : static_cast<std::int64_t>(estimated_copy_ns(history.state_bytes()) +
                                                         static_cast<double>(events) * handlers_.mean_event_ns());
  coasting_ns_ += cost_ns;
  activation.load(history.recent(1));
  return cost_ns;
}

std::size_t Checkpointer::coast_forward(Activation& activation, const LpRecord& lp, History& history,
                                        std::size_t events_to_spare) {
  const std::size_t since_checkpoint = history.restore();
  for (std::size_t age = since_checkpoint; age > events_to_spare; --age) {
    activation.load(history.recent(age));
    call(activation, lp, handlers_.of(lp, activation.event()), history);
    activation.discard();
  }
  return since_checkpoint - events_to_spare;
}

Checkpointer::Saved Checkpointer::save(Activation& activation, History& history) {
  const bool timed = history.state_bytes() == 0 || history.state_bytes() >= kTimedFromBytes;
  const std::int64_t start_ns = timed ? clock_.now_ns() : 0;
  const std::optional<std::size_t> bytes = history.checkpoint();
  if (!bytes) activation.out_of_memory(history.state_bytes());
  const double cost_ns = timed ? static_cast<double>(clock_.now_ns() - start_ns) : estimated_copy_ns(*bytes);
  const double rollback_rate = static_cast<double>(counts_.rollbacks + 1) / static_cast<double>(counts_.processed);
  history.adapt_interval({cost_ns, handlers_.mean_event_ns(), rollback_rate});
  return {*bytes, static_cast<std::int64_t>(cost_ns)};
}

}  // namespace tw::engine
