// Drives the rounds that find GVT.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/gvt/in_flight.hpp"
#include "engine/gvt/reduction.hpp"
#include "engine/lp/shortest_delays.hpp"
#include "engine/worker/rank_state.hpp"
#include "nic-offload/control_program.hpp"
#include "nic-offload/spin_lock.hpp"

namespace tw::engine {

/// A round scans this rank's mailboxes, adds the packets in flight, and merges that summary with those of all other
/// ranks that are awake. Each gets the same result, so whatever else the ranks must agree on rides on the rounds too.
///
/// All calls but those that read an atomic figure are made within a pass of the control program, or in a pause.
class GvtEngine {
 public:
  /// The rest of the rank.
  class Client {
   public:
    virtual ~Client() = default;
    virtual void send(int rank, const Token& token) = 0;
    /// Before a scan. Returns whether no packet can be sent or received until `contribute` has returned.
    virtual bool hold_channels() = 0;
    /// Adds to this rank's summary, once the mailboxes have been scanned and before the packets are counted.
    virtual void contribute(RoundSummary& mine) = 0;
    /// With the summary of all ranks; `valid` says that it counted every packet. May add to `result`, which the
    /// workers are then given. Returns whether rounds are to go on.
    virtual bool conclude(const RoundSummary& all, bool valid, GvtResult& result) = 0;
  };

  GvtEngine(RankState& rank, Client& client);

  /// In a pause: forgets GVT, and lets rounds begin again.
  void restart();
  /// After a pause of this rank alone. No round could end meanwhile, so GVT has stood still everywhere.
  void resume();
  /// Takes the present round as far as it can go, and begins the next if that is due. Never waits. Returns whether GVT
  /// or the horizon advanced, or the rounds ended.
  bool step(nic::Caller caller);
  /// Returns false for a token that is out of turn.
  [[nodiscard]] bool receive(const Token& token) { return reduction_.receive(token); }
  /// Whoever sends or receives a packet counts it here.
  InFlight& in_flight() { return in_flight_; }

  /// Every event below this has committed, or will. It stands still once a pause has been decided.
  [[nodiscard]] const Key& gvt() const { return result_.gvt; }
  /// When the progress thread last began a round.
  [[nodiscard]] std::int64_t last_round_ns() const { return last_round_ns_; }
  /// Within a pass, or in a pause.
  [[nodiscard]] std::uint64_t rounds() const { return rounds_; }
  // The events of this rank and of all, as of the last round. Relaxed: outside a pause they only guide load sharing.
  [[nodiscard]] std::uint64_t committed_here() const { return committed_here_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t committed() const { return committed_.load(std::memory_order_relaxed); }
  [[nodiscard]] RunningTime running() const {
    return {running_ns_.load(std::memory_order_relaxed), useful_ns_.load(std::memory_order_relaxed)};
  }
  /// GVT's time, or nothing if no round has been valid since the last pause. Acquire: `committed` is at least as new.
  [[nodiscard]] std::optional<Time> gvt_time() const {
    const Time time = gvt_time_.load(std::memory_order_acquire);
    return time >= 0 ? std::optional{time} : std::nullopt;
  }
  /// From any thread: the least delay between any two workers, of each round since the last call.
  ShortestDelays take_delays();

 private:
  bool round_is_due(nic::Caller caller);
  RoundSummary survey();
  bool conclude_round();
  void note_delay(Time delay);

  RankState& rank_;
  Client& client_;
  bool several_ranks_;
  InFlight in_flight_;
  Reduction reduction_;
  GvtResult result_;
  bool stopped_ = true;
  bool round_is_due_ = false;
  std::uint64_t rounds_ = 0;
  std::vector<Mailbox::Sight> sights_;
  /// When anyone last began a round, if that was timed, and when the progress thread did.
  std::int64_t last_scan_ns_ = 0;
  std::int64_t last_round_ns_ = 0;
  alignas(64) std::atomic<std::uint64_t> committed_here_{0};
  std::atomic<std::uint64_t> committed_{0};
  std::atomic<std::int64_t> running_ns_{0};
  std::atomic<std::int64_t> useful_ns_{0};
  std::atomic<Time> gvt_time_{-1};
  nic::SpinLock delays_lock_;
  ShortestDelays delays_;
  /// Relaxed: it only spares most rounds the lock.
  std::atomic<Time> delays_admit_below_{kNever};
};

}  // namespace tw::engine
