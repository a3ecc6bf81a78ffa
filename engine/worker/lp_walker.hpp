// Runs the model's code for each of a worker's LPs in turn, while the run is paused.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "engine/worker/executor.hpp"

namespace tw::engine {

/// How the constructors or the `finish` calls of one worker's LPs ended. What they wrote and counted is in its spool.
struct PhaseResult {
  std::optional<Halt> halt;
  bool stopping = false;
};

struct LpVisitor {
  std::function<void(LpId, const LpRecord&)> before;
  /// Runs as the LP's own code: it allocates in the LP's arena, and its faults are contained.
  std::function<void(void* object, const detail::LpType&)> as_lp;
  std::function<void()> after;
};

/// Each walk goes through the LPs in id order, on the worker's own thread, and stops at the first that fails.
class LpWalker {
 public:
  /// `ids` are the worker's LPs, and change with them.
  LpWalker(RankState& rank, const std::vector<IdRange>& ids, Executor& executor, Interrupts& interrupts, Router& router,
           WorkerRecords& records)
      : rank_(rank), ids_(ids), executor_(executor), interrupts_(interrupts), router_(router), records_(records) {}

  /// `seed` is not the run's own in a branch. When `resuming` a snapshot, what the constructors send, count and write
  /// is discarded.
  PhaseResult construct(std::uint64_t seed, bool resuming);
  PhaseResult finish(Time now);
  /// `ids` are some of the worker's.
  std::optional<Halt> visit(std::span<const IdRange> ids, const LpVisitor& visitor);
  /// Brings up to date each LP that a rollback has left stale.
  std::optional<Halt> coast_forward();

 private:
  struct Walk {
    Activation::Phase phase;
    /// For the message of a failure.
    std::string_view where;
    Time now;
    std::span<const IdRange> ids;
    /// Where this is null, what the code sends, counts and writes is discarded.
    PhaseResult* result = nullptr;
  };

  template <class Code>
  std::optional<Halt> walk(const Walk& plan, Code code);
  void collect(Activation& activation, PhaseResult& result);

  RankState& rank_;
  const std::vector<IdRange>& ids_;
  Executor& executor_;
  Interrupts& interrupts_;
  Router& router_;
  WorkerRecords& records_;
};

}  // namespace tw::engine
