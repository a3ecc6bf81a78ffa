// Lets a model's code use GoogleTest's assertions. That library keeps failures and traces in containers of its own,
// which must not grow into the memory of whichever LP is running. A program without it never calls these.
#include "engine/worker/activation.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker chooses these names
extern "C" {

// testing::internal::AssertHelper::operator=, which reports a failure.
[[gnu::weak]] void __real__ZNK7testing8internal12AssertHelperaSERKNS_7MessageE(const void* helper, const void* message);
void __wrap__ZNK7testing8internal12AssertHelperaSERKNS_7MessageE(const void* helper, const void* message) {
  tw::engine::Activation* const running = tw::engine::Activation::running();
  const tw::preempt::PlatformScope platform;
  // A report cannot be taken back.
  if (running != nullptr) running->leave_unless_bare();
  __real__ZNK7testing8internal12AssertHelperaSERKNS_7MessageE(helper, message);
}

// testing::ScopedTrace::PushTrace. Its std::string is passed by address.
[[gnu::weak]] void __real__ZN7testing11ScopedTrace9PushTraceEPKciNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE(
    void* trace, const char* file, int line, void* message);
void __wrap__ZN7testing11ScopedTrace9PushTraceEPKciNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE(
    void* trace, const char* file, int line, void* message) {
  const tw::preempt::PlatformScope platform;
  __real__ZN7testing11ScopedTrace9PushTraceEPKciNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE(trace, file, line,
                                                                                                     message);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
