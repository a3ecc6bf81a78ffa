// What the running fiber holds that no rollback would give back: locks, static initialisers and exception objects.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>

namespace tw::preempt {

struct Holding {
  void* object = nullptr;
  void (*release)(void* object) = nullptr;
  /// Where not null, runs before `release`.
  void (*destroy)(void* object) = nullptr;
  bool thrown = false;
};

/// One for each thread is enough, since a fiber that holds anything is never parked. Changed only under a guard or
/// in platform mode.
class Holdings {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }

  /// Beyond the capacity a holding is not recorded, and a failure would not release it.
  void add(const Holding& holding) {
    if (size_ == held_.size()) return;
    held_[size_] = holding;
    // A stack overflow must not find the entry counted before it is written.
    std::atomic_signal_fence(std::memory_order_release);
    ++size_;
  }

  /// The latest holding of `object`, or null.
  Holding* find(const void* object) {
    for (std::size_t i = size_; i-- > 0;) {
      if (held_[i].object == object) return &held_[i];
    }
    return nullptr;
  }

  void forget(const void* object) {
    Holding* const holding = find(object);
    if (holding == nullptr) return;
    std::copy(holding + 1, held_.data() + size_, holding);
    --size_;
  }

  void forget_thrown() {
    const Holding* const end =
        std::remove_if(held_.data(), held_.data() + size_, [](const Holding& holding) { return holding.thrown; });
    size_ = static_cast<std::size_t>(end - held_.data());
  }

  void release_all() {
    while (size_ != 0) {
      const Holding holding = held_[--size_];
      if (holding.destroy != nullptr) holding.destroy(holding.object);
      holding.release(holding.object);
    }
  }

 private:
  std::array<Holding, 32> held_{};
  std::size_t size_ = 0;
};

inline constinit thread_local Holdings holdings;

}  // namespace tw::preempt
