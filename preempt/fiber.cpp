#include "preempt/fiber.hpp"

#include <boost/context/detail/fcontext.hpp>
#include <cassert>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <tuple>
#include <utility>

#include "preempt/arch/instructions.hpp"
#include "preempt/code_map.hpp"
#include "preempt/fiber_core.hpp"
#include "preempt/holdings.hpp"
#include "preempt/hooks.hpp"
#include "preempt/stack_walk.hpp"
#include "preempt/trampoline.hpp"

namespace tw::preempt {
namespace {

// Boost's own fiber class unwinds a stack that is dropped, which is impossible from an arbitrary instruction.
using boost::context::detail::jump_fcontext;
using boost::context::detail::make_fcontext;
using boost::context::detail::transfer_t;

/// The top of the stack is the return hook's.
constexpr std::size_t kHeaderBytes = 64;

/// Keeps the floating-point modes and flags for each side.
[[gnu::always_inline]] inline void* switch_to(void* context, void* data) {
  const std::uint64_t environment = arch::floating_point_environment();
  void* const from = jump_fcontext(context, data).fctx;
  arch::restore_floating_point_environment(environment);
  return from;
}

bool prepare_process() {
  prepare_lock_hooks();
  prepare_exception_hooks();
  prepare_exit_hooks();
  prepare_stack_walks();
  return true;
}

}  // namespace

FiberCore::~FiberCore() { sanitizer_.forget_frames(stack_.bottom(), stack_.size()); }

void FiberCore::load(void (*body)(void*), void* argument) {
  if (parked()) drop();
  body_ = body;
  argument_ = argument;
  if (context_ != nullptr) return;
  context_ = make_fcontext(stack_.top() - kHeaderBytes, stack_.size() - kHeaderBytes,
                           [](transfer_t from) { static_cast<FiberCore*>(from.data)->serve(from.fctx); });
}

Exit FiberCore::enter() {
  // The fiber starts with no exception in flight, whatever its caller is doing, and leaves none behind.
  ExceptionState& exceptions = exception_state();
  const ExceptionState host_exceptions = std::exchange(exceptions, {});
  pacer_ = {};

  sanitizer_.before_entering(stack_.bottom(), stack_.size());
  context_ = switch_to(context_, this);
  sanitizer_.after_leaving();

  this_thread.fiber = nullptr;
  exceptions = host_exceptions;
  if (exit_ != Exit::returned) unmask_after_leaving_fiber();
  if (exit_ == Exit::failed) drop();
  if (this_thread.overflow_pending.load(std::memory_order_relaxed)) [[unlikely]] {
    this_thread.overflow_pending.store(false, std::memory_order_relaxed);
    if (!parked()) stack_.release_pages();
  }
  return exit_;
}

void FiberCore::drop() {
  const auto lowest = reinterpret_cast<std::uintptr_t>(context_);
  if (exit_ == Exit::failed || stack_.depth(lowest) > Stack::kKeptBytes) {
    sanitizer_.forget_frames(stack_.bottom(), stack_.size());
    stack_.release_pages();
  } else {
    sanitizer_.forget_frames(context_, stack_.depth(lowest));
  }
  context_ = nullptr;
  forget_hook(*this);
}

void FiberCore::serve(void* host) {
  host_ = host;
  sanitizer_.after_entering();
  for (;;) {
    call_body();
    leave(Exit::returned);
  }
}

[[gnu::noinline]] void FiberCore::call_body() {
  body_frame_ = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  body_(argument_);
  set_application(false);
  // An exception may have unwound through a hook.
  forget_hook(*this);
}

void FiberCore::leave(Exit exit) {
  exit_ = exit;
  sanitizer_.before_leaving();
  host_ = switch_to(host_, nullptr);
  sanitizer_.after_entering();
}

void FiberCore::park() {
  // The thread-local variables in which the standard library keeps something across instructions of the caller's:
  // std::call_once puts its function there before it calls pthread_once.
  const std::tuple saved{errno, std::__once_callable, std::__once_call};
  leave(Exit::interrupted);
  std::tie(errno, std::__once_callable, std::__once_call) = saved;
}

void FiberCore::leave_failed() {
  set_application(false);
  arch::reset_floating_point();
  holdings.release_all();
  this_thread.guards.store(0, std::memory_order_relaxed);
  this_thread.static_initialisers = 0;
  leave(Exit::failed);
  __builtin_unreachable();
}

Fiber::Fiber() : core_(std::make_unique<FiberCore>()) {
  [[maybe_unused]] static const bool prepared = prepare_process();
  refresh_code_map();
}

Fiber::~Fiber() = default;

Exit Fiber::run(void (*body)(void*), void* argument) {
  assert(this_thread.fiber == nullptr && !in_application());
  core_->load(body, argument);
  this_thread.fiber = this;
  return core_->enter();
}

Exit Fiber::resume() {
  assert(this_thread.fiber == nullptr && !in_application() && core_->parked());
  this_thread.fiber = this;
  return core_->enter();
}

std::string_view Fiber::cause() const { return core_->cause().text(); }

void fail(std::string_view cause) {
  FiberCore* const core = running_core();
  if (core == nullptr) {
    std::fprintf(stderr, "failure outside any event: %.*s\n", static_cast<int>(cause.size()), cause.data());
    std::abort();
  }
  // Copied in the caller's mode, so that a bad pointer from the model is the model's fault.
  core->cause().clear() << cause;
  core->leave_failed();
}

}  // namespace tw::preempt
