// A store holds items, which processes and handlers of one LP put in and take out, oldest first.
//
// Those who wait to put and those who wait to take form a line each. A line is served by priority, highest first, and
// then in order of arrival.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <tw/detail/facility.hpp>
#include <tw/process.hpp>
#include <type_traits>
#include <utility>

namespace tw {

template <class Item>
class Store final : detail::Facility {
  class [[nodiscard]] Putting final : public detail::Waiter {
   public:
    Putting(Store& store, Item item, Request request)
        : Waiter(store, store.putters_, request), item_(std::move(item)) {}
    bool outcome() { return succeeded(); }

   private:
    bool attempt() override { return static_cast<Store&>(facility()).add(item_); }

    Item item_;
  };

  class [[nodiscard]] Taking final : public detail::Waiter {
   public:
    Taking(Store& store, Request request) : Waiter(store, store.takers_, request) {}
    std::optional<Item> outcome() {
      if (!succeeded()) return std::nullopt;
      return static_cast<Store&>(facility()).remove();
    }

   private:
    bool attempt() override { return static_cast<Store&>(facility()).size_ != 0; }
  };

 public:
  /// Without a bound. It belongs to the LP that makes it.
  Store() : Store(Usage{}) {}
  explicit Store(const Usage& usage) : Facility("tw::Store", detail::kForever, usage), capacity_(SIZE_MAX) {}
  /// A capacity below 1 fails the event.
  template <std::integral Count>
  explicit Store(Count capacity, const Usage& usage = {})
      : Facility("tw::Store", static_cast<double>(capacity), usage), capacity_(static_cast<std::size_t>(capacity)) {}

  /// To `co_await`: gives false, and drops the item, if patience runs out before there is room.
  Putting put(const Item& item, Request request = {}) { return {*this, item, request}; }
  Putting put(Item&& item, Request request = {}) {
    static_assert(!(std::is_aggregate_v<Item> && detail::kMayBeDestroyedTwice<Item>),
                  "this GCC destroys a struct's members twice if it is made within a co_await; put a named item, "
                  "without std::move, or give the item's type a constructor");
    return {*this, std::move(item), request};
  }
  /// To `co_await`: gives a `std::optional<Item>`, which is empty if patience runs out.
  Taking take(Request request = {}) { return {*this, request}; }

  /// For handlers: as `put` and `take` with priority 0, but they fail where those would wait.
  [[nodiscard]] bool try_put(Item item) {
    check_owner();
    return note_attempt(putters_.would_lead(0) && add(item));
  }
  [[nodiscard]] std::optional<Item> try_take() {
    check_owner();
    if (!note_attempt(takers_.would_lead(0) && size_ != 0)) return std::nullopt;
    return remove();
  }

  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// To put or to take.
  [[nodiscard]] std::size_t waiting() const { return putters_.size() + takers_.size(); }

 private:
  void run(detail::Scheduler& scheduler) override {
    if (!serve_first(takers_, scheduler)) serve_first(putters_, scheduler);
  }
  bool add(Item& item) {
    if (size_ == capacity_) return false;
    items_.push_back(std::move(item));
    ++size_;
    note_use(+1);
    look_again();
    return true;
  }
  std::optional<Item> remove() {
    std::optional<Item> item{std::in_place, std::move(items_.front())};
    items_.pop_front();
    --size_;
    note_use(-1);
    look_again();
    return item;
  }

  std::size_t capacity_;
  std::size_t size_ = 0;
  std::deque<Item> items_;
  detail::Line putters_;
  detail::Line takers_;
};

}  // namespace tw
