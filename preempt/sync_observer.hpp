// Lets the engine learn of the locks and one-time initialisers that a model's code uses.
#pragma once

#include <atomic>
#include <cstddef>

namespace tw::preempt {

/// Called in platform mode, on the model's thread, which is not preempted meanwhile.
class SyncObserver {
 public:
  enum class Initialiser { local_static, call_once };

  virtual ~SyncObserver() = default;
  /// The model is about to use this lock or this initialiser's flag. The unwinder's own come here too, perhaps from
  /// a signal handler.
  virtual void will_use(const volatile void* object, std::size_t bytes) = 0;
  virtual void initialiser_begins(const void* flag, Initialiser kind) = 0;
  /// Comes before any other thread can see the result, whether or not it succeeded. It also comes for initialisers
  /// that ran in platform mode, whose beginning was not reported.
  virtual void initialiser_ends(const void* flag) = 0;
};

/// Stored with release and loaded with acquire, so that a hook sees the whole observer.
inline constinit std::atomic<SyncObserver*> sync_observer{nullptr};

}  // namespace tw::preempt
