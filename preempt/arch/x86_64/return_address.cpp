// Where an x86-64 function keeps its return address.
#include "preempt/arch/processor.hpp"

namespace tw::preempt::arch {

// The unwinder gives the CFA of the callee, which is the caller's stack pointer. So is that of a signal's frame.
std::uintptr_t stack_pointer(_Unwind_Context* frame, bool /*is_interrupted*/) { return _Unwind_GetCFA(frame); }

std::uintptr_t* return_address_slot(_Unwind_Context* caller) {
  return reinterpret_cast<std::uintptr_t*>(_Unwind_GetCFA(caller)) - 1;  // NOLINT(performance-no-int-to-ptr)
}

std::optional<std::uintptr_t> replacement_return_address(std::uintptr_t stored, std::uintptr_t address,
                                                         std::uintptr_t replacement, std::uintptr_t /*stack_pointer*/) {
  return stored == address ? std::optional{replacement} : std::nullopt;
}

}  // namespace tw::preempt::arch
