// The calls of tw::Context that are not inline. Each runs in platform mode, except while it reads what the model
// passed: a bad pointer there is the model's fault, and must be contained.
#include <cmath>
#include <cstdlib>

#include "engine/host/payload_pool.hpp"
#include "engine/lp/type_names.hpp"
#include "engine/output/track_plan.hpp"
#include "engine/queue/pending_set.hpp"
#include "engine/worker/activation.hpp"
#include "engine/worker/pointer_check.hpp"

namespace tw {
namespace {

using engine::Activation;
using EffectKind = detail::Effect::Kind;

/// Formats on the stack, since nothing here is ever destroyed.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  // One more than is kept, so that the cut is marked.
  std::array<char, 4097> text;
  const auto written = fmt::format_to_n(text.data(), text.size(), format, std::forward<Args>(args)...);
  preempt::fail({text.data(), std::min(written.size, text.size())});
}

[[noreturn]] void refuse_handle(std::uint32_t index, std::string_view kind) {
  if (index == detail::kNoSuchKey) fail("used a {} whose key is out of range", kind);
  fail("used a {0} that did not come from Simulation::{0}", kind);
}

void check_handle(std::uint32_t index, std::size_t count, std::string_view kind) {
  if (index >= count) [[unlikely]] {
    refuse_handle(index, kind);
  }
}

/// `describe` says what was wrong with the send.
template <class Describe>
[[noreturn]] void refuse_send(std::uint16_t type, Describe describe) {
  std::array<char, 900> text{};
  {
    const std::string whole =
        fmt::format("sent {} {}", engine::readable_name(*engine::event_types()[type].type), describe());
    whole.copy(text.data(), text.size() - 1);
  }
  preempt::fail(text.data());
}

}  // namespace

void Context::prepare_send(LpId to, Time delay, std::uint16_t type) {
  auto& its = Activation::current();
  // Most sends of a model with several LP types come here only for this. It writes nothing, so it may be interrupted.
  if (its.next_send_ != its.sends_end_ && to < its.lp_count_ && delay >= 0 && std::isfinite(its.now() + delay) &&
      its.phase_ != Activation::Phase::finish && its.lps_.handles(to, type)) [[likely]] {
    return;
  }
  const preempt::PlatformScope platform;
  const auto refuse = [&](auto describe) { refuse_send(type, describe); };
  if (its.phase_ == Activation::Phase::finish) refuse([] { return "from finish, which may not send"; });
  if (to >= its.lp_count_) refuse([&] { return fmt::format("to LP {}, but the model has {} LPs", to, its.lp_count_); });
  if (!(delay >= 0 && std::isfinite(now() + delay))) {
    refuse([&] { return fmt::format("with a delay of {}, which must be finite and not negative", delay); });
  }
  if (!its.lps_.handles(to, type)) {
    refuse([&] {
      return fmt::format("to LP {}, a {}, which has no handler for it", to, its.job_.population.type_name_of(to));
    });
  }
  if (its.next_send_ == its.sends_end_) its.make_room_to_send();
}

void Context::refuse_destination(long double to, std::uint16_t type) {
  const preempt::PlatformScope platform;
  // 21 digits show any 64-bit number in full.
  refuse_send(type, [&] { return fmt::format("to LP {:.21g}, but the model has {} LPs", to, fields().lp_count_); });
}

void Context::check_for_pointers(std::uint16_t type, const void* event, std::size_t alignment,
                                 detail::Pointers pointers) {
  constexpr std::uint32_t kMostSearches = 1000;
  constexpr std::string_view kAdvice =
      "holding a pointer, a reference or an iterator, which a rollback or another rank leaves dangling; send the value "
      "or an index instead";
  Activation& its = Activation::current();
  const bool checking = its.job_.settings.check;
  if (!checking && (pointers != detail::Pointers::declared || its.pointer_searches_ == kMostSearches)) return;
  // Read while still in the model's mode, so that a bad reference is the model's fault.
  static_cast<void>(*static_cast<const volatile char*>(event));
  const preempt::PlatformScope platform;
  ++its.pointer_searches_;
  const engine::EventType& sent = engine::event_types()[type];
  if (!engine::holds_address(sent, event, alignment)) return;
  if (checking) refuse_send(type, [&] { return kAdvice; });
  its.stage_warning(engine::kPointerWarning, fmt::format("at time {}, LP {} sent {} {}", its.now(), its.self(),
                                                         engine::readable_name(*sent.type), kAdvice));
}

void Context::send_scratch() {
  const preempt::PlatformScope platform;
  auto& its = Activation::current();
  const auto bytes = its.scratch_.bytes();
  // An event's first few short payloads weigh too little to be counted against its batch or its log entry.
  constexpr std::size_t kUncountedSends = 4;
  const bool weighs = bytes.size() > engine::PayloadPool::kMaxBytes || its.sends().size() >= kUncountedSends;
  if (weighs && bytes.size() > detail::kInlineEventBytes) {
    constexpr std::size_t kUncheckedBytes = std::size_t{64} << 10;
    its.extras_ = true;
    its.blob_bytes_ += bytes.size();
    if (its.blob_bytes_ > kUncheckedBytes) its.require_room(bytes.size());
  }
  engine::set_payload(*its.next_send_, bytes, its.account_);
  ++its.next_send_;
}

void Context::cancel(const Timer& timer) {
  const Timer copy = timer;
  const preempt::PlatformScope platform;
  auto& its = Activation::current();
  if (copy.time_ < 0) return;
  if (copy.owner_ != self()) fail("cancelled a timer of LP {}", copy.owner_);
  const detail::Key key{copy.time_, copy.depth_, copy.owner_, detail::Key::pack(copy.serial_, detail::Kind::event)};
  if (key <= its.event_.key || its.phase_ == Activation::Phase::finish) return;
  if (copy.serial_ >= its.serial_ || !std::isfinite(copy.time_)) fail("cancelled a timer that it never scheduled");

  if (its.next_send_ == its.sends_end_) its.make_room_to_send();
  *its.next_send_ = {key.as(detail::Kind::cancellation), self(), its.incarnation_, 0, 0, {}};
  engine::stamp_cancellation(*its.next_send_++, now());
}

void Context::count(Counter counter, std::int64_t n) {
  const preempt::PlatformScope platform;
  auto& its = Activation::current();
  check_handle(counter.index_, its.job_.counters, "counter");
  if (!its.is_warming_up()) its.stage_effect({counter.index_, EffectKind::count, 0, {.amount = n}});
  if (its.job_.tracks == nullptr) return;
  its.stage_in_series(its.job_.tracks->counters[counter.index_], {0, EffectKind::period_count, 0, {.amount = n}});
}

void Context::observe(Tally tally, double x) {
  const preempt::PlatformScope platform;
  auto& its = Activation::current();
  check_handle(tally.index_, its.job_.tallies, "tally");
  if (!std::isfinite(x)) fail("observed {}, which is not finite", x);
  if (!its.is_warming_up()) its.stage_effect({tally.index_, EffectKind::observation, 0, {.value = x}});
  if (its.job_.tracks == nullptr) return;
  const engine::Tracks& tracks = its.job_.tracks->tallies[tally.index_];
  if (!tracks.series.empty()) its.stage_in_series(tracks, {0, EffectKind::period_observation, 0, {.value = x}});
  if (tracks.edges.empty()) return;
  const detail::Effect in_bin{0, EffectKind::period_bin, 0, {.amount = tracks.bin_of(x)}};
  its.stage_in_whole_run(tracks, in_bin);
  its.stage_in_series(tracks, in_bin);
}

void Context::adjust(Level level, double change) {
  const preempt::PlatformScope platform;
  auto& its = Activation::current();
  check_handle(level.index_, its.job_.tracks != nullptr ? its.job_.tracks->levels.size() : 0, "level");
  if (!std::isfinite(change)) fail("adjusted a level by {}, which is not finite", change);
  const engine::Tracks& tracks = its.job_.tracks->levels[level.index_];
  const detail::Effect effect{0, EffectKind::period_change, 0, {.value = change}};
  its.stage_in_whole_run(tracks, effect);
  if (!tracks.series.empty()) its.stage_in_series(tracks, effect);
}

Time Context::warmup() const { return Activation::current().job_.settings.warmup; }

void Context::refuse_phase(Phase phase) {
  fail("sent an event in phase {}, which must be from 0 to 255", phase.number);
}

std::uint32_t detail::refuse_key(long double key, std::uint32_t keys) {
  if (Activation::running() == nullptr) return keys == 0 ? kNoHandle : kNoSuchKey;
  if (keys == 0) fail("used a keyed statistic that did not come from the Simulation");
  fail("used key {:.21g} of a statistic whose keys are 0 to {}", key, keys - 1);
}

bool Context::wants_rows(std::uint32_t table) {
  const preempt::PlatformScope platform;
  const auto& its = Activation::current();
  check_handle(table, its.job_.tables, "table");
  return its.job_.keep_rows;
}

void Context::write_row(std::uint32_t table, std::string_view row) {
  Activation::current().write_checked(1 + table, row);
}

void Context::write_formatted(fmt::string_view format, fmt::format_args args) {
  fmt::memory_buffer text;
  fmt::vformat_to(std::back_inserter(text), format, args);
  Activation::current().write_checked(engine::kStandardOutput, {text.data(), text.size()});
}

void Context::fail_requirement(std::string_view message) { fail("requirement failed: {}", message); }

void Context::yield() { preempt::yield_if_safe(); }

Unpreemptible::Unpreemptible() { preempt::enter_guard(); }
Unpreemptible::~Unpreemptible() { preempt::leave_guard(); }

detail::ByteSink::~ByteSink() {
  const preempt::PlatformScope platform;
  std::free(data_);
}

void detail::ByteSink::grow(std::size_t more) {
  Activation* const running = Activation::running();
  const preempt::PlatformScope platform;
  if (more > limit_ - size_) fail("sent an event of more than {} MiB", limit_ >> 20);
  const std::size_t capacity = std::min(limit_, std::max(size_ + more, 2 * capacity_ + 256));
  void* const grown = std::realloc(data_, capacity);
  if (grown == nullptr && running != nullptr) running->out_of_memory(capacity);
  if (grown == nullptr) throw std::bad_alloc();
  data_ = static_cast<std::byte*>(grown);
  capacity_ = capacity;
}

}  // namespace tw
