#include "engine/state/trackers/pebs_tracker.hpp"

#include <unistd.h>

#include <bit>
#include <string>
#include <system_error>
#include <tw/types.hpp>
#include <vector>

#include "engine/state/shadow.hpp"
#include "preempt/arch/processor.hpp"
#include "preempt/thread_id.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kRingPages = 64;

[[noreturn]] void refuse(const std::string& reason) {
  throw InputError("--checkpoint pebs: PEBS is not available: " + reason);
}

perf_event_attr retired_stores() {
  const std::optional<std::uint64_t> stores = preempt::arch::store_sampling_event();
  if (!stores) refuse("it needs an Intel processor");
  perf_event_attr event{};
  event.type = PERF_TYPE_RAW;
  event.config = *stores;
  event.sample_period = 1;
  event.precise_ip = 2;
  return event;
}

}  // namespace

PebsTracker::PebsTracker(const perf_event_attr* event, WriteTracker& backstop)
    : event_(event != nullptr ? *event : retired_stores()), backstop_(backstop) {
  try {
    const SampleRing trial{event_, kRingPages};
  } catch (const std::system_error& error) {
    refuse(std::string{error.what()} + " (a virtual machine may hide it; see also kernel.perf_event_paranoid)");
  }
}

double PebsTracker::find_changes(Region& region) {
  const std::span<std::uint64_t> dirty = region.dirty();
  // The engine marks what it writes itself, which no sample could have named.
  const std::vector<std::uint64_t> by_engine(dirty.begin(), dirty.end());
  const double overhead_ns = collect(region);
  for (std::size_t word = 0; word < dirty.size(); ++word) dirty[word] &= ~region.sampled()[word];
  region.narrow();
  std::uint64_t missed = 0;
  for (std::size_t word = 0; word < dirty.size(); ++word) missed += std::popcount(dirty[word] & ~by_engine[word]);
  region.mark_sampled();
  // Relaxed: a statistic.
  missed_chunks_.fetch_add(missed, std::memory_order_relaxed);
  return overhead_ns;
}

void PebsTracker::enter(Shadow& /*shadow*/) {
  if (SampleRing* samples = ring()) samples->enable();
}

void PebsTracker::leave(Shadow& shadow) {
  SampleRing* samples = ring();
  if (samples == nullptr) return;
  samples->disable();
  samples->drain([&](std::uintptr_t address) { shadow.note_sample(address); });
}

SampleRing* PebsTracker::ring() {
  static thread_local const pid_t thread = preempt::thread_id();
  const std::lock_guard lock{mutex_};
  const auto [entry, is_new] = rings_.try_emplace(thread);
  if (is_new) {
    try {
      entry->second.emplace(event_, kRingPages);
    } catch (const std::system_error&) {
      return nullptr;
    }
  }
  return entry->second ? &*entry->second : nullptr;
}

}  // namespace tw::engine
