// Where an AArch64 function keeps its return address, and in what form.
#include <sys/auxv.h>

#include "preempt/arch/processor.hpp"

// return_hook.S defines and reads this.
extern "C" bool tw_return_hook_has_sve;

namespace tw::preempt::arch {
namespace {

constexpr std::size_t kReturnAddressColumn = 30;
constexpr int kStackPointerColumn = 31;
// From <asm/hwcap.h>, whose older versions lack them.
constexpr unsigned long kHasSve = 1UL << 22;
constexpr unsigned long kHasPointerAuthentication = 1UL << 30;

// Written once, before the first fiber runs.
constinit bool may_be_signed = false;

// Code that is built with branch protection signs its return address with one of two keys and its caller's stack
// pointer. The hints are `pacia1716` and `pacib1716`, which do the same.
std::uintptr_t signed_with_a(std::uintptr_t address, std::uintptr_t stack_pointer) {
  asm("mov x17, %0; mov x16, %1; hint 8; mov %0, x17" : "+r"(address) : "r"(stack_pointer) : "x16", "x17");
  return address;
}

std::uintptr_t signed_with_b(std::uintptr_t address, std::uintptr_t stack_pointer) {
  asm("mov x17, %0; mov x16, %1; hint 10; mov %0, x17" : "+r"(address) : "r"(stack_pointer) : "x16", "x17");
  return address;
}

}  // namespace

bool prepare_return_hook() {
  const unsigned long features = getauxval(AT_HWCAP);
  tw_return_hook_has_sve = (features & kHasSve) != 0;
  may_be_signed = (features & kHasPointerAuthentication) != 0;
  return true;
}

// The unwinder gives the CFA of the callee, which is the caller's stack pointer. But that of a signal's frame is the
// address of its context, which may be on another stack.
std::uintptr_t stack_pointer(_Unwind_Context* frame, bool is_interrupted) {
  return is_interrupted ? _Unwind_GetGR(frame, kStackPointerColumn) : _Unwind_GetCFA(frame);
}

// The callee may have saved the link register anywhere in its frame, or not at all. Only the unwinder knows, and has no
// call that tells. But libgcc's context starts with the address of each register, in a layout that its ABI fixes.
std::uintptr_t* return_address_slot(_Unwind_Context* caller) {
  return reinterpret_cast<std::uintptr_t* const*>(caller)[kReturnAddressColumn];
}

std::optional<std::uintptr_t> replacement_return_address(std::uintptr_t stored, std::uintptr_t address,
                                                         std::uintptr_t replacement, std::uintptr_t stack_pointer) {
  if (!may_be_signed) return stored == address ? std::optional{replacement} : std::nullopt;
  const bool plain = stored == address;
  const bool with_a = stored == signed_with_a(address, stack_pointer);
  const bool with_b = stored == signed_with_b(address, stack_pointer);
  // A signature has as few as seven bits, so two forms may be equal by chance.
  if (int{plain} + int{with_a} + int{with_b} != 1) return std::nullopt;
  if (plain) return replacement;
  return with_a ? signed_with_a(replacement, stack_pointer) : signed_with_b(replacement, stack_pointer);
}

}  // namespace tw::preempt::arch
