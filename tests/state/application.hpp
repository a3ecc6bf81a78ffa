// Runs code as the engine runs a handler.
#pragma once

#include <functional>
#include <string>

#include "engine/state/allocation.hpp"
#include "preempt/fiber.hpp"
#include "preempt/thread_state.hpp"

namespace tw::engine::test {

class Application final : public AllocationClient {
 public:
  explicit Application(LpMemory& memory) : memory_(memory) {}
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application() override = default;

  /// Why the handler failed, or nothing.
  std::string run(std::function<void()> handler) {
    allocation_client = this;
    const preempt::Exit exit = fiber_.run(
        [](void* body) {
          preempt::set_application(true);
          (*static_cast<std::function<void()>*>(body))();
          preempt::set_application(false);
        },
        &handler);
    allocation_client = nullptr;
    return exit == preempt::Exit::returned ? "" : std::string{fiber_.cause()};
  }

  LpMemory& memory() override { return memory_; }
  [[noreturn]] void out_of_memory(std::size_t /*bytes*/) override { preempt::fail("out of memory"); }

 private:
  LpMemory& memory_;
  preempt::FaultCapture capture_;
  preempt::Fiber fiber_;
};

}  // namespace tw::engine::test
