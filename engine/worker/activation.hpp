// One run of a model's code: what its Context shows, what it has staged, and the fiber that it runs on.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tw/context.hpp>
#include <vector>

#include "engine/host/account.hpp"
#include "engine/job/job.hpp"
#include "engine/output/spool.hpp"
#include "engine/queue/router.hpp"
#include "engine/rollback/halt.hpp"
#include "engine/rollback/history_table.hpp"
#include "engine/state/allocation.hpp"
#include "engine/worker/stream_access.hpp"
#include "preempt/fiber.hpp"
#include "preempt/thread_state.hpp"

namespace tw::engine {

struct Tracks;

/// Nothing that a handler does through its Context leaves this object until the handler has returned. So an event
/// can be left at any instruction, and dropping what is staged here undoes all but its writes to its own LP.
class Activation final : public detail::ContextFields, public AllocationClient {
 public:
  enum class Phase { constructor, event, finish };
  /// What becomes of a call's text, rows and counts once they pass MemoryBudget::most_output_bytes. `spool` is
  /// only for a call that is never undone, so such a call also routes its sends early if they are many.
  enum class Overflow { keep, spool, drop };

  struct Failure {
    Halt::Cause cause;
    std::string text;
  };

  /// Throws std::bad_alloc.
  Activation(const Job& job, const LpTable& lps, HistoryTable& histories, Account& account);
  ~Activation() override;

  /// The one whose model code this thread is running, if any.
  static Activation* running() {
    return preempt::in_application() ? static_cast<Activation*>(allocation_client) : nullptr;
  }

  /// The one whose fiber this thread is on, which there must be.
  static Activation& current() { return static_cast<Activation&>(*detail::running_fields); }
  /// The process's only Context.
  static Context& context() { return the_context; }

  // Running.

  /// Runs `body` on this object's fiber. An exception that leaves model code becomes a `failure`; any other is
  /// thrown again on the caller's stack.
  template <class Body>
  preempt::Exit run(Body& body) {
    body_ = {[](void* each) { (*static_cast<Body*>(each))(); }, &body};
    return enter(false);
  }
  preempt::Exit resume() { return enter(true); }
  /// Set where the last `run` or `resume` gave `Exit::failed`.
  [[nodiscard]] const Failure& failure() const { return *failure_; }

  void set_phase(Phase phase);
  /// That of `random_stream`.
  void set_seed(std::uint64_t seed) { seed_ = seed; }
  void set_overflow(Overflow overflow, Spool& spool, Router& router) {
    overflow_ = overflow;
    spool_ = &spool;
    router_ = &router;
  }
  /// Events above `certain` may yet be undone. It is read whenever that matters, so it must stay in place.
  void speculate_above(const Key& certain) { certain_ = &certain; }
  void watch(const std::atomic<std::uint32_t>& flag) {
    flag_ = &flag;
    preempt::this_thread.flag.store(&flag, std::memory_order_relaxed);
  }
  /// While --check runs an event that has already run without failing.
  void set_replaying(bool replaying) { replaying_ = replaying; }
  [[nodiscard]] const LpTable& lps() const { return lps_; }
  void load(const Event& event) { event_ = event; }
  [[nodiscard]] const Event& event() const { return event_; }
  [[nodiscard]] Time now() const { return event_.key.time; }
  [[nodiscard]] LpId self() const { return event_.destination; }

  /// Calls `code()` in application mode, as the loaded event of `lp`. A caller that has the LP's memory at hand spares
  /// its first allocation a search.
  template <class Code>
  void call(const LpRecord& lp, Code code, LpMemory* its_memory = nullptr) {
    random_ = &lp.random();
    serial_ = lp.serial();
    incarnation_ = lp.incarnation;
    opened_memory = its_memory;
    preempt::set_application(true);
    code();
    preempt::set_application(false);
    lp.serial() = serial_;
  }
  /// Makes a halt of a failure, with a message that names the LP, the time and `where` in the model it happened.
  [[nodiscard]] Halt describe(const Failure& failure, const Key& key, LpId lp, std::string_view where) const;
  /// Calls to the engine since the last time this was asked.
  std::uint32_t take_engine_calls() {
    return std::exchange(engine_calls_, 0) + std::exchange(preempt::this_thread.mode_switches, 0);
  }

  // What the call staged.

  [[nodiscard]] std::span<const Event> sends() const { return {staged_.data(), next_send_}; }
  /// Whether there is anything but `effects`, and sends that fit in an Event.
  [[nodiscard]] bool has_extras() const { return (static_cast<int>(extras_) | static_cast<int>(stopping_)) != 0; }
  [[nodiscard]] std::span<const Effect> effects() const { return effects_; }
  /// Whole output records.
  [[nodiscard]] std::span<const std::byte> text() const { return text_; }
  [[nodiscard]] std::size_t sent_blob_bytes() const { return blob_bytes_; }
  [[nodiscard]] bool stopping() const { return stopping_; }
  /// Whether `effects` and `text` are only the end of the output, whose start was spooled or dropped.
  [[nodiscard]] bool overflowed() const { return overflowed_; }
  void move_output_to_spool();
  /// After the sends have been routed, with their payloads.
  void clear_sends() { next_send_ = staged_.data(); }
  void clear_effects() { effects_.clear(); }
  /// And the effects.
  void clear_extras();
  /// Drops everything, payloads too.
  void discard();

  /// For text that the C library or an iostream hands over. Never leaves the event, since a lock may be held.
  void write_text(std::uint32_t stream, std::string_view text);

  /// Has rank 0 warn once this call commits, unless it has already given a warning of that kind.
  void stage_warning(std::uint32_t kind, std::string_view text);

  // The shared streams. Whenever they need a look after an event, `has_extras` holds.

  [[nodiscard]] StreamAccess& streams() { return streams_; }
  void note_stream_write(SharedStreams::Use use) {
    extras_ = true;
    streams_.note_write(use);
  }
  /// After an event that has extras, and before they are read. Returns false if the event must run again.
  [[nodiscard]] bool check_streams() { return !streams_.has_streams() || check_shared_streams(); }
  /// After a constructor or a `finish`.
  void end_use_of_streams();

  /// Before an effect that cannot be undone. Drops a logged event, which runs again bare unless it is rolled back.
  void leave_unless_bare() {
    if (phase_ == Phase::event && overflow_ == Overflow::drop) out_of_memory(0);
  }

  LpMemory& memory() override;
  [[noreturn]] void out_of_memory(std::size_t bytes) override;
  bool admits_large_block(std::size_t bytes) override;

 private:
  friend class tw::Context;

  struct OnlyContext final : Context {
    constexpr OnlyContext() : Context(detail::EngineOnly{}) {}
  };
  static OnlyContext the_context;

  bool check_shared_streams();
  preempt::Exit enter(bool resuming);
  static void run_body(void* self);
  void note_exception();
  void make_room_to_send();
  void require_room(std::size_t bytes);
  void write_checked(std::uint32_t stream, std::string_view text);
  void limit_output();
  [[nodiscard]] bool is_warming_up() const { return now() < job_.settings.warmup; }
  /// Stages a copy of `effect` for the present period of each series.
  void stage_in_series(const Tracks& tracks, Effect effect);
  void stage_in_whole_run(const Tracks& tracks, Effect effect);
  void stage_effect(const Effect& effect) {
    if (effects_.size() == effects_.capacity()) [[unlikely]] {
      make_room_for_effect();
    }
    effects_.push_back(effect);
  }
  void make_room_for_effect();
  template <class T>
  void make_room(std::vector<T>& items, std::size_t more, bool may_leave);

  bool extras_ = false;
  bool overflowed_ = false;
  bool replaying_ = false;
  Phase phase_ = Phase::event;
  std::vector<Event> staged_;
  std::vector<Effect> effects_;
  std::vector<std::byte> text_;
  /// Where the last record of `text_` begins.
  std::size_t last_record_ = 0;
  std::uint32_t next_piece_ = 0;
  std::size_t blob_bytes_ = 0;
  std::size_t charged_bytes_ = 0;
  Overflow overflow_ = Overflow::keep;
  Spool* spool_ = nullptr;
  Router* router_ = nullptr;
  const Key* certain_ = &kLastKey;
  /// How many sent events have been searched for pointers.
  std::uint32_t pointer_searches_ = 0;
  StreamAccess streams_;

  const Job& job_;
  const LpTable& lps_;
  HistoryTable& histories_;
  Account& account_;
  preempt::Fiber fiber_;
  std::pair<void (*)(void*), void*> body_;
  std::optional<Failure> failure_;
  std::exception_ptr engine_exception_;
};

}  // namespace tw::engine
