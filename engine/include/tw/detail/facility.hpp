// What resources, stores and stocks share: an owner, lines of waiting processes, and their statistics.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <tw/detail/waits.hpp>
#include <tw/usage.hpp>

namespace tw {

/// How a process queues. Higher priorities are served first, and equal ones in order of arrival.
struct Request {
  int priority = 0;
  /// The longest that it waits. With 0 it does not wait.
  Time patience = detail::kForever;
};

namespace detail {

class Facility;
class Waiter;

/// The processes that wait for one thing, in order of service. Each call costs the logarithm of the number of
/// priorities in it.
class Line {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Whether a newcomer of this priority would be served next.
  [[nodiscard]] bool would_lead(int priority) const { return size_ == 0 || priority > first_lane().first; }
  /// The line must not be empty.
  [[nodiscard]] Waiter& first() const;
  void add(Waiter& waiter, int priority);
  void remove(Waiter& waiter, int priority);

 private:
  using Lanes = std::map<int, Link, std::greater<>>;

  [[nodiscard]] const Lanes::value_type& first_lane() const;

  Lanes lanes_;
  std::size_t size_ = 0;
};

/// A request, from when it is made until it is met or withdrawn.
class Waiter : public Link, public Wait {
 public:
  virtual ~Waiter() {
    if (linked()) leave_line();
  }
  inline bool must_wait();

 protected:
  Waiter(Facility& facility, Line& line, Request request)
      : facility_(&facility), line_(&line), time_(request.patience), priority_(request.priority) {}
  Waiter(Waiter&&) = default;

  /// Meets the request if that is possible. The process goes on before anything else runs.
  virtual bool attempt() = 0;
  /// Whether it was met. Throws if the process was interrupted.
  bool succeeded() {
    if (!succeeded_) give_up();
    return succeeded_;
  }
  [[nodiscard]] Facility& facility() const { return *facility_; }
  [[nodiscard]] int priority() const { return priority_; }

 private:
  friend class Facility;

  bool join_line();
  void leave_line();
  void give_up();

  Facility* facility_;
  Line* line_;
  /// Its patience until it is in line, and then when it came.
  Time time_;
  int priority_;
  bool succeeded_ = false;
};

/// As a task, it serves one waiting process.
class Facility : protected Task {
 public:
  Facility& operator=(Facility&&) = delete;
  ~Facility() override;

 protected:
  /// `kind` names the class in faults. An infinite capacity is left out of the statistics. One that is made outside an
  /// LP has no owner, so that its first use is a fault which names the user.
  Facility(const char* kind, double capacity, const Usage& usage);
  /// So that a vector can hold them. Fails the event if a process waits.
  Facility(Facility&& other) noexcept;

  void check_owner() const {
    if (Scheduler::Support::slot() != owner_slot_ || owner_slot_ == nullptr) [[unlikely]] {
      refuse_stranger();
    }
  }
  /// Call it whenever the amount in use changes.
  void note_use(double change) {
    if (usage_.declared_) report_use(change);
  }
  /// Has the lines served later in this event.
  void look_again() {
    if (waiting_ != 0 && !linked()) Scheduler::existing().make_due(*this);
  }
  /// Returns whether it served a process, which may have destroyed this object. If so, it is due again.
  bool serve_first(Line& line, Scheduler& scheduler);
  /// For a request that was met at once, or not at all. Returns `met`.
  bool note_attempt(bool met) const {
    if (usage_.declared_) report_attempt(met);
    return met;
  }
  [[noreturn]] void fail(std::string_view before, std::string_view after = {}) const;

 private:
  friend class Waiter;

  [[noreturn]] void refuse_stranger() const;
  void report_use(double change);
  void change_waiting(int change);
  void report_attempt(bool met) const;

  const char* kind_;
  /// Tells the owner from other LPs without a call.
  Scheduler** owner_slot_;
  LpId owner_ = 0;
  std::uint32_t waiting_ = 0;
  Usage usage_;
  double reported_capacity_ = 0;
  double reported_in_use_ = 0;
};

bool Waiter::must_wait() {
  check_duration(time_, "patience");
  facility_->check_owner();
  if (!line_->would_lead(priority_) || !attempt()) return join_line();
  succeeded_ = facility_->note_attempt(true);
  return false;
}

}  // namespace detail
}  // namespace tw
