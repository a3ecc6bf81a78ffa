// Extra ticks and IPIs. Either makes the thread look at its flag, and park its fiber if the flag is raised and it
// is at a safe point.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string_view>

namespace tw::preempt {

enum class InterrupterKind { automatic, signal, kmod };

/// The way to interrupt one thread. That thread destroys it, when no other can still call `interrupt`.
class Line {
 public:
  virtual ~Line() = default;
  /// From any thread of the process.
  virtual void interrupt() = 0;
  /// From the thread itself. 0 turns ticks off.
  virtual void set_tick_period(std::int64_t period_ns) = 0;
};

class Interrupter {
 public:
  virtual ~Interrupter() = default;
  /// "signal" or "kmod".
  [[nodiscard]] virtual std::string_view name() const = 0;
  /// Registers the calling thread.
  virtual std::unique_ptr<Line> attach() = 0;
  /// The time from `interrupt` to the handler on this host.
  [[nodiscard]] virtual std::int64_t latency_ns() const = 0;
  /// The shortest tick period whose overhead is negligible.
  [[nodiscard]] virtual std::int64_t affordable_tick_period_ns() const = 0;
};

/// The interrupter that was asked for by name cannot be had; the message says how to get it.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::unique_ptr<Interrupter> make_interrupter(InterrupterKind kind);

}  // namespace tw::preempt
