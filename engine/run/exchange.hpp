// The engine's side of the control program: mail to and from other ranks, and the GVT rounds.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "engine/gvt/in_flight.hpp"
#include "engine/gvt/reduction.hpp"
#include "engine/net/links.hpp"
#include "engine/output/ordered_writer.hpp"
#include "engine/worker/rank_state.hpp"
#include "nic-offload/control_program.hpp"

namespace tw::engine {

/// Every rank sees the same results of the same rounds, so all decide to pause in the same one. Rounds then go on
/// until the workers have stopped and nothing is in flight.
class Exchange final : public nic::Host {
 public:
  /// `transport` is null where there is one rank.
  Exchange(RankState& rank_state, comm::Transport* transport, const nic::Escalation& escalation);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() override;

  nic::ControlProgram& card() { return card_; }

  // From any thread.

  /// Asks every rank for a pause.
  void request(Request reason) { requests_.fetch_or(reason, std::memory_order_relaxed); }
  /// Acquire: the pass that ended the rounds is over, and no later one does anything.
  [[nodiscard]] bool paused() const { return phase_.load(std::memory_order_acquire) == Phase::paused; }
  /// This rank's, as of the last round. Relaxed: it only guides load sharing.
  [[nodiscard]] std::uint64_t committed_here() const { return committed_here_.load(std::memory_order_relaxed); }

  // While paused.

  /// Before the workers prepare to run.
  void resume();
  /// What the ranks had asked for when they paused.
  [[nodiscard]] std::uint32_t granted() const { return granted_; }
  /// Every event below this had committed.
  [[nodiscard]] const Key& gvt() const { return verdict_.gvt; }
  OrderedWriter& writer() { return writer_; }
  [[nodiscard]] const ProgressSeries& series() const { return series_; }

 private:
  enum class Phase { running, draining, paused };

  void receive(int rank, std::span<const std::byte> packet) override;
  bool advance(nic::Caller caller) override;
  [[nodiscard]] std::int64_t patience_ns() const override;

  bool take_outbox();
  void deliver();
  bool round_is_due(nic::Caller caller);
  RoundSummary survey();
  [[nodiscard]] bool short_of_memory() const;
  [[nodiscard]] std::uint32_t own_requests() const;
  void relay_output(RoundSummary& summary);
  bool conclude_round();
  void judge(const RoundSummary& result, bool valid);

  RankState& rank_state_;
  comm::Transport* transport_;
  Mailbox& outbox_;
  ChunkPool& pool_;
  int rank_;
  int ranks_;
  std::size_t event_types_;
  nic::ControlProgram card_;

  Account account_;
  InFlight in_flight_;
  std::optional<Links> links_;
  Reduction reduction_;
  /// For each worker, and which of them hold something.
  std::vector<Batch> arrivals_;
  std::vector<int> undelivered_;
  OrderedWriter writer_;
  ProgressSeries series_;

  GvtResult verdict_;
  std::optional<Key> gvt_at_resume_;
  std::uint32_t granted_ = 0;
  std::uint32_t versions_seen_ = 0;
  std::int64_t start_ns_ = 0;
  std::int64_t last_round_ns_ = 0;
  std::int64_t last_report_ns_ = 0;
  std::atomic<std::uint64_t> committed_here_{0};
  alignas(64) std::atomic<Phase> phase_{Phase::paused};
  std::atomic<std::uint32_t> requests_{0};
};

}  // namespace tw::engine
