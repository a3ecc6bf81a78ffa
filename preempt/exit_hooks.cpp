// The ways of ending a process fail the fiber instead, and print nothing, when the model takes them.
#include <cxxabi.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <string_view>

#include "preempt/fiber_core.hpp"
#include "preempt/handler_functions.hpp"
#include "preempt/hooks.hpp"

// <cassert> declares these only where assertions are on.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-redundant-declaration)
extern "C" {
[[noreturn]] void __assert_fail(const char* condition, const char* file, unsigned line, const char* function) noexcept;
[[noreturn]] void __assert_perror_fail(int error, const char* file, unsigned line, const char* function) noexcept;
}
// NOLINTEND(bugprone-reserved-identifier, readability-redundant-declaration)

namespace tw::preempt {
namespace {

/// Returns only if the failure is not the model's.
template <class... Parts>
void contain(Parts... parts) {
  if (!containing_faults()) return;
  FiberCore& core = *running_core();
  (core.cause().clear() << ... << parts);
  core.leave_failed();
}

std::string_view base_name(const char* file) {
  const std::string_view path = file == nullptr ? "?" : file;
  return path.substr(path.rfind('/') + 1);
}

void contain_assertion(const char* condition, const char* file, std::int64_t line) {
  contain("assertion failed at ", base_name(file), ":", line, ": ", condition == nullptr ? "?" : condition);
}

}  // namespace

void on_terminate() {
  if (containing_faults() && abi::__cxa_current_exception_type() != nullptr) {
    try {
      throw;
    } catch (const std::exception& error) {
      contain("std::terminate called after an exception: ", error.what());
    } catch (...) {
      contain("std::terminate called after an exception");
    }
  }
  contain("std::terminate called");
  if (const std::terminate_handler earlier = earlier_terminate_handler()) earlier();
  std::abort();
}

void prepare_exit_hooks() {
  // Signal handlers call these, and could not look them up.
  next_definition<"abort">();
  next_definition<"_exit">();
  next_definition<"_Exit">();
}

}  // namespace tw::preempt

using tw::preempt::contain;
using tw::preempt::contain_assertion;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier, cert-dcl58-cpp)
extern "C" {

void abort() noexcept {
  contain("abort called");
  TW_NEXT(abort)();
  __builtin_unreachable();
}

void exit(int status) noexcept {
  contain("exit(", status, ") called");
  TW_NEXT(exit)(status);
  __builtin_unreachable();
}

void quick_exit(int status) noexcept {
  contain("quick_exit(", status, ") called");
  TW_NEXT(quick_exit)(status);
  __builtin_unreachable();
}

void _exit(int status) {
  contain("_exit(", status, ") called");
  TW_NEXT(_exit)(status);
  __builtin_unreachable();
}

void _Exit(int status) noexcept {
  contain("_Exit(", status, ") called");
  TW_NEXT(_Exit)(status);
  __builtin_unreachable();
}

void __assert_fail(const char* condition, const char* file, unsigned line, const char* function) noexcept {
  contain_assertion(condition, file, line);
  TW_NEXT(__assert_fail)(condition, file, line, function);
  __builtin_unreachable();
}

void __assert_perror_fail(int error, const char* file, unsigned line, const char* function) noexcept {
  contain_assertion("assert_perror", file, line);
  TW_NEXT(__assert_perror_fail)(error, file, line, function);
  __builtin_unreachable();
}

}  // extern "C"

namespace __cxxabiv1 {

extern "C" void __cxa_pure_virtual() {
  contain("pure virtual function called");
  TW_NEXT(__cxa_pure_virtual)();
  __builtin_unreachable();
}

extern "C" void __cxa_deleted_virtual() {
  contain("deleted virtual function called");
  TW_NEXT(__cxa_deleted_virtual)();
  __builtin_unreachable();
}

}  // namespace __cxxabiv1

namespace std {

/// Where _GLIBCXX_ASSERTIONS ends.
[[noreturn]] void __glibcxx_assert_fail(const char* file, int line, const char* function,
                                        const char* condition) noexcept {
  contain_assertion(condition, file, line);
  void* const next = tw::preempt::next_definition<"_ZSt21__glibcxx_assert_failPKciS0_S0_">();
  // Newer libraries overload the name, so it has no one type.
  reinterpret_cast<void (*)(const char*, int, const char*, const char*)>(next)(file, line, function, condition);
  __builtin_unreachable();
}

}  // namespace std
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier, cert-dcl58-cpp)
