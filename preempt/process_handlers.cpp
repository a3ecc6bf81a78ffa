#include "preempt/process_handlers.hpp"

#include <mutex>

#include "preempt/handler_functions.hpp"
#include "preempt/signal_interrupter.hpp"

namespace tw::preempt {
namespace {

using SignalHandler = void (*)(int, siginfo_t*, void*);

constinit std::mutex mutex;
constinit int holders = 0;
// The handlers read these without the mutex: each is written before the handler that reads it is installed.
constinit std::array<struct sigaction, NSIG> earlier_actions{};
constinit std::terminate_handler earlier_terminate = nullptr;

void install(int signal, SignalHandler handler, int flags) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART | flags;
  sigemptyset(&action.sa_mask);
  sigaddset(&action.sa_mask, kInterruptSignal);
  sigaction(signal, nullptr, &earlier_actions[signal]);
  sigaction(signal, &action, nullptr);
}

void uninstall(int signal, SignalHandler handler) {
  struct sigaction current {};
  sigaction(signal, nullptr, &current);
  if (current.sa_sigaction == handler) sigaction(signal, &earlier_actions[signal], nullptr);
}

}  // namespace

const struct sigaction& earlier_action(int signal) { return earlier_actions[signal]; }
std::terminate_handler earlier_terminate_handler() { return earlier_terminate; }

ProcessHandlers::ProcessHandlers() {
  const std::lock_guard lock{mutex};
  if (holders++ != 0) return;
  for (const int signal : kFaultSignals) install(signal, on_fault_signal, SA_ONSTACK);
  // This handler parks the fiber, so it must run on the fiber's own stack.
  install(kInterruptSignal, on_interrupt_signal, 0);
  earlier_terminate = std::get_terminate();
  std::set_terminate(on_terminate);
}

ProcessHandlers::~ProcessHandlers() {
  const std::lock_guard lock{mutex};
  if (--holders != 0) return;
  if (std::get_terminate() == on_terminate) std::set_terminate(earlier_terminate);
  // No interrupt is still on its way: each goes to one worker's thread, and ends with that thread.
  uninstall(kInterruptSignal, on_interrupt_signal);
  for (const int signal : kFaultSignals) uninstall(signal, on_fault_signal);
}

}  // namespace tw::preempt
