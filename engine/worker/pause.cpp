// What a worker does while the run is paused: before the first event, after the last, and in between.
#include "engine/worker/history.hpp"
#include "engine/worker/worker.hpp"

namespace tw::engine {
namespace {

/// Fewer LPs stay in the cache unaided.
constexpr LpId kPrefetchFromLps = 4096;

}  // namespace

template <class Code>
std::optional<Halt> Worker::perform(Activation::Phase phase, std::string_view name, Time now, PhaseResult* ceremony,
                                    Code code) {
  if (!current_) current_ = spare_activation();
  Activation& activation = *current_;
  LpId id = router_.own().first;
  // Its place among the others, and before or after every event. No event has depth 0 at time 0.
  const auto key = [&] { return Key{now, 0, id, 0}; };
  auto body = [&] {
    for (; id != router_.own().end(); ++id) {
      activation.load({key(), id, 0, 0, 0, {}});
      code(activation, id, lps_.record(id));
      if (ceremony == nullptr) {
        activation.discard();
        continue;
      }
      for (const Event& sent : activation.sends()) router_.route(sent);
      activation.clear_sends();
      if (!activation.has_extras()) continue;
      for (const Effect& effect : activation.effects()) ceremony->effects.emplace_back(id, effect);
      ceremony->output.append(activation.text(), key());
      ceremony->stopping = ceremony->stopping || activation.stopping();
      activation.clear_extras();
    }
  };

  activation.set_phase(phase);
  activation.watch(port_.idle_flag());
  preempt::Exit exit = activation.run(body);
  while (exit == preempt::Exit::interrupted) {
    activation.watch(port_.idle_flag());
    exit = activation.resume();
  }
  std::optional<Halt> halt;
  if (exit == preempt::Exit::failed) halt = describe(activation.failure(), key(), id, name);
  activation.discard();
  activation.set_phase(Activation::Phase::event);
  account_.flush();
  return halt;
}

PhaseResult Worker::construct(bool resuming) {
  PhaseResult ceremony;
  const detail::Population::Block* block = nullptr;
  const auto construct = [&](Activation& activation, LpId id, LpRecord& lp) {
    if (block == nullptr || id - block->first >= block->count) block = &lps_.population().block_of(id);
    const LpLayout& layout = lps_.layout(block->type);
    std::byte* const state = lps_.space().place(lps_.group_of(id), layout.block_bytes, layout.alignment);
    if (state == nullptr) activation.out_of_memory(layout.block_bytes);
    lp = {LpRecord::kNoEvent, EventLog::kNowhere, state, 0, block->type, false};
    new (state) Random{settings_.seed, id, 0};
    activation.call(lp, [&] { block->construct(state + layout.object_offset, activation); });
    if (!account_.has_room_for(0)) activation.out_of_memory(activation.sends().size_bytes());
  };
  ceremony.halt =
      perform(Activation::Phase::constructor, "its constructor", 0, resuming ? nullptr : &ceremony, construct);
  router_.flush(nullptr);
  return ceremony;
}

PhaseResult Worker::finish(Time now) {
  PhaseResult ceremony;
  ceremony.halt =
      perform(Activation::Phase::finish, "finish", now, &ceremony, [&](Activation& activation, LpId, LpRecord& lp) {
        const auto finish = lps_.population().types()[lp.type].finish;
        if (finish != nullptr)
          activation.call(lp, [&] { finish(lp.state + lps_.layout(lp.type).object_offset, activation); });
      });
  return ceremony;
}

std::optional<Halt> Worker::visit(const Visitor& visitor) {
  const auto visit = [&](Activation& activation, LpId id, LpRecord& lp) {
    visitor.before(id, lp);
    activation.call(
        lp, [&] { visitor.as_lp(lp.state + lps_.layout(lp.type).object_offset, lps_.population().types()[lp.type]); });
    visitor.after();
  };
  return perform(Activation::Phase::finish, "serialize", totals_.last_time, nullptr, visit);
}

void Worker::drop_checkpoints() {
  tidy_pending();
  for (LpId id = router_.own().first; id != router_.own().end(); ++id) {
    if (lps_.record(id).has_history && !lps_.history(id).stale()) lps_.history(id).forget(account_);
  }
  account_.flush();
}

std::optional<Halt> Worker::settle() {
  drop_checkpoints();
  return perform(Activation::Phase::event, "the replay of an event that had not failed", totals_.last_time, nullptr,
                 [&](Activation& activation, LpId id, LpRecord& lp) {
                   if (!lp.has_history || !lps_.history(id).stale()) return;
                   coast(activation, lp, lps_.history(id), 0);
                   lps_.history(id).forget(account_);
                 });
}

PendingSet& Worker::tidy_pending() {
  receive();
  pending_.purge(kNever);
  return pending_;
}

void Worker::take_ownership() {
  const IdRange before = router_.own();
  const IdRange ids = lps_.ids_of_worker(index_);
  router_.own(ids);
  prefetching_ = ids.count >= kPrefetchFromLps;
  for (LpId id = before.first; id != before.end(); ++id) {
    if (ids.contains(id)) continue;
    // A place in this worker's log would mean something else in another's.
    lps_.record(id).last_entry = EventLog::kNowhere;
    lps_.record(id).last_time = LpRecord::kNoEvent;
  }
  if (before.count == 0 || (ids.contains(before.first) && ids.contains(before.end() - 1))) return;
  pending_.drain([&](const Event& event) { router_.route(event); });
  router_.flush(nullptr);
}

void Worker::prepare_to_run() {
  certain_halt_.reset();
  receive();
  publish();
  now_ns_ = rank_state_.clock.now_ns();
  // From the GVT of the pause: the new verdict knows none yet.
  optimism_.resume(optimism_totals());
  rank_state_.gvt_result.read(verdict_seen_, verdict_);
}

}  // namespace tw::engine
