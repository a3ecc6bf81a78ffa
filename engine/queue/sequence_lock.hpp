// A value that one thread at a time writes, and that others read without writing anything.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace tw::engine {

/// `T` is trivially copyable, and has no padding.
template <class T>
class alignas(64) SequenceLock {
 public:
  void post(const T& value) {
    const std::uint64_t sequence = sequence_.load(std::memory_order_relaxed);
    sequence_.store(sequence + 1, std::memory_order_relaxed);
    const auto words = std::bit_cast<Words>(value);
    // Release on each word: a reader that sees one also sees that the sequence has moved.
    for (std::size_t i = 0; i < words.size(); ++i) words_[i].store(words[i], std::memory_order_release);
    sequence_.store(sequence + 2, std::memory_order_release);
  }

  /// Reads a value newer than `seen` and updates that; returns false, without waiting, if there is none whole.
  bool read(std::uint64_t& seen, T& value) const {
    const std::uint64_t sequence = sequence_.load(std::memory_order_acquire);
    if (sequence == seen || sequence % 2 != 0) return false;
    Words words;
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = words_[i].load(std::memory_order_acquire);
    if (sequence_.load(std::memory_order_relaxed) != sequence) return false;
    seen = sequence;
    value = std::bit_cast<T>(words);
    return true;
  }

  /// Differs after each `post`. Relaxed: a hint.
  [[nodiscard]] std::uint64_t version() const { return sequence_.load(std::memory_order_relaxed); }

 private:
  using Words = std::array<std::uint64_t, sizeof(T) / sizeof(std::uint64_t)>;

  std::atomic<std::uint64_t> sequence_{0};
  std::array<std::atomic<std::uint64_t>, std::tuple_size_v<Words>> words_{};
};

}  // namespace tw::engine
