// What a Context knows of the call that is running. It is in a header so that a send needs no call.
#pragma once

#include <atomic>
#include <cstdint>
#include <tw/detail/archive.hpp>
#include <tw/detail/event.hpp>
#include <tw/detail/process_names.hpp>
#include <tw/random.hpp>

namespace tw::detail {

/// Keeps a model from deriving a Context of its own.
struct EngineOnly {
  explicit EngineOnly() = default;
};

class ContextFields {
 protected:
  friend class tw::Context;

  Event event_{};
  Event* next_send_ = nullptr;
  Event* sends_end_ = nullptr;
  Random* random_ = nullptr;
  const std::atomic<std::uint32_t>* flag_ = nullptr;
  const std::uint8_t* handled_by_all_ = nullptr;
  std::uint64_t serial_ = 0;
  std::uint64_t seed_ = 0;
  LpId lp_count_ = 0;
  std::uint32_t incarnation_ = 0;
  std::uint32_t engine_calls_ = 0;
  bool stopping_ = false;
  ByteSink scratch_;
  /// Where the running LP keeps its scheduler, in a program that uses processes.
  Scheduler** scheduler_slot_ = nullptr;
};

/// Those of the model's code that this thread is running. It is defined once, in the engine, so that a shared library
/// with hidden symbols gets no copy of its own. With this TLS model each read goes through the thread's own register,
/// and no call yields an address that a compiler could keep while a coroutine moves to another thread.
[[gnu::visibility("default"),
  gnu::tls_model("initial-exec")]] extern constinit thread_local ContextFields* running_fields;

}  // namespace tw::detail
