// Keeps constructors, or calls of `finish`, from racing on a container that they share.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <vector>

#include "engine/shared/shared_data.hpp"

namespace tw::engine {

/// A worker makes its first call for each LP type under a lock. If a shared variable then points into an LP, the calls
/// are filling a shared container, and every later one takes the lock too. Each worker has its own object for each
/// phase, and keeps it off the fiber, so that a failed call still releases the lock.
class RegistryLock {
 public:
  explicit RegistryLock(std::size_t lp_types) : tried_(lp_types) {}

  template <class Call>
  void run(std::uint16_t lp_type, Call call) {
    const bool first = shared_ != nullptr && !tried_[lp_type];
    if (first || (shared_ != nullptr && shared_->has_registry())) lock();
    call();
    if (first) {
      tried_[lp_type] = true;
      shared_->look_for_registry();
    }
    if (held_) held_.unlock();
  }

 private:
  /// Until a registry is known, another worker's long constructor is not waited for.
  static constexpr std::chrono::milliseconds kPatience{100};

  void lock() {
    held_ = {shared_->registry_mutex(), std::chrono::system_clock::now() + kPatience};
    if (!held_ && shared_->has_registry()) held_.lock();
  }

  SharedData* shared_ = SharedData::current();
  std::vector<bool> tried_;
  std::unique_lock<std::timed_mutex> held_;
};

}  // namespace tw::engine
