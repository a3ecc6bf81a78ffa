#include "tests/preempt/rig.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>

#include "tests/heap_in_use.hpp"

namespace tw::preempt {
namespace {

constexpr std::size_t kArenaBytes = std::size_t{4} << 20;
constexpr std::size_t kArenas = 16;

alignas(16) std::array<std::byte, kArenas * kArenaBytes> arenas;
std::atomic<std::size_t> jobs_made{0};
thread_local Job* running_job = nullptr;

InterrupterKind kind_under_test() {
  const char* const name = std::getenv("TW_TEST_INTERRUPTS");
  return name != nullptr && std::string_view{name} == "kmod" ? InterrupterKind::kmod : InterrupterKind::signal;
}

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

[[gnu::noinline]] void descend_to(std::uintptr_t address, const std::function<void()>& at_bottom) {
  if (address_of(__builtin_frame_address(0)) <= address) {
    at_bottom();
  } else {
    descend_to(address, at_bottom);
  }
  asm volatile("");  // Not a tail call.
}

}  // namespace

Job::Job() : slot_(jobs_made++ % kArenas) {}

Exit Job::run(std::function<void()> handler) {
  handler_ = std::move(handler);
  used_bytes_ = 0;
  running_job = this;
  return fiber_.run(
      [](void* self) {
        set_application(true);
        static_cast<Job*>(self)->handler_();
        set_application(false);
      },
      this);
}

Exit Job::resume() {
  running_job = this;
  return fiber_.resume();
}

/// Wraps round, since no test keeps a block for long.
void* Job::allocate(std::size_t bytes) {
  bytes = (bytes + 15) / 16 * 16;
  if (used_bytes_ + bytes > kArenaBytes) used_bytes_ = 0;
  used_bytes_ += bytes;
  return &arenas[slot_ * kArenaBytes + used_bytes_ - bytes];
}

Rig::Rig() : interrupter(make_interrupter(kind_under_test())), line(interrupter->attach()) { this_thread.flag = &flag; }

Rig::~Rig() {
  this_thread.flag = nullptr;
  EXPECT_FALSE(in_application());
  EXPECT_EQ(this_thread.guards.load(), 0U);
  EXPECT_EQ(this_thread.static_initialisers, 0U);
  EXPECT_EQ(std::uncaught_exceptions(), 0);
  EXPECT_FALSE(std::current_exception());
}

std::size_t heap_bytes() { return tests::heap_in_use().small_bytes; }

std::size_t resident_bytes() {
  std::size_t pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  return pages * static_cast<std::size_t>(getpagesize());
}

void descend(std::size_t bytes, const std::function<void()>& at_bottom) {
  descend_to(address_of(__builtin_frame_address(0)) - bytes, at_bottom);
}

[[gnu::noinline]] void descend_for_ever(const std::function<void()>& at_each_level) {
  at_each_level();
  if (zero == 0) descend_for_ever(at_each_level);
  asm volatile("");
}

}  // namespace tw::preempt

// As the engine's hooks do, these send a handler's allocations to its arena, and poll on the way out.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  namespace preempt = tw::preempt;
  const bool to_arena = preempt::in_application() && preempt::this_thread.static_initialisers == 0;
  const preempt::PlatformScope scope;
  return to_arena ? preempt::running_job->allocate(bytes) : std::malloc(bytes);
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  namespace preempt = tw::preempt;
  const preempt::PlatformScope scope;
  if (preempt::address_of(block) - preempt::address_of(&preempt::arenas) >= sizeof preempt::arenas) std::free(block);
}

// A sanitizer would otherwise supply the other forms.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return operator new(bytes); }
void* operator new[](std::size_t bytes) { return operator new(bytes); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }
void operator delete[](void* block) noexcept { operator delete(block); }
void operator delete[](void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }
