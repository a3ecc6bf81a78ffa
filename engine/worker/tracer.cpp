#include "engine/worker/tracer.hpp"

#include <fmt/compile.h>

#include <algorithm>

#include "engine/lp/type_names.hpp"

namespace tw::engine {
namespace {

std::string cell_of(const std::type_info& type) {
  fmt::memory_buffer cell;
  detail::append_text_cell(cell, readable_name(type));
  return fmt::to_string(cell);
}

}  // namespace

Tracer::Tracer(const Job& job, const LpTable& lps, nic::Clock& clock, int worker, int workers)
    : settings_(job.settings),
      lps_(lps),
      clock_(clock),
      on_(settings_.sees_every_event()),
      first_worker_(static_cast<std::uint32_t>(job.cluster.rank() * settings_.threads)) {
  set_thread(worker % settings_.threads);
  if (settings_.timeline) {
    room_ = kMostTimelineRecords / static_cast<std::size_t>(job.cluster.size() * workers);
  }
  if (!settings_.trace) return;
  for (const detail::LpType& each : job.population.types()) lp_type_names_.push_back(cell_of(*each.type));
  for (const EventType& each : event_types()) event_type_names_.push_back(cell_of(*each.type));
}

void Tracer::finished(Activation& activation) {
  const Event& event = activation.event();
  left(event);
  if (!settings_.trace || !settings_.chosen.has(event.destination, event.key.time)) return;
  fmt::memory_buffer row;
  fmt::format_to(std::back_inserter(row), FMT_COMPILE("{},{},{},{},{},{},{}\n"), event.key.time, event.key.depth,
                 event.key.sender, event.key.serial(), event.destination,
                 lp_type_names_[lps_.record(event.destination).type], event_type_names_[event.type]);
  activation.write_text(kTraceStream, {row.data(), row.size()});
}

void Tracer::left(const Event& event) {
  if (!wants_record(event.destination, event.key.time)) return;
  record({began_ns_, clock_.now_ns() - began_ns_, event.key.time, event.destination, 0, worker_, event.type,
          TimelineRecord::Kind::event});
}

void Tracer::mark(TimelineRecord::Kind kind, const Event& event) {
  if (!wants_record(event.destination, event.key.time)) return;
  record({clock_.now_ns(), 0, event.key.time, event.destination, 0, worker_, event.type, kind});
}

void Tracer::rolled_back(LpId lp, Time to, std::uint64_t undone) {
  if (!wants_record(lp, to)) return;
  record({clock_.now_ns(), 0, to, lp, static_cast<std::uint32_t>(undone), worker_, 0, TimelineRecord::Kind::rollback});
}

void Tracer::record(TimelineRecord record) {
  if (--room_ == 0) record.kind = TimelineRecord::Kind::full;
  timeline_.push_back(record);
}

void Tracer::note_rollback_cause(LpId sender) {
  if (causes_.empty()) causes_.resize(std::min<std::size_t>(kCauseSlots, lps_.population().size()));
  RollbackCause& slot = causes_[sender % kCauseSlots];
  if (slot.rollbacks == 0) slot.lp = sender;
  slot.lp == sender ? ++slot.rollbacks : --slot.rollbacks;
}

}  // namespace tw::engine
