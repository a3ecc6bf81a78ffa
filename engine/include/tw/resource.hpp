// A resource is a number of like servers, which processes of one LP claim and release.
//
// Claims are served by priority, highest first, and then in order of arrival; none passes one that is ahead of it. A
// claim with `preempt` that is first in line and finds no server free takes one from a holder of lower priority: the
// lowest, and of those the latest to be served.
#pragma once

#include <concepts>
#include <cstddef>
#include <tw/detail/facility.hpp>
#include <tw/process.hpp>

namespace tw {

class Resource;

/// Holds one server until it is destroyed or released. It is false if it holds none: patience ran out, or the server
/// was released, moved to another claim, or taken by preemption.
class [[nodiscard]] Claim {
 public:
  Claim() = default;
  Claim(Claim&& other) noexcept { hold_.take(other.hold_); }
  Claim& operator=(Claim&& other) noexcept {
    if (this != &other) {
      release();
      hold_.take(other.hold_);
    }
    return *this;
  }
  ~Claim() { release(); }

  explicit operator bool() const { return hold_.resource != nullptr; }
  /// Does nothing if the claim is false.
  void release();

 private:
  friend class Resource;

  /// It is among its resource's holders or, once preempted, the task that tells the process.
  struct Hold final : detail::Task {
    void take(Hold& other);
    void run(detail::Scheduler& scheduler) override;

    Resource* resource = nullptr;
    ProcessId process;
    /// The holder's, and once preempted the taker's.
    int priority = 0;
  };

  Claim(Resource& resource, ProcessId process, int priority);

  /// Preemption changes even a const claim.
  mutable Hold hold_;
};

class Resource final : detail::Facility {
 public:
  struct Request {
    int priority = 0;
    /// The longest that it waits. With 0 it does not wait.
    Time patience = detail::kForever;
    /// The process that loses its server gets `Preempted` from its wait, and does not queue again by itself.
    bool preempt = false;
  };

 private:
  class [[nodiscard]] Claiming final : public detail::Waiter {
   public:
    Claiming(Resource& resource, Request request)
        : Waiter(resource, resource.line_, {request.priority, request.patience}), preempt_(request.preempt) {}
    [[nodiscard]] Claim outcome();

   private:
    bool attempt() override;

    bool preempt_;
  };

 public:
  /// It belongs to the LP that makes it. A capacity below 1 fails the event.
  template <std::integral Count>
  explicit Resource(Count capacity, const Usage& usage = {})
      : Facility("tw::Resource", static_cast<double>(capacity), usage), capacity_(static_cast<std::size_t>(capacity)) {}
  /// Only while it has no holder and no process waits.
  Resource(Resource&& other) noexcept;
  /// Its claims become false. Fails the event if a process waits.
  ~Resource() override;

  /// To `co_await`: gives a `Claim`.
  Claiming claim(Request request) { return {*this, request}; }
  Claiming claim() { return claim({}); }

  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] std::size_t in_use() const { return in_use_; }
  [[nodiscard]] std::size_t waiting() const { return line_.size(); }

 private:
  friend class Claim;

  void run(detail::Scheduler& scheduler) override;
  /// Looks at every holder.
  bool preempt_for(int priority);

  std::size_t capacity_;
  std::size_t in_use_ = 0;
  /// In order of service.
  detail::Link holders_;
  detail::Line line_;
};

}  // namespace tw
