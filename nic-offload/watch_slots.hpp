// The card's memory for one worker: what `peek` compares incoming timestamps with.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tw::nic {

enum class ControlFlag : std::uint8_t { off, on, shut_down };

/// The clock is plain memory. The worker writes it only while `control_flag` is OFF; the control program reads it
/// only after seeing ON, and is itself the one who turns SHUT_DOWN into OFF, between its reads. So a read never
/// overlaps a write, however many steps either takes. A test supplies a `SlotClock` that takes several.
template <class SlotClock>
class BasicWatchSlots {
 public:
  static constexpr std::size_t kSlots = 8;

  /// Called by the worker, which never waits for OFF. Returns the slot's `inconsistency_flag`, or null if the next slot
  /// of the ring is not yet free: the event then runs unwatched.
  std::atomic<std::uint32_t>* start_checking(double simulation_clock) {
    const std::size_t index = (current_.load(std::memory_order_relaxed) + 1) % kSlots;
    // Acquire: the control program's last read of this clock is over.
    if (control_flag_[index].load(std::memory_order_acquire) != ControlFlag::off) return nullptr;
    Slot& slot = slots_[index];
    slot.clock = simulation_clock;
    slot.inconsistency_flag.store(0, std::memory_order_relaxed);
    // Relaxed: only says where to look, and `control_flag` guards what is there.
    current_.store(index, std::memory_order_relaxed);
    // Release: whoever sees ON sees the whole clock.
    control_flag_[index].store(ControlFlag::on, std::memory_order_release);
    return &slot.inconsistency_flag;
  }

  /// Called by the worker, after a `start_checking` that gave a slot.
  void stop_checking() {
    // Release: keeps this slot's ON, SHUT_DOWN and OFF in one chain.
    control_flag_[current_.load(std::memory_order_relaxed)].store(ControlFlag::shut_down, std::memory_order_release);
  }

  /// Called by the worker; `Context::poll` makes the same load through the pointer that `start_checking` gave. Relaxed:
  /// the flag is a hint.
  [[nodiscard]] bool check_causality_inconsistency() const {
    return slots_[current_.load(std::memory_order_relaxed)].inconsistency_flag.load(std::memory_order_relaxed) != 0;
  }

  /// Called by the control program. An equal timestamp counts, since an event's own anti-message has one.
  bool peek(double timestamp) {
    const std::size_t index = current_.load(std::memory_order_relaxed);
    if (control_flag_[index].load(std::memory_order_acquire) != ControlFlag::on) return false;
    if (timestamp > static_cast<double>(slots_[index].clock)) return false;
    slots_[index].inconsistency_flag.store(1, std::memory_order_relaxed);
    return true;
  }

  /// Whether `end_pass` has anything to do. Relaxed: a slot that is missed is freed by the next.
  [[nodiscard]] bool any_is_shut_down() const {
    return std::ranges::any_of(control_flag_, [](const std::atomic<ControlFlag>& flag) {
      return flag.load(std::memory_order_relaxed) == ControlFlag::shut_down;
    });
  }

  /// Called by the control program, at the end of each pass.
  void end_pass() {
    for (std::atomic<ControlFlag>& flag : control_flag_) {
      // Release: pairs with `start_checking`. Only this thread changes a flag that is SHUT_DOWN.
      if (flag.load(std::memory_order_acquire) == ControlFlag::shut_down) {
        flag.store(ControlFlag::off, std::memory_order_release);
      }
    }
  }

 private:
  struct Slot {
    SlotClock clock{};
    std::atomic<std::uint32_t> inconsistency_flag{0};
  };

  alignas(64) std::array<std::atomic<ControlFlag>, kSlots> control_flag_{};
  std::atomic<std::size_t> current_{0};
  alignas(64) std::array<Slot, kSlots> slots_{};
};

using WatchSlots = BasicWatchSlots<double>;

}  // namespace tw::nic
