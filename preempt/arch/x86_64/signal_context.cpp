// The x86-64 registers in a signal's context.
#include "preempt/arch/processor.hpp"

namespace tw::preempt::arch {
namespace {

constexpr greg_t kDirectionFlag = 1 << 10;
constexpr greg_t kAlignmentCheckFlag = 1 << 18;

}  // namespace

std::uintptr_t instruction_pointer(const ucontext_t& context) {
  return static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RIP]);
}

std::uintptr_t stack_pointer(const ucontext_t& context) {
  return static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RSP]);
}

void redirect(ucontext_t& context, void (*function)(), std::byte* stack) {
  greg_t* const registers = context.uc_mcontext.gregs;
  // A function expects a return address on an aligned stack, and both flags to be clear.
  registers[REG_RSP] = reinterpret_cast<greg_t>(stack - sizeof(void*));
  registers[REG_RIP] = reinterpret_cast<greg_t>(function);
  registers[REG_EFL] &= ~(kDirectionFlag | kAlignmentCheckFlag);
}

}  // namespace tw::preempt::arch
