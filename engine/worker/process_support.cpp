#include <tw/detail/process_support.hpp>

#include "engine/worker/activation.hpp"
#include "preempt/fiber_core.hpp"

namespace tw {

using engine::Activation;

Context& Context::ProcessSupport::context() { return Activation::context(); }

void Context::ProcessSupport::admit(const char* deed, const char* thing) {
  Activation& its = Activation::current();
  const auto refuse = [&](engine::Halt::Cause cause, std::string_view why) {
    const preempt::PlatformScope platform;
    its.failure_ = {cause, fmt::format("{} a {}, but {}", deed, thing, why)};
    preempt::fail({});
  };
  using enum engine::Halt::Cause;
  if (its.phase_ == Activation::Phase::finish) [[unlikely]] {
    refuse(fault, "no process can run once finish has begun");
  }
  const engine::Settings& settings = its.job_.settings;
  const bool constructing = its.phase_ == Activation::Phase::constructor;
  // Resuming throws away all that a constructor sent, and with it the end of any wait.
  if (!settings.snapshot_dir.empty() || (constructing && !settings.resume_dir.empty())) [[unlikely]] {
    refuse(constructing ? bad_input : fault, detail::kNoSnapshotOfProcesses);
  }
  if (its.job_.population.types()[its.lps_.record(its.self()).type].movable) [[unlikely]] {
    refuse(fault, "that cannot be serialised, and so cannot migrate; remove `movable` from the LP's type");
  }
}

bool Context::ProcessSupport::lp_handles(std::uint16_t event_type) {
  const Activation& its = Activation::current();
  return its.lps_.handles(its.self(), event_type);
}

bool Context::ProcessSupport::ends_with_call(const void* address) {
  if (detail::running_fields == nullptr) return false;
  const auto place = reinterpret_cast<std::uintptr_t>(address);
  if (preempt::running_core()->stack().contains(place)) return true;
  // A handler is given a short event as a copy on the stack, and a long one where it lies.
  const detail::Event& event = fields().event_;
  if (event.size != detail::Event::kBlob) return false;
  const std::span<const std::byte> payload = detail::payload_of(event);
  return place - reinterpret_cast<std::uintptr_t>(payload.data()) < payload.size();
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
