// How one process names another, and what an interrupted process catches.
#pragma once

#include <cstdint>
#include <exception>
#include <tw/detail/process_names.hpp>
#include <tw/types.hpp>

namespace tw {

/// Names a process, from `Context::start`. It stays safe to use once the process has ended, and may travel in a plain
/// event, but only the process's own LP may use it. A default id names none.
class ProcessId {
 public:
  /// Whether the process has yet to end.
  [[nodiscard]] bool alive() const;

  friend bool operator==(const ProcessId&, const ProcessId&) = default;

 private:
  friend class detail::Scheduler;
  LpId owner_ = 0;
  std::uint32_t strand_ = 0;
  /// Never 0 for a process.
  std::uint32_t generation_ = 0;
};

/// Thrown by the wait of a process that `Context::interrupt` names.
class Interrupted : public std::exception {
 public:
  explicit Interrupted(int cause) : cause_(cause) {}
  [[nodiscard]] int cause() const { return cause_; }
  [[nodiscard]] const char* what() const noexcept override { return "the process was interrupted"; }

 private:
  int cause_;
};

/// Thrown by the wait of a process whose server another has taken. The cause is the taker's priority.
class Preempted : public Interrupted {
 public:
  using Interrupted::Interrupted;
  [[nodiscard]] const char* what() const noexcept override { return "the process lost its server to another"; }
};

}  // namespace tw
