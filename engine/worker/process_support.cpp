#include <tw/detail/process_support.hpp>

#include "engine/worker/activation.hpp"
#include "preempt/fiber_core.hpp"

namespace tw {

using engine::Activation;

Context& Context::ProcessSupport::context() { return Activation::context(); }

void Context::ProcessSupport::admit_process() {
  const Activation& its = Activation::current();
  if (its.phase_ == Activation::Phase::finish) fail("started a process from finish, after which none can run");
  const engine::Settings& settings = its.job_.settings;
  const bool constructing = its.phase_ == Activation::Phase::constructor;
  // Resuming throws away all that a constructor sent, and with it the end of any wait.
  if (!settings.snapshot_dir.empty() || (constructing && !settings.resume_dir.empty())) {
    const preempt::PlatformScope platform;
    Activation::current().failure_ = {constructing ? engine::Halt::Cause::bad_input : engine::Halt::Cause::fault,
                                      fmt::format("started a process, but {}", detail::kNoSnapshotOfProcesses)};
    preempt::fail({});
  }
  if (its.job_.population.types()[its.lps_.record(its.self()).type].movable) {
    fail("started a process, which cannot be serialised and so cannot migrate; remove `movable` from the LP's type");
  }
}

bool Context::ProcessSupport::lp_handles(std::uint16_t event_type) {
  const Activation& its = Activation::current();
  return its.lps_.handles(its.self(), event_type);
}

bool Context::ProcessSupport::ends_with_call(const void* address) {
  return detail::running_fields != nullptr && Activation::current().job_.settings.check &&
         preempt::running_core()->stack().contains(reinterpret_cast<std::uintptr_t>(address));
}

void Context::ProcessSupport::fail(std::string_view message) {
  if (detail::running_fields == nullptr) throw InputError(fmt::format("the model {}", message));
  preempt::fail(message);
}

void Context::ProcessSupport::fail_with_exception() {
  Activation::current().note_exception();
  preempt::fail({});
}

}  // namespace tw
