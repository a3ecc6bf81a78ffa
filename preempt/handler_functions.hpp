// The functions that ProcessHandlers installs, and the handlers that they replaced. Internal to this part.
#pragma once

#include <array>
#include <csignal>
#include <exception>

#include "preempt/arch/instructions.hpp"

namespace tw::preempt {

inline constexpr auto kFaultSignals = [] {
  if constexpr (arch::kTrapSignal == SIGILL) {
    return std::array{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
  } else {
    return std::array{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, arch::kTrapSignal};
  }
}();

void on_fault_signal(int signal, siginfo_t* info, void* context);
void on_interrupt_signal(int signal, siginfo_t* info, void* context);
[[noreturn]] void on_terminate();

/// A failure that is not the model's is passed on to these. Both calls are async-signal-safe.
const struct sigaction& earlier_action(int signal);
std::terminate_handler earlier_terminate_handler();

}  // namespace tw::preempt
