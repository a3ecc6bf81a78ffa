// An exception object on a fiber is a holding from its allocation to the end of its last catch block. The runtime
// takes it from the process's heap, which no rollback restores, and keeps no list of those not yet caught.
#include <cxxabi.h>

#include <exception>

#include "preempt/holdings.hpp"
#include "preempt/hooks.hpp"
#include "preempt/thread_state.hpp"

namespace tw::preempt {
namespace {

constinit thread_local ExceptionState* cached_state = nullptr;
constinit thread_local const void* last_freed = nullptr;

// A libstdc++ that binds its own calls directly would free an object unseen, and a failure would free it again.
// Relaxed: written before the first fiber runs.
constinit std::atomic<bool> frees_are_seen{false};

void free_exception(void* object) {
  if (frees_are_seen.load(std::memory_order_relaxed)) abi::__cxa_free_exception(object);
}

bool on_fiber() { return this_thread.fiber != nullptr; }

}  // namespace

ExceptionState& exception_state() {
  if (cached_state == nullptr) [[unlikely]] {
    cached_state = reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals());
  }
  return *cached_state;
}

void prepare_exception_hooks() {
  last_freed = nullptr;
  static_cast<void>(std::make_exception_ptr(0));
  frees_are_seen.store(last_freed != nullptr, std::memory_order_relaxed);
}

}  // namespace tw::preempt

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
namespace __cxxabiv1 {

using tw::preempt::enter_guard;
using tw::preempt::exception_state;
using tw::preempt::ExceptionState;
using tw::preempt::free_exception;
using tw::preempt::Holding;
using tw::preempt::holdings;
using tw::preempt::in_application;
using tw::preempt::last_freed;
using tw::preempt::leave_guard;
using tw::preempt::on_fiber;

extern "C" void* __cxa_allocate_exception(std::size_t bytes) noexcept {
  if (!on_fiber()) return TW_NEXT(__cxa_allocate_exception)(bytes);
  enter_guard();
  void* const object = TW_NEXT(__cxa_allocate_exception)(bytes);
  holdings.add({object, free_exception});
  leave_guard();
  return object;
}

extern "C" void __cxa_free_exception(void* object) noexcept {
  last_freed = object;
  if (!on_fiber()) return TW_NEXT(__cxa_free_exception)(object);
  enter_guard();
  holdings.forget(object);
  TW_NEXT(__cxa_free_exception)(object);
  leave_guard();
}

/// An object that gets here without being thrown belongs to a std::exception_ptr.
extern "C" __cxa_refcounted_exception* __cxa_init_primary_exception(void* object, std::type_info* type,
                                                                    void (*destructor)(void*)) noexcept {
  const Holding* const holding = holdings.find(object);
  if (holding != nullptr && !holding->thrown) holdings.forget(object);
  return TW_NEXT(__cxa_init_primary_exception)(object, type, destructor);
}

extern "C" void __cxa_throw(void* object, std::type_info* type, void (*destructor)(void*)) {
  if (Holding* const holding = holdings.find(object)) {
    holding->thrown = true;
    // What a model's exception owns is in its LP's memory, which a failure may leave in any state, and which the
    // rollback reclaims.
    if (!in_application()) holding->destroy = destructor;
  }
  TW_NEXT(__cxa_throw)(object, type, destructor);
  __builtin_unreachable();
}

/// A loop that throws and catches is hardly ever at a safe point, so the end of a catch block polls.
extern "C" void __cxa_end_catch() {
  TW_NEXT(__cxa_end_catch)();
  if (!on_fiber()) return;
  const ExceptionState& state = exception_state();
  if (state.caught != nullptr || state.uncaught != 0) return;
  enter_guard();
  holdings.forget_thrown();  // Any that is still alive belongs to a std::exception_ptr.
  leave_guard();
}

}  // namespace __cxxabiv1
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
