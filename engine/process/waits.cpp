#include <tw/detail/promise.hpp>
#include <tw/detail/waits.hpp>

namespace tw::detail {

void Wait::refuse_duration(Time time, const char* name) {
  Scheduler::Support::fail(fmt::format("waited with a {} of {}, which must be 0 or more", name, time));
}

bool Listener::must_wait() {
  check_duration(patience_, "patience");
  succeeded_ = attempt(nullptr);
  if (succeeded_) return false;
  Scheduler& scheduler = Scheduler::running();
  enlist(scheduler);
  if (patience_ == 0) return false;
  scheduler.suspend(frame(), patience_);
  return true;
}

void Listener::run(Scheduler& scheduler) {
  succeeded_ = true;
  scheduler.resume(frame());
}

bool Join::attempt(const Event* /*event*/) { return !process_.alive(); }

void Join::enlist(Scheduler& scheduler) {
  if (process_ == scheduler.process_of(frame())) Scheduler::Support::fail("a process waited for its own end");
  scheduler.await_end(*this, process_);
}

void check_outlives_call(const void* object) {
  if (!Scheduler::Support::ends_with_call(object)) return;
  Scheduler::Support::fail(
      "gave a process a reference or a pointer to an event, a local variable or a lambda's captures, which end before "
      "the process "
      "does; pass the value as a parameter instead");
}

}  // namespace tw::detail
