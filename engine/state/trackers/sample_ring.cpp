#include "engine/state/trackers/sample_ring.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <system_error>

#include "engine/host/sizes.hpp"

namespace tw::engine {
namespace {

long open_event(perf_event_attr event) {
  event.size = sizeof event;
  event.sample_type = PERF_SAMPLE_ADDR;
  event.disabled = 1;
  event.exclude_kernel = 1;
  event.exclude_hv = 1;
  return syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

}  // namespace

SampleRing::SampleRing(perf_event_attr event, std::size_t data_pages)
    : event_(open_event(event)), data_bytes_(data_pages * kPageBytes) {
  if (!event_.is_open()) throw std::system_error(errno, std::generic_category(), "perf_event_open");
  void* mapping = mmap(nullptr, kPageBytes + data_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, event_.get(), 0);
  if (mapping == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mapping the sample buffer");
  control_ = static_cast<perf_event_mmap_page*>(mapping);
}

SampleRing::~SampleRing() { munmap(control_, kPageBytes + data_bytes_); }

void SampleRing::enable() { ioctl(event_.get(), PERF_EVENT_IOC_ENABLE, 0); }
void SampleRing::disable() { ioctl(event_.get(), PERF_EVENT_IOC_DISABLE, 0); }

void SampleRing::drain(const std::function<void(std::uintptr_t)>& visit) {
  // Acquire: the kernel writes a record before it moves the head past it.
  const std::uint64_t head = std::atomic_ref{control_->data_head}.load(std::memory_order_acquire);
  for (std::uint64_t tail = control_->data_tail; tail != head;) {
    const auto header = std::bit_cast<perf_event_header>(word_at(tail));
    if (header.type == PERF_RECORD_SAMPLE) visit(word_at(tail + 8));
    if (header.type == PERF_RECORD_LOST) lost_ += word_at(tail + 16);
    tail += header.size;
  }
  // Release: the records are read before the kernel may write over them.
  std::atomic_ref{control_->data_tail}.store(head, std::memory_order_release);
}

// A record may wrap around the end of the buffer, but a word cannot.
std::uint64_t SampleRing::word_at(std::uint64_t position) const {
  const auto* data = reinterpret_cast<const std::uint64_t*>(control_) + kPageBytes / sizeof(std::uint64_t);
  return data[position % data_bytes_ / sizeof(std::uint64_t)];
}

}  // namespace tw::engine
