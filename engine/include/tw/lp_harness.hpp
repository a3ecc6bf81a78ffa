// Tests one LP by itself. docs/testing-an-lp.md is its manual.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <tw/detail/lp_runner.hpp>
#include <tw/detail/rows.hpp>
#include <tw/tw.hpp>
#include <utility>
#include <vector>

namespace tw {

/// Builds an LP, delivers events to it, and keeps a record of what it does. Its code runs on the calling thread, so it
/// may use a test framework's assertions. A call in which the LP fails throws std::runtime_error with the message that
/// a run would give, and one that is out of order throws std::logic_error.
template <class Lp>
class LpHarness {
 public:
  /// `self`, `lp_count`, `seed` and `warmup`.
  using Place = detail::LpRunner::Place;

  template <class E>
  struct Message {
    LpId to;
    /// When it arrives.
    Time time;
    E event;

    friend bool operator==(const Message&, const Message&) = default;
  };

  /// Builds the LP at time 0, as `Model::add` would from `args`. It may use what `sim` has declared so far.
  template <class... Args>
  LpHarness(const Simulation& sim, const Place& place, Args&&... args)
      : runner_(&sim, place, [&](Model& model, LpRange id) { model.add<Lp>(id, std::forward<Args>(args)...); }) {}
  /// For an LP that uses no statistic and no table.
  template <class... Args>
  explicit LpHarness(const Place& place = {}, Args&&... args)
      : runner_(nullptr, place, [&](Model& model, LpRange id) { model.add<Lp>(id, std::forward<Args>(args)...); }) {}

  /// Runs the events that the LP has sent itself, up to `time` and including it, unless one stops the run.
  void run_until(Time time) { runner_.run_until(time); }
  /// `run_until(time)`, and then this event.
  template <class E>
  void deliver(Time time, const E& event) {
    static_assert(detail::Sendable<E> && detail::Handles<Lp, E>, "the LP has no handler for this type of event");
    if constexpr (detail::PlainEvent<E>) {
      runner_.deliver(time, detail::event_type<E>, std::as_bytes(std::span{&event, 1}).first(detail::kPlainSize<E>));
    } else if constexpr (detail::Sendable<E>) {
      detail::ByteSink bytes;
      detail::Writer{bytes}(event);
      runner_.deliver(time, detail::event_type<E>, bytes.bytes());
    }
  }
  /// Calls the LP's `finish` at the present time, if it has one. No event may follow.
  void finish() { runner_.finish(); }

  [[nodiscard]] const Lp& lp() const { return *static_cast<const Lp*>(runner_.object()); }
  [[nodiscard]] Time now() const { return runner_.now(); }
  [[nodiscard]] bool stopped() const { return runner_.stopped(); }
  /// The sum of all its adjustments so far.
  [[nodiscard]] double level(Level level) const { return runner_.level(detail::HandleIndex::of(level)); }

  // The record: what the LP has done since it was built or since `clear`, in the order in which it did so.

  /// To other LPs.
  template <class E>
  [[nodiscard]] std::vector<Message<E>> sent() const {
    return messages<E>(record().sent);
  }
  /// To itself, whether or not they have since run or been cancelled.
  template <class E>
  [[nodiscard]] std::vector<Message<E>> scheduled() const {
    return messages<E>(record().scheduled);
  }
  /// The timers that it cancelled before they fired.
  template <class E>
  [[nodiscard]] std::vector<Message<E>> cancelled() const {
    return messages<E>(record().cancelled);
  }
  [[nodiscard]] std::int64_t counted(Counter counter) const {
    return record().counts.at(detail::HandleIndex::of(counter));
  }
  [[nodiscard]] std::vector<double> observed(Tally tally) const {
    return record().observations.at(detail::HandleIndex::of(tally));
  }
  template <class... Columns>
  [[nodiscard]] detail::Rows<Columns...> rows(const Table<Columns...>& table) const {
    return detail::read_rows<Columns...>(record().tables.at(detail::HandleIndex::of(table)));
  }
  /// By `ctx.print`, `printf` or a stream.
  [[nodiscard]] std::string printed() const { return record().text; }
  /// Empties the record. The LP and its pending events stay as they are.
  void clear() { runner_.clear(); }

 private:
  [[nodiscard]] const detail::LpRunner::Record& record() const { return runner_.record(); }

  template <class E>
  static std::vector<Message<E>> messages(const std::vector<detail::Event>& events) {
    std::vector<Message<E>> found;
    for (const detail::Event& each : events) {
      if (each.type != detail::event_type<E>) continue;
      if constexpr (detail::PlainEvent<E>) {
        detail::with_payload<E>(each, [&](const E& event) {
          found.push_back({each.destination, each.key.time, event});
        });
      } else {
        // Read in place, since such an event need not be copyable.
        found.push_back({each.destination, each.key.time, E{}});
        detail::Reader{detail::payload_of(each)}(found.back().event);
      }
    }
    return found;
  }

  detail::LpRunner runner_;
};

}  // namespace tw
