// The C++ streams that all of a process's handlers share, and the state in which each handler must find them.
#pragma once

#include <atomic>
#include <deque>
#include <tw/types.hpp>
#include <vector>

#include "comm/cluster.hpp"
#include "engine/worker/stream_state.hpp"
#include "engine/worker/ticket_lock.hpp"

namespace tw::engine {

/// The shared streams are those of `std::cout`, `cerr`, `clog` and their wide twins that the program imports, and any
/// other that the model put on the buffer of `std::cout` before the run.
///
/// Manipulators are inline stores into a stream, which no hook can see. So a stream's state is only ever relied on, or
/// restored, by a worker that holds the locks of all workers. Each worker holds its own while it runs a model's code.
class SharedStreams {
 public:
  enum class Use { none, output, errors };

  /// Make it after the build function has run and standard output is captured.
  explicit SharedStreams(int workers);
  SharedStreams(const SharedStreams&) = delete;
  SharedStreams& operator=(const SharedStreams&) = delete;
  ~SharedStreams();

  /// Null outside a run, and for a program that has no shared stream.
  static SharedStreams* current();

  [[nodiscard]] Use use_of(const std::ios_base& stream) const;
  /// Whether any of the streams writes to standard output.
  [[nodiscard]] bool has_output() const { return has_output_; }

  TicketLock& lock_of_this_thread();
  void lock_all();
  void unlock_all();

  /// Whether any stream is not as a handler must find it.
  [[nodiscard]] bool changed() const;
  // These three need all locks.
  void restore() const;
  [[nodiscard]] std::vector<StreamState> save() const;
  /// Notes what the constructor of `lp` has left changed. Returns false if that includes a locale, a buffer or a tie,
  /// which cannot be passed on to other ranks.
  bool note_constructor(LpId lp);

  /// A collective, after the constructors: handlers are to find what those changed. Where two set one field to
  /// different values, the higher id wins.
  void adopt_constructors_changes(comm::Cluster& cluster);

 private:
  /// What constructors did to one number of one stream.
  struct Change {
    /// The highest id that changed it, or -1.
    std::int64_t lp = -1;
    std::int64_t value = 0;
    /// Flags are merged bit by bit, since one constructor may set `fixed` and another `boolalpha`.
    std::int64_t flipped_bits = 0;

    void merge(const Change& other);
    template <class Archive>
    void serialize(Archive& archive) {
      archive(lp, value, flipped_bits);
    }
  };

  void add(Stream stream, Use use);

  std::vector<StreamState> initial_;
  /// One for each of `initial_`.
  std::vector<std::pair<const std::ios_base*, Use>> uses_;
  /// `StreamState::kFields` for each of `initial_`.
  std::vector<Change> changes_;
  bool has_output_ = false;
  std::deque<TicketLock> locks_;
  std::atomic<std::size_t> threads_{0};
};

}  // namespace tw::engine
