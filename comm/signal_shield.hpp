// Keeps communication libraries away from the process's signals.
#pragma once

#include <array>
#include <csignal>

namespace tw::comm {

/// Threads that start within the scope block every signal but the faults. The scope's end puts back all handlers.
class SignalShield {
 public:
  SignalShield() {
    for (int signal = 1; signal < NSIG; ++signal) saved_[signal] = sigaction(signal, nullptr, &actions_[signal]) == 0;
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &mask_);
  }
  SignalShield(const SignalShield&) = delete;
  SignalShield& operator=(const SignalShield&) = delete;

  ~SignalShield() {
    for (int signal = 1; signal < NSIG; ++signal) {
      if (saved_[signal] && signal != SIGKILL && signal != SIGSTOP) sigaction(signal, &actions_[signal], nullptr);
    }
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }

 private:
  std::array<struct sigaction, NSIG> actions_{};
  std::array<bool, NSIG> saved_{};
  sigset_t mask_{};
};

}  // namespace tw::comm
