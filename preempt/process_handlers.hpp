// The process-wide handlers that preemption and fault containment need.
#pragma once

namespace tw::preempt {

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
