// The addresses that a perf event samples on one thread.
#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <functional>

#include "engine/state/trackers/descriptor.hpp"

namespace tw::engine {

class SampleRing {
 public:
  /// Samples the calling thread's user code, and starts disabled. `data_pages` is a power of two. Throws
  /// std::system_error if the kernel refuses.
  SampleRing(perf_event_attr event, std::size_t data_pages);
  SampleRing(const SampleRing&) = delete;
  SampleRing& operator=(const SampleRing&) = delete;
  ~SampleRing();

  void enable();
  void disable();
  /// Hands over each address sampled since the last call.
  void drain(const std::function<void(std::uintptr_t)>& visit);
  /// The samples that the kernel has reported as dropped. It reports them only with the next sample that fits.
  [[nodiscard]] std::uint64_t lost() const { return lost_; }

 private:
  [[nodiscard]] std::uint64_t word_at(std::uint64_t position) const;

  Descriptor event_;
  std::size_t data_bytes_;
  perf_event_mmap_page* control_ = nullptr;
  std::uint64_t lost_ = 0;
};

}  // namespace tw::engine
