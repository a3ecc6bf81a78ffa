#include "engine/worker/lp_walker.hpp"

#include "engine/shared/registry_lock.hpp"

namespace tw::engine {

template <class Code>
std::optional<Halt> LpWalker::walk(const Walk& plan, Code code) {
  Activation& activation = executor_.free_activation();
  // The LP's place among the others, before or after every event: no event has depth 0 at time 0.
  Key key{plan.now, 0, 0, 0};
  auto body = [&] {
    for_each_id(plan.ids, [&](LpId id) {
      key.sender = id;
      activation.load({key, id, 0, 0, 0, {}});
      code(activation, id, rank_.lps.record(id));
      activation.end_use_of_streams();
      plan.result != nullptr ? collect(activation, *plan.result) : activation.discard();
    });
  };

  activation.set_phase(plan.phase);
  activation.set_overflow(plan.result != nullptr ? Activation::Overflow::spool : Activation::Overflow::drop,
                          records_.spool, router_);
  activation.speculate_above(kLastKey);
  const bool counts = plan.result != nullptr || plan.phase == Activation::Phase::constructor;
  activation.streams().expect(counts ? StreamAccess::Work::constructors_or_finish
                                     : StreamAccess::Work::discarded_output);
  interrupts_.watch_idle_flag(activation);
  preempt::Exit exit = activation.run(body);
  while (exit == preempt::Exit::interrupted) {
    interrupts_.watch_idle_flag(activation);
    exit = activation.resume();
  }
  std::optional<Halt> halt;
  if (exit == preempt::Exit::failed) halt = activation.describe(activation.failure(), key, key.sender, plan.where);
  activation.discard();
  activation.set_phase(Activation::Phase::event);
  records_.account.flush();
  return halt;
}

void LpWalker::collect(Activation& activation, PhaseResult& result) {
  for (const Event& sent : activation.sends()) router_.route(sent);
  activation.clear_sends();
  if (!activation.has_extras() && activation.effects().empty()) return;
  activation.move_output_to_spool();
  result.stopping = result.stopping || activation.stopping();
  activation.clear_extras();
}

PhaseResult LpWalker::construct(std::uint64_t seed, bool resuming) {
  RegistryLock registry_lock{rank_.job.population.types().size()};
  const detail::Population::Block* block = nullptr;
  const auto construct = [&](Activation& activation, LpId id, LpRecord& lp) {
    if (block == nullptr || id - block->first >= block->count) block = &rank_.job.population.block_of(id);
    const LpLayout& layout = rank_.lps.layout(block->type);
    std::byte* const state = rank_.space.place(rank_.partition().group_of(id), layout.block_bytes, layout.alignment);
    if (state == nullptr) activation.out_of_memory(layout.block_bytes);
    lp = {LpRecord::kNoEvent, EventLog::kNowhere, state, 0, block->type, false};
    new (state) Random{seed, id, 0};
    registry_lock.run(block->type, [&] {
      activation.call(lp, [&] { block->construct(state + layout.object_offset, Activation::context()); });
    });
    if (!records_.account.has_room_for(0)) activation.out_of_memory(activation.sends().size_bytes());
  };
  PhaseResult result;
  executor_.free_activation().set_seed(seed);
  result.halt =
      walk({Activation::Phase::constructor, "its constructor", 0, ids_, resuming ? nullptr : &result}, construct);
  executor_.free_activation().set_seed(rank_.job.settings.seed);
  router_.flush(nullptr);
  return result;
}

PhaseResult LpWalker::finish(Time now) {
  RegistryLock registry_lock{rank_.job.population.types().size()};
  const auto finish = [&](Activation& activation, LpId /*id*/, LpRecord& lp) {
    const auto its_finish = rank_.job.population.types()[lp.type].finish;
    if (its_finish == nullptr) return;
    registry_lock.run(lp.type, [&] {
      activation.call(lp,
                      [&] { its_finish(lp.state + rank_.lps.layout(lp.type).object_offset, Activation::context()); });
    });
  };
  // No event follows, so this is never undone.
  if (rank_.job.settings.releases_lps) executor_.free_activation().uses_system_heap = true;
  PhaseResult result;
  result.halt = walk({Activation::Phase::finish, "finish", now, ids_, &result}, finish);
  return result;
}

std::optional<Halt> LpWalker::visit(std::span<const IdRange> ids, const LpVisitor& visitor) {
  const auto visit = [&](Activation& activation, LpId id, LpRecord& lp) {
    std::byte* const object = lp.state + rank_.lps.layout(lp.type).object_offset;
    visitor.before(id, lp);
    activation.call(lp, [&] { visitor.as_lp(object, rank_.job.population.types()[lp.type]); });
    visitor.after();
  };
  return walk({Activation::Phase::finish, "serialize", records_.totals.last_time, ids}, visit);
}

std::optional<Halt> LpWalker::coast_forward() {
  return walk({Activation::Phase::event, "the replay of an event that had not failed", records_.totals.last_time, ids_},
              [&](Activation& activation, LpId id, LpRecord& /*lp*/) { executor_.coast_forward(activation, id); });
}

}  // namespace tw::engine
