// The memory of a fiber's stack.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tw::preempt {

/// From the top down: what a handler is promised, slack for the dispatch loop, engine calls and signal frames, a
/// reserve that is inaccessible until an overflow opens it, and a guard. Pages are committed as they are touched.
class Stack {
 public:
  static constexpr std::size_t kPromisedBytes = std::size_t{8} << 20;
  /// return_hook.S finds the top of the stack from any address in it by this.
  static constexpr std::size_t kTopAlignment = std::size_t{16} << 20;
  /// This much at the top is never returned to the system.
  static constexpr std::size_t kKeptBytes = std::size_t{64} << 10;

  /// Throws std::bad_alloc.
  Stack();
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack();

  [[nodiscard]] std::byte* top() const { return top_; }
  /// The lowest address that code can ever use.
  [[nodiscard]] std::byte* bottom() const { return top_ - kOpenBytes - kReserveBytes; }
  [[nodiscard]] std::size_t size() const { return kOpenBytes + kReserveBytes; }

  /// Bytes from the top down to `address`; huge for an address above it.
  [[nodiscard]] std::size_t depth(std::uintptr_t address) const {
    return reinterpret_cast<std::uintptr_t>(top_) - address;
  }
  [[nodiscard]] bool contains(std::uintptr_t address) const { return depth(address) <= size(); }
  /// In the reserve or the guard, or so near that a signal frame would reach them.
  [[nodiscard]] bool is_at_end(std::uintptr_t address) const {
    return depth(address) > kOpenBytes - kSignalFrameBytes && depth(address) <= kMappedBytes;
  }
  [[nodiscard]] bool has_reserve_to_spare(std::uintptr_t address) const {
    return depth(address) < kOpenBytes + kReserveBytes / 2;
  }

  /// Async-signal-safe. Returns false if the reserve is already open or cannot be opened.
  bool open_reserve();
  void close_reserve();
  /// Closes the reserve, and returns all pages but the top few to the system.
  void release_pages();

 private:
  static constexpr std::size_t kSignalFrameBytes = std::size_t{32} << 10;
  static constexpr std::size_t kOpenBytes = kPromisedBytes + (std::size_t{256} << 10);
  static constexpr std::size_t kReserveBytes = std::size_t{256} << 10;
  // Wide, because libraries built without stack-clash protection take large frames in one step.
  static constexpr std::size_t kGuardBytes = std::size_t{1} << 20;
  static constexpr std::size_t kMappedBytes = kOpenBytes + kReserveBytes + kGuardBytes;
  static_assert(kMappedBytes <= kTopAlignment);

  std::byte* top_ = nullptr;
  bool reserve_open_ = false;
};

}  // namespace tw::preempt
