// Decides, for each call that a model with store hooks makes, whether its writes can still be followed.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "engine/state/shadow.hpp"
#include "engine/state/store_sink.hpp"
#include "preempt/arch/instructions.hpp"

namespace tw::engine {

/// The layout of known_calls.S.
struct KnownCall {
  const unsigned char* function;
  /// Null if it writes nothing that needs marking.
  void (*mark_writes)(void* const* arguments);
};

/// call_thunks.S has this size and `slot_of` built in.
constexpr std::size_t kCacheSlots = 1024;

extern "C" {
extern const KnownCall tw_known_calls[];
extern const KnownCall tw_known_calls_end[];
void tw_instrumented();

/// Relaxed, like `recent_calls`: a slot holds a fact that never changes, and any thread may find it out again.
constinit std::array<std::atomic<const void*>, kCacheSlots> tw_harmless_calls{};
}

namespace {

constinit std::array<std::atomic<const KnownCall*>, kCacheSlots> recent_calls{};

std::size_t slot_of(const void* function) { return (reinterpret_cast<std::uintptr_t>(function) >> 4) % kCacheSlots; }

/// The compiler starts each function that has hooks with a call of `tw_instrumented`.
bool has_hooks(const unsigned char* code) {
  return preempt::arch::first_callee(code) == reinterpret_cast<const void*>(&tw_instrumented);
}

const KnownCall* find_known(const unsigned char* function) {
  std::atomic<const KnownCall*>& recent = recent_calls[slot_of(function)];
  const KnownCall* known = recent.load(std::memory_order_relaxed);
  if (known != nullptr && known->function == function) return known;
  known = std::ranges::find(+tw_known_calls, +tw_known_calls_end, function, &KnownCall::function);
  if (known == +tw_known_calls_end) return nullptr;
  recent.store(known, std::memory_order_relaxed);
  return known;
}

}  // namespace

extern "C" void tw_inspect_call(const unsigned char* function, void* const* arguments) {
  Shadow& shadow = *store_sink;
  if (shadow.lost_track()) return;
  if (!has_hooks(function)) {
    const KnownCall* known = find_known(function);
    if (known == nullptr) return shadow.lose_track();
    if (known->mark_writes != nullptr) return known->mark_writes(arguments);
  }
  tw_harmless_calls[slot_of(function)].store(function, std::memory_order_relaxed);
}

}  // namespace tw::engine
