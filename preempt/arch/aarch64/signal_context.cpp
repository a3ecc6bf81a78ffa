// The AArch64 registers in a signal's context.
#include "preempt/arch/processor.hpp"

namespace tw::preempt::arch {
namespace {

constexpr int kFramePointer = 29;
constexpr int kLinkRegister = 30;
/// Set between an indirect branch and its target, which must then be a landing pad.
constexpr std::uint64_t kBranchType = 3 << 10;

}  // namespace

std::uintptr_t instruction_pointer(const ucontext_t& context) { return context.uc_mcontext.pc; }

std::uintptr_t stack_pointer(const ucontext_t& context) { return context.uc_mcontext.sp; }

void redirect(ucontext_t& context, void (*function)(), std::byte* stack) {
  mcontext_t& registers = context.uc_mcontext;
  registers.sp = reinterpret_cast<std::uintptr_t>(stack);
  registers.pc = reinterpret_cast<std::uintptr_t>(function);
  // The function has no caller, and these end a backtrace.
  registers.regs[kFramePointer] = 0;
  registers.regs[kLinkRegister] = 0;
  registers.pstate &= ~kBranchType;
}

}  // namespace tw::preempt::arch
