#include "engine/worker/activation.hpp"

#include <cxxabi.h>

#include <algorithm>

#include "engine/lp/type_names.hpp"
#include "engine/output/track_plan.hpp"
#include "engine/queue/payload.hpp"
#include "preempt/address_sanitizer.hpp"

constinit thread_local tw::detail::ContextFields* tw::detail::running_fields = nullptr;

namespace tw::engine {
namespace {
constexpr std::size_t kFirstSends = 16;
/// Buffers that one huge event has grown past this are not kept for the next.
constexpr std::size_t kKeptBytes = std::size_t{1} << 20;
}  // namespace

constinit Activation::OnlyContext Activation::the_context;

Activation::Activation(const Job& job, const LpTable& lps, HistoryTable& histories, Account& account)
    : staged_(kFirstSends), job_(job), lps_(lps), histories_(histories), account_(account) {
  handled_by_all_ = lps.handled_by_all();
  seed_ = job.settings.seed;
  lp_count_ = job.population.size();
  scratch_.limit_to(detail::kMaxEventBytes);
  uses_system_heap = preempt::has_address_sanitizer() && job.settings.sync == Sync::sequential && !job.settings.check;
  set_phase(Phase::event);
}

Activation::~Activation() {
  discard();
  account_.release(charged_bytes_);
}

preempt::Exit Activation::enter(bool resuming) {
  failure_.reset();
  // No LP is ever destroyed, so at exit all that it holds on the system's heap would look lost.
  std::optional<preempt::LeaksIgnored> leaks_ignored;
  if (uses_system_heap) leaks_ignored.emplace();
  if (streams_.has_streams()) {
    streams_.enter(resuming);
    extras_ = extras_ || streams_.checks_events();
  }
  allocation_client = this;
  detail::running_fields = this;
  const preempt::Exit exit = resuming ? fiber_.resume() : fiber_.run(run_body, this);
  detail::running_fields = nullptr;
  allocation_client = nullptr;
  if (streams_.has_streams()) streams_.leave(exit == preempt::Exit::interrupted);
  preempt::this_thread.flag.store(nullptr, std::memory_order_relaxed);
  if (engine_exception_) std::rethrow_exception(std::exchange(engine_exception_, nullptr));
  if (exit == preempt::Exit::failed && !failure_) failure_ = {Halt::Cause::fault, std::string{fiber_.cause()}};
  if (failure_ && std::exchange(replaying_, false)) failure_->text += " (only when rolled back and run again)";
  return failure_ ? preempt::Exit::failed : exit;
}

void Activation::run_body(void* self) {
  auto& activation = *static_cast<Activation*>(self);
  try {
    activation.body_.first(activation.body_.second);
  } catch (...) {
    activation.note_exception();
  }
}

void Activation::note_exception() {
  if (!preempt::in_application()) {
    engine_exception_ = std::current_exception();
    return;
  }
  // `what` is the model's code, and may itself fault, so the mode changes only after it has been read.
  const auto note = [&](Halt::Cause cause, std::string_view what) {
    preempt::set_application(false);
    const std::type_info* type = abi::__cxa_current_exception_type();
    const std::string name = type != nullptr ? readable_name(*type) : "exception";
    failure_ = {cause, cause == Halt::Cause::bad_input
                           ? std::string{what}
                           : fmt::format("uncaught {}{}{}", name, what.empty() ? "" : ": ", what)};
  };
  try {
    throw;
  } catch (const InputError& error) {
    note(phase_ == Phase::constructor ? Halt::Cause::bad_input : Halt::Cause::fault, error.what());
  } catch (const std::exception& error) {
    note(Halt::Cause::fault, error.what());
  } catch (...) {
    note(Halt::Cause::fault, "");
  }
}

Halt Activation::describe(const Failure& failure, const Key& key, LpId lp, std::string_view where) const {
  const std::string name = fmt::format("LP {} ({})", lp, job_.population.type_name_of(lp));
  if (failure.cause == Halt::Cause::bad_input)
    return {key, lp, failure.cause, fmt::format("{}: {}", name, failure.text)};
  return {key, lp, failure.cause, fmt::format("{} failed at time {} in {}: {}", name, key.time, where, failure.text)};
}

void Activation::set_phase(Phase phase) {
  phase_ = phase;
  may_run_again = phase == Phase::event;
  clear_sends();
  // With no room, every send reaches `prepare_send`, which refuses it.
  sends_end_ = next_send_ + (phase == Phase::finish ? 0 : staged_.size());
}

void Activation::clear_extras() {
  extras_ = streams_.checks_events();
  stopping_ = overflowed_ = false;
  next_piece_ = 0;
  blob_bytes_ = 0;
  effects_.clear();
  text_.clear();
  if (charged_bytes_ <= kKeptBytes) return;
  staged_ = std::vector<Event>(kFirstSends);
  effects_ = std::vector<Effect>{};
  text_ = std::vector<std::byte>{};
  account_.release(std::exchange(charged_bytes_, 0));
  set_phase(phase_);
}

void Activation::discard() {
  for (const Event& event : sends()) release_payload(event, account_);
  clear_sends();
  streams_.end_call();
  clear_extras();
}

void Activation::stage_warning(std::uint32_t kind, std::string_view text) {
  // Two in a row would become one record.
  if (text_.empty() || OutputRecord::at(std::span{text_}.subspan(last_record_)).stream != kind) write_text(kind, text);
}

bool Activation::check_shared_streams() {
  const StreamAccess::Finding finding = streams_.end_event();
  if (finding == StreamAccess::Finding::left_changed) {
    stage_warning(kStreamStateWarning,
                  fmt::format("LP {} left std::cout or another shared stream changed at time {}, as std::hex, "
                              "std::setprecision or a failed write does. Such a change ends with its event; make a "
                              "lasting one in the build function",
                              self(), now()));
  }
  return finding != StreamAccess::Finding::must_run_again;
}

void Activation::end_use_of_streams() {
  if (phase_ == Phase::constructor && !streams_.end_constructor(self())) {
    stage_warning(
        kStreamStateWarning,
        fmt::format("the constructor of LP {} gave std::cout or another shared stream a locale, a buffer or "
                    "a tie. Such a change ends with the constructor; make a lasting one in the build function",
                    self()));
  }
  streams_.end_call();
}

void Activation::require_room(std::size_t bytes) {
  if (!account_.has_room_for(bytes)) out_of_memory(bytes);
}

template <class T>
void Activation::make_room(std::vector<T>& items, std::size_t more, bool may_leave) {
  extras_ = true;
  const std::size_t before = items.capacity();
  if (items.size() + more <= before) return;
  const std::size_t wanted = std::max(items.size() + more, 2 * before);
  if (may_leave && wanted * sizeof(T) > kKeptBytes) require_room(wanted * sizeof(T));
  items.reserve(wanted);
  charged_bytes_ += (wanted - before) * sizeof(T);
  account_.charge((wanted - before) * sizeof(T));
}

void Activation::make_room_to_send() {
  if (overflow_ == Overflow::spool && sends().size_bytes() >= kKeptBytes) {
    for (const Event& sent : sends()) router_->route(sent);
    clear_sends();
    return require_room(kKeptBytes);
  }
  const std::size_t used = sends().size();
  make_room(staged_, staged_.size(), true);
  staged_.resize(staged_.capacity());
  set_phase(phase_);
  next_send_ += used;
}

void Activation::limit_output() {
  const std::size_t bytes = text_.size() + effects_.size() * sizeof(Effect);
  if (bytes < account_.budget().most_output_bytes() || overflow_ == Overflow::keep) return;
  overflowed_ = true;
  if (overflow_ == Overflow::spool) move_output_to_spool();
  text_.clear();
  effects_.clear();
}

void Activation::move_output_to_spool() {
  spool_->append(text_);
  spool_->append(event_.key, effects_);
}

void Activation::stage_in_series(const Tracks& tracks, Effect effect) {
  static_assert(SeriesTrack::kMostPeriods <= UINT16_MAX);
  for (const SeriesTrack& series : tracks.series) {
    // A run may end just as its last period does, and what is counted at that instant belongs to it.
    if (now() > series.start_of(SeriesTrack::kMostPeriods)) continue;
    effect.index = series.track;
    effect.period = static_cast<std::uint16_t>(series.period_at(now()));
    stage_effect(effect);
  }
}

void Activation::stage_in_whole_run(const Tracks& tracks, Effect effect) {
  effect.index = tracks.whole_run;
  effect.period = is_warming_up() ? Tracks::kWarmUp : Tracks::kAfterWarmUp;
  stage_effect(effect);
}

void Activation::make_room_for_effect() {
  limit_output();
  make_room(effects_, 1, true);
}

void Activation::write_checked(std::uint32_t stream, std::string_view text) {
  const preempt::PlatformScope platform;
  make_room(text_, sizeof(OutputRecord) + std::min(text.size(), OutputRecord::kMaxTextBytes), true);
  write_text(stream, text);
}

void Activation::write_text(std::uint32_t stream, std::string_view text) {
  while (!text.empty()) {
    limit_output();
    OutputRecord record{event_.key, next_piece_, stream, 0};
    bool extends = false;
    if (!text_.empty()) {
      const OutputRecord last = OutputRecord::at(std::span{text_}.subspan(last_record_));
      extends = last.stream == stream && last.size < OutputRecord::kMaxTextBytes;
      if (extends) record = last;
    }
    const std::string_view part = text.substr(0, OutputRecord::kMaxTextBytes - record.size);
    text.remove_prefix(part.size());
    record.size += part.size();

    make_room(text_, sizeof record + part.size(), false);
    if (!extends) {
      last_record_ = text_.size();
      ++next_piece_;
    }
    text_.resize(last_record_ + record.total_bytes());
    std::memcpy(text_.data() + last_record_, &record, sizeof record);
    std::memcpy(text_.data() + text_.size() - part.size(), part.data(), part.size());
  }
}

LpMemory& Activation::memory() {
  opened_memory = &histories_.open(self()).memory();
  return *opened_memory;
}

bool Activation::admits_large_block(std::size_t bytes) {
  // Guarded code must not be left midway for this.
  const bool guarded = preempt::this_thread.guards.load(std::memory_order_relaxed) != 0;
  return account_.budget().admits_block(bytes, guarded || event_.key <= *certain_);
}

void Activation::out_of_memory(std::size_t bytes) {
  failure_ = {Halt::Cause::out_of_memory, fmt::format("no room for {} more bytes", bytes)};
  preempt::fail({});
}

}  // namespace tw::engine
