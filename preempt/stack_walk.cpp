#include "preempt/stack_walk.hpp"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <unwind.h>

#include <algorithm>
#include <array>

#include "preempt/arch/processor.hpp"
#include "preempt/code_map.hpp"
#include "preempt/fiber_core.hpp"

extern "C" {
void tw_return_hook();
void tw_return_hook_spent();
}

namespace tw::preempt {
namespace {

/// These copy their return address, and may return to it after the hook has run.
constexpr std::array kReturnsTwice{"setjmp", "_setjmp", "__sigsetjmp", "getcontext", "swapcontext", "vfork"};

// Written once, before the first fiber runs.
constinit std::array<std::uintptr_t, 2 * kReturnsTwice.size()> unhookable_functions{};
constinit bool hook_can_save_registers = false;

std::uintptr_t address_of(void (*function)()) { return reinterpret_cast<std::uintptr_t>(function); }

/// Lies at the very top of the stack, where return_hook.S reads the address.
struct HookRecord {
  /// Null if the return address was in a register, which cannot be looked at again.
  const std::uintptr_t* slot;
  std::uintptr_t hooked_value;
  /// 0 if there is no hook.
  std::uintptr_t caller_stack_pointer;
  std::uintptr_t return_address;
};

HookRecord& hook_record(FiberCore& core) { return *(reinterpret_cast<HookRecord*>(core.stack().top()) - 1); }

class Walker {
 public:
  Walker(std::uintptr_t body_frame, std::uintptr_t interrupted_at, std::size_t frame_limit)
      : body_frame_(body_frame), interrupted_at_(interrupted_at), frame_limit_(frame_limit) {}

  Walk walk() {
    _Unwind_Backtrace(
        [](_Unwind_Context* frame, void* self) {
          return static_cast<Walker*>(self)->visit(frame) ? _URC_NO_REASON : _URC_NORMAL_STOP;
        },
        this);
    return walk_;
  }

 private:
  /// Returns whether to go on.
  bool visit(_Unwind_Context* frame) {
    int interrupted = 0;
    const std::uintptr_t ip = _Unwind_GetIPInfo(frame, &interrupted);
    if (++walk_.frames > frame_limit_) return conclude(Frames::too_deep);
    if (interrupted_at_ != 0) {
      if (interrupted == 0) return true;  // The interrupt's own frames.
      if (ip != interrupted_at_) return conclude(Frames::nested);
      interrupted_at_ = 0;
    } else if (interrupted != 0) {
      return conclude(Frames::nested);
    }
    if (ip >= address_of(tw_return_hook) && ip < address_of(tw_return_hook_spent)) return conclude(Frames::hooked);

    const std::uintptr_t stack_pointer = arch::stack_pointer(frame, interrupted != 0);
    if (stack_pointer > body_frame_) return conclude(saw_library_ ? Frames::library : Frames::safe);

    const Code code = code_at(interrupted != 0 ? ip : ip - 1);
    if (code == Code::model && callee_hookable_) note_call(frame, stack_pointer, ip);
    if (code != Code::model) {
      saw_library_ = true;
      walk_.call.reset();
    }
    callee_stack_pointer_ = stack_pointer;
    callee_hookable_ = code == Code::library && can_hook(_Unwind_GetRegionStart(frame));
    return true;
  }

  void note_call(_Unwind_Context* caller, std::uintptr_t stack_pointer, std::uintptr_t return_address) {
    std::uintptr_t* const slot = arch::return_address_slot(caller);
    const auto value =
        arch::replacement_return_address(*slot, return_address, address_of(tw_return_hook), stack_pointer);
    if (!value) return;
    const auto at = reinterpret_cast<std::uintptr_t>(slot);
    walk_.call = {slot, *value, at >= callee_stack_pointer_ && at < stack_pointer, return_address, stack_pointer};
  }

  static bool can_hook(std::uintptr_t function) {
    return hook_can_save_registers && std::ranges::find(unhookable_functions, function) == unhookable_functions.end();
  }

  bool conclude(Frames found) {
    walk_.found = found;
    return false;
  }

  std::uintptr_t body_frame_;
  /// 0 once the walk has got there.
  std::uintptr_t interrupted_at_;
  std::size_t frame_limit_;
  bool saw_library_ = false;
  bool callee_hookable_ = false;
  std::uintptr_t callee_stack_pointer_ = 0;
  Walk walk_;
};

}  // namespace

void prepare_stack_walks() {
  // A sanitizer has its own versions in front of the C library's.
  void* const libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  auto* function = unhookable_functions.begin();
  for (const char* name : kReturnsTwice) {
    *function++ = reinterpret_cast<std::uintptr_t>(dlsym(libc, name));
    *function++ = reinterpret_cast<std::uintptr_t>(dlsym(RTLD_DEFAULT, name));
  }

  hook_can_save_registers = arch::prepare_return_hook();

  // The unwinder sets itself up on first use, which must not be in a signal handler.
  Walker{0, 0, 1}.walk();
}

Walk walk_stack(const FiberCore& core, std::uintptr_t interrupted_at, std::size_t frame_limit) {
  // The unwinder reads the instructions at an address that it has no table for, and this one may be unmapped.
  if (interrupted_at != 0 && code_at(interrupted_at) == Code::unknown) return {};
  return Walker{core.body_frame(), interrupted_at, frame_limit}.walk();
}

void hook_return(FiberCore& core, const HookableCall& call) {
  hook_record(core) = {call.slot_is_in_frame ? call.slot : nullptr, call.hooked_value, call.caller_stack_pointer,
                       call.return_address};
  *call.slot = call.hooked_value;
}

// The last hook's slot may since have become padding in another frame.
[[gnu::no_sanitize_address]] void hook_return_unless_hooked_above(FiberCore& core, const HookableCall& call) {
  const HookRecord& last = hook_record(core);
  const bool is_above = last.caller_stack_pointer > call.caller_stack_pointer;
  if (!is_above || (last.slot != nullptr && *last.slot != last.hooked_value)) hook_return(core, call);
}

void forget_hook(FiberCore& core) { hook_record(core).caller_stack_pointer = 0; }

}  // namespace tw::preempt
