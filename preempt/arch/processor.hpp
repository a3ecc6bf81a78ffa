// What the rest of the project needs from the processor, apart from the inline operations of instructions.hpp.
//
// Each folder here implements both headers for one processor, and CMake builds the folder that is named for the
// target's. A folder also supplies the return hook (preempt/stack_walk.cpp). It may have the kernel module's trampoline
// (preempt/trampoline.hpp) and, in store_hooks/, the call thunks (engine/state/hooks/call_check.cpp).
#pragma once

#include <ucontext.h>
#include <unwind.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace tw::preempt::arch {

// The registers of the code that a signal interrupted. These three are async-signal-safe.
std::uintptr_t instruction_pointer(const ucontext_t& context);
std::uintptr_t stack_pointer(const ucontext_t& context);
/// Makes the return from the signal handler call `function`, which must not return, with its frame below `stack`.
/// `stack` is aligned to 16.
void redirect(ucontext_t& context, void (*function)(), std::byte* stack);

/// Call it once, before the first fiber runs. Returns whether the return hook can save this processor's registers.
bool prepare_return_hook();

// These three are async-signal-safe.
/// The stack pointer of a frame that is being walked, and that a signal has interrupted or not.
std::uintptr_t stack_pointer(_Unwind_Context* frame, bool is_interrupted);
/// Where the function that `caller` has called keeps its return address. If that is still in a register, the slot is in
/// the context of the signal that interrupted the function.
std::uintptr_t* return_address_slot(_Unwind_Context* caller);
/// What must take the place of `stored` for the function to return to `replacement`. Nothing unless `stored` is known
/// to stand for `address`. The stack pointer is the caller's.
std::optional<std::uintptr_t> replacement_return_address(std::uintptr_t stored, std::uintptr_t address,
                                                         std::uintptr_t replacement, std::uintptr_t stack_pointer);

/// Throws preempt::Unavailable unless the kernel module has a trampoline for this processor.
void require_trampoline();
/// Tells the trampoline which registers this processor has. Call it once, before any thread registers with the kernel
/// module.
void prepare_trampoline();

/// The raw perf event that samples the address of every retired store, if this processor has one.
std::optional<std::uint64_t> store_sampling_event();

/// Compares two pages of 64 chunks of 64 bytes, at any alignment. Bit i of the result is set if chunk i differs.
using ComparePage = std::uint64_t (*)(const std::byte* left, const std::byte* right);
/// The versions that this processor can run, fastest first. There is at least one.
std::vector<ComparePage> page_comparers();

}  // namespace tw::preempt::arch
