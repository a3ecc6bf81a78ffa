// The process-wide handlers that preemption and fault containment need.
#pragma once

#include <atomic>
#include <string_view>

namespace tw::preempt {

/// Where not null, called from the signal handler for a fault that is not contained, before the earlier handler.
inline constinit std::atomic<void (*)(std::string_view fault)> fatal_fault_reporter{nullptr};

/// While any of these lives, this part handles the fault signals, the interrupt signal and std::terminate. The last
/// one to be destroyed puts the earlier handlers back, except where other code has since installed its own.
class ProcessHandlers {
 public:
  ProcessHandlers();
  ProcessHandlers(const ProcessHandlers&) = delete;
  ProcessHandlers& operator=(const ProcessHandlers&) = delete;
  ~ProcessHandlers();
};

}  // namespace tw::preempt
