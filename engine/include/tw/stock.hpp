// A stock is a bulk amount, such as fuel in a tank, which processes and handlers of one LP add to and draw from.
//
// Those who wait to put and those who wait to take form a line each. A line is served by priority, highest first, and
// then in order of arrival. A request is met whole, and a small one does not pass a large one that is ahead of it.
// Where both lines can move, takers go first.
#pragma once

#include <cstddef>
#include <tw/detail/facility.hpp>
#include <tw/process.hpp>

namespace tw {

class Stock final : detail::Facility {
  class [[nodiscard]] Changing final : public detail::Waiter {
   public:
    Changing(Stock& stock, detail::Line& line, double change, Request request)
        : Waiter(stock, line, request), change_(change) {}
    bool outcome() { return succeeded(); }

   private:
    bool attempt() override;

    double change_;
  };

 public:
  /// It belongs to the LP that makes it. The capacity is positive and may be infinite, and `amount` is finite and from
  /// 0 to the capacity; anything else fails the event, here and in the calls below.
  explicit Stock(double capacity, double amount = 0, const Usage& usage = {});

  /// To `co_await`: each gives false, and changes nothing, if patience runs out.
  Changing put(double amount, Request request = {}) { return {*this, putters_, checked(amount), request}; }
  Changing take(double amount, Request request = {}) { return {*this, takers_, -checked(amount), request}; }

  /// For handlers: as `put` and `take` with priority 0, but they fail where those would wait.
  [[nodiscard]] bool try_put(double amount) { return try_change(putters_, checked(amount)); }
  [[nodiscard]] bool try_take(double amount) { return try_change(takers_, -checked(amount)); }

  [[nodiscard]] double capacity() const { return capacity_; }
  [[nodiscard]] double amount() const { return amount_; }
  /// To put or to take.
  [[nodiscard]] std::size_t waiting() const { return putters_.size() + takers_.size(); }

 private:
  void run(detail::Scheduler& scheduler) override;
  [[nodiscard]] double checked(double amount) const;
  bool try_change(const detail::Line& line, double change);
  bool apply(double change);

  double capacity_;
  double amount_ = 0;
  detail::Line putters_;
  detail::Line takers_;
};

}  // namespace tw
