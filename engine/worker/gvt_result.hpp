// What the last GVT round found, as the workers read it.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "engine/queue/keys.hpp"

namespace tw::engine {

/// The ways in which rank 0 may hold too much text. Each is one bit of a set.
enum OutputBacklog : std::uint16_t {
  /// It waits for the disk or the pipe: no event runs.
  kUnwrittenText = 1,
  /// It waits for the text of an earlier event: only the least event runs.
  kUnorderedText = 2,
};

struct GvtResult {
  Key gvt = kFirstKey;
  /// The least time at which any worker stood. It is fresher than GVT, and only a hint.
  Time horizon = 0;
  /// Within a safe window: the events before this time may run.
  Time safe_before = 0;
  /// Every worker is to commit what is below `gvt`, roll back the rest, and stop.
  std::uint16_t pause = 0;
  /// Some rank is near its memory limit: only the least event runs.
  std::uint16_t short_of_memory = 0;
  /// This rank's messages wait for credit: only the least event runs here.
  std::uint16_t congested = 0;
  /// A set of OutputBacklog.
  std::uint16_t output_backlog = 0;
};

/// A sequence lock: one writer at a time, and readers that write nothing.
class alignas(64) SharedGvtResult {
 public:
  void post(const GvtResult& result) {
    const std::uint64_t sequence = sequence_.load(std::memory_order_relaxed);
    sequence_.store(sequence + 1, std::memory_order_relaxed);
    const auto words = std::bit_cast<Words>(result);
    // Release on each word: a reader that sees one also sees that the sequence has moved.
    for (std::size_t i = 0; i < words.size(); ++i) words_[i].store(words[i], std::memory_order_release);
    sequence_.store(sequence + 2, std::memory_order_release);
  }

  /// Reads a result newer than `seen` and updates that; returns false, without waiting, if there is none whole.
  bool read(std::uint64_t& seen, GvtResult& result) const {
    const std::uint64_t sequence = sequence_.load(std::memory_order_acquire);
    if (sequence == seen || sequence % 2 != 0) return false;
    Words words{};
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = words_[i].load(std::memory_order_acquire);
    if (sequence_.load(std::memory_order_relaxed) != sequence) return false;
    seen = sequence;
    result = std::bit_cast<GvtResult>(words);
    return true;
  }

 private:
  using Words = std::array<std::uint64_t, sizeof(GvtResult) / sizeof(std::uint64_t)>;

  std::atomic<std::uint64_t> sequence_{0};
  std::array<std::atomic<std::uint64_t>, std::tuple_size_v<Words>> words_{};
};

}  // namespace tw::engine
