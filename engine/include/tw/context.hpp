// What a handler can ask of the engine.
#pragma once

#include <fmt/format.h>

#include <atomic>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string_view>
#include <tw/detail/cells.hpp>
#include <tw/detail/context_fields.hpp>
#include <tw/detail/event_type.hpp>
#include <tw/detail/hidden_pointers.hpp>
#include <tw/detail/process_names.hpp>
#include <tw/detail/wide_id.hpp>
#include <tw/random.hpp>
#include <tw/types.hpp>
#include <utility>

namespace tw {

/// Passed to an LP's constructor, handlers and `finish`. It always stands for the call that is running, so an LP may
/// keep the reference and use it in any later call. Nothing done through it takes effect until the event returns, and
/// nothing shows until the event commits.
class Context {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  [[nodiscard]] Time now() const { return fields().event_.key.time; }
  [[nodiscard]] LpId self() const { return fields().event_.destination; }
  [[nodiscard]] LpId lp_count() const { return fields().lp_count_; }
  /// `--warmup`: the time before which counts and observations are ignored.
  [[nodiscard]] Time warmup() const;

  /// Delivers a copy of `event` to LP `to` at `now() + delay`. A destination that does not exist or does not
  /// handle the type, or a delay that is negative or not finite, fails the sending event.
  template <class E>
  void send(LpId to, Time delay, const E& event) {
    stage(to, delay, event);
  }
  /// For an id of a type that can hold more than an `LpId`. One that is negative or needs over 32 bits fails the event.
  template <class E, detail::WideId Id>
  void send(Id to, Time delay, const E& event) {
    if (!detail::fits_lp_id(+to)) [[unlikely]] {
      refuse_destination(static_cast<long double>(+to), detail::event_type<E>);
    }
    stage(static_cast<LpId>(to), delay, event);
  }
  template <class E, detail::ConvertsToWideId Id>
  void send(Id&& to, Time delay, const E& event) {
    send(+std::forward<Id>(to), delay, event);
  }

  /// The event runs after those of lower phases at its time, and after all that they send with no delay or phase.
  /// A phase outside 0 to 255 fails the sending event.
  template <class E, std::convertible_to<LpId> Id>
  void send(Id&& to, Time delay, const E& event, Phase phase) {
    if constexpr (detail::WideId<std::remove_cvref_t<Id>> || detail::ConvertsToWideId<Id>) {
      const auto id = +std::forward<Id>(to);
      if (!detail::fits_lp_id(id)) [[unlikely]] {
        refuse_destination(static_cast<long double>(id), detail::event_type<E>);
      }
      stage(static_cast<LpId>(id), delay, event, least_depth(phase));
    } else {
      stage(std::forward<Id>(to), delay, event, least_depth(phase));
    }
  }

  /// Means the same as a `send` to each LP in turn. The event crosses to each other rank once, however many of the LPs
  /// live there. The sender still makes a copy for each LP.
  template <class E>
  void multicast(LpRange to, Time delay, const E& event, Phase phase = Phase{0}) {
    const std::uint32_t depth = least_depth(phase);
    // An id past the last LP fails the event before the sum can wrap.
    for (LpId i = 0; i < to.count; ++i) stage(to.first + i, delay, event, depth);
  }
  /// With a list, the ids of a rank's receivers cross too.
  template <class E>
  void multicast(std::span<const LpId> to, Time delay, const E& event, Phase phase = Phase{0}) {
    const std::uint32_t depth = least_depth(phase);
    for (const LpId each : to) stage(each, delay, event, depth);
  }

  /// A send to this LP that can be cancelled.
  template <class E>
  Timer schedule(Time delay, const E& event) {
    return timer_for(stage(self(), delay, event));
  }
  template <class E>
  Timer schedule(Time delay, const E& event, Phase phase) {
    return timer_for(stage(self(), delay, event, least_depth(phase)));
  }

  /// Makes the timer's event as if never sent. Does nothing for a default, fired or cancelled timer; another LP's
  /// timer fails the event.
  void cancel(const Timer& timer);

  // Processes, which <tw/process.hpp> defines. A patience is the longest that a wait may last.

  /// Runs the process up to its first wait. It then belongs to this LP.
  inline ProcessId start(Process process);
  /// To `co_await`. An infinite delay lasts until an interrupt.
  inline detail::Sleep wait(Time delay);
  /// To `co_await`: takes this LP's next `E` in place of its handler. Gives a `std::optional<E>`.
  template <class E>
  detail::Receive<E> receive(Time patience = std::numeric_limits<Time>::infinity());
  /// To `co_await`: gives true once `condition()` holds, which is asked now and after each event of this LP.
  template <class Condition>
  detail::Until<Condition> until(Condition condition, Time patience = std::numeric_limits<Time>::infinity());
  /// To `co_await`: gives true once the process has ended.
  inline detail::Join join(ProcessId process, Time patience = std::numeric_limits<Time>::infinity());
  /// Has the process's wait throw `Interrupted`, later in this event. Does nothing to one that has ended by then.
  inline void interrupt(ProcessId process, int cause = 0);

  /// This LP's generator, set by the seed and the LP's id alone.
  [[nodiscard]] Random& random() { return *fields().random_; }
  /// A new generator, independent of `random()` and of every other `k`, to keep in the LP's state.
  [[nodiscard]] Random random_stream(std::uint32_t k) const { return {fields().seed_, self(), std::uint64_t{k} + 1}; }

  /// Ignored before `--warmup`.
  void count(Counter counter, std::int64_t n = 1);
  /// Ignored before `--warmup`. A NaN or an infinity fails the event.
  void observe(Tally tally, double x);
  /// Raises the level, which starts at 0, or lowers it. It counts during `--warmup` too, though the level's mean does
  /// not. A NaN or an infinity fails the event.
  void adjust(Level level, double change);

  /// Adds a row to the table. Rows appear once, in event order.
  template <class... Columns>
  void record(const Table<Columns...>& table, const std::type_identity_t<Columns>&... values) {
    if (!wants_rows(table.index_)) return;
    fmt::memory_buffer row;
    (detail::append_cell(row, values), ...);
    row[row.size() - 1] = '\n';
    write_row(table.index_, {row.data(), row.size()});
  }

  /// Writes to standard output. The text appears once, in event order.
  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
#if FMT_VERSION >= 100000
    write_formatted(format.get(), fmt::make_format_args(args...));
#else
    write_formatted(format, fmt::make_format_args(args...));
#endif
  }

  /// Fails the event unless `condition` holds. No `catch` sees it and no destructor runs.
  void require(bool condition, std::string_view message) {
    if (!condition) [[unlikely]] {
      fail_requirement(message);
    }
  }

  /// Ends the run after this event.
  void stop() { fields().stopping_ = true; }

  /// A point at which the event may be abandoned or suspended. It costs one load.
  void poll() { poll_with(fields()); }

 protected:
  constexpr explicit Context(detail::EngineOnly /*key*/) {}
  ~Context() = default;

 private:
  friend class detail::Scheduler;
  class ProcessSupport;

  static detail::ContextFields& fields() { return *detail::running_fields; }

  static void poll_with(detail::ContextFields& its) {
    ++its.engine_calls_;
    // Relaxed: the flag is only a hint, and the worker decides from its inbox.
    if (its.flag_->load(std::memory_order_relaxed) != 0) [[unlikely]] {
      yield();
    }
  }

  static Timer timer_for(const detail::Key& key) {
    Timer timer;
    timer.time_ = key.time;
    timer.depth_ = key.depth;
    timer.owner_ = key.sender;
    timer.serial_ = key.serial();
    return timer;
  }

  static std::uint32_t least_depth(Phase phase) {
    if (phase.number < 0 || phase.number > UINT8_MAX) [[unlikely]] {
      refuse_phase(phase);
    }
    return static_cast<std::uint32_t>(phase.number) << detail::kPhaseShift;
  }

  /// A send with no phase passes no `least`, and so compiles to code that knows nothing of phases.
  template <class E, std::same_as<std::uint32_t>... Depth>
  detail::Key stage(LpId to, Time delay, const E& event, Depth... least) {
    static_assert(detail::Sendable<E>,
                  "an event needs cereal's serialize and a default constructor, or must be trivially copyable "
                  "and hold no pointer");
    // A parked event goes on with the same fields, so one read serves the whole send.
    detail::ContextFields& its = fields();
    poll_with(its);
    const Time time = its.event_.key.time + delay;
    const std::uint16_t type = detail::event_type<E>;
    if (to >= its.lp_count_ || !(delay >= 0 && time <= std::numeric_limits<Time>::max()) ||
        its.handled_by_all_[type] == 0 || its.next_send_ == its.sends_end_) [[unlikely]] {
      prepare_send(to, delay, type);
    }
    if constexpr (detail::PlainEvent<E>) {
      constexpr detail::Pointers pointers = detail::pointers_in<E>();
      if constexpr (pointers != detail::Pointers::none) check_for_pointers(type, &event, alignof(E), pointers);
    }
    std::uint32_t depth = time == its.event_.key.time ? its.event_.key.depth + 1 : 0;
    ((depth = depth < least ? least : depth), ...);
    const detail::Key key{time, depth, its.event_.destination, detail::Key::pack(its.serial_++, detail::Kind::event)};
    detail::write_head(*its.next_send_, key, to, its.incarnation_);
    if constexpr (detail::PlainEvent<E> && sizeof(E) <= detail::kInlineEventBytes) {
      detail::write_tail<detail::kPlainSize<E>>(*its.next_send_, type, &event);
      // An interrupt must not find the slot counted before its size is written.
      std::atomic_signal_fence(std::memory_order_release);
      ++its.next_send_;
    } else if constexpr (detail::Sendable<E>) {
      its.next_send_->type = type;
      its.scratch_.clear();
      if constexpr (detail::PlainEvent<E>) {
        its.scratch_.write(&event, sizeof event);
      } else {
        detail::Writer{its.scratch_}(event);
      }
      send_scratch();
    }
    return key;
  }

  void prepare_send(LpId to, Time delay, std::uint16_t type);
  [[noreturn]] static void refuse_destination(long double to, std::uint16_t type);
  [[noreturn]] static void refuse_phase(Phase phase);
  static void check_for_pointers(std::uint16_t type, const void* event, std::size_t alignment,
                                 detail::Pointers pointers);
  void send_scratch();
  bool wants_rows(std::uint32_t table);
  void write_row(std::uint32_t table, std::string_view row);
  void write_formatted(fmt::string_view format, fmt::format_args args);
  [[noreturn]] static void fail_requirement(std::string_view message);
  static void yield();
};

/// Holds preemption off while it lives: for code that takes a lock of its own or must not be left midway. A fault
/// or an endless loop under it cannot be contained.
class Unpreemptible {
 public:
  Unpreemptible();
  Unpreemptible(const Unpreemptible&) = delete;
  Unpreemptible& operator=(const Unpreemptible&) = delete;
  ~Unpreemptible();
};

}  // namespace tw
