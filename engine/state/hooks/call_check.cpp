// Decides, for each call that a model with store hooks makes, whether its writes can still be followed.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "engine/state/shadow.hpp"
#include "engine/state/store_sink.hpp"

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

/// The compiler emits `call *tw_instrumented(%rip)`, which the linker may turn into `addr32 call tw_instrumented`.
bool has_hooks(const unsigned char* code) {
  const bool indirect = code[0] == 0xff && code[1] == 0x15;
  const bool prefixed = code[0] == 0x67 && code[1] == 0xe8;
  if (!indirect && !prefixed && code[0] != 0xe8) return false;
  const unsigned char* operand = code + (indirect || prefixed ? 2 : 1);
  std::int32_t displacement = 0;
  std::memcpy(&displacement, operand, sizeof displacement);
  const void* callee = operand + sizeof displacement + displacement;
  if (indirect) callee = *static_cast<const void* const*>(callee);
  return callee == reinterpret_cast<const void*>(&tw_instrumented);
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
