// Locks and one-time initialisers taken in application mode hold preemption off.
#include <cxxabi.h>
#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <cstdio>

#include "preempt/holdings.hpp"
#include "preempt/hooks.hpp"
#include "preempt/sync_observer.hpp"
#include "preempt/thread_state.hpp"

namespace tw::preempt {
namespace {

template <class Lock>
void* address_of(Lock* lock) {
  return const_cast<std::remove_volatile_t<Lock>*>(lock);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

/// In application mode, call it only under a guard.
template <class Tell>
void tell_observer(Tell tell) {
  SyncObserver* const observer = sync_observer.load(std::memory_order_acquire);
  if (observer == nullptr) return;
  const bool application = in_application();
  set_application(false);
  tell(*observer);
  set_application(application);
}

template <class Object>
void report_use(Object* object) {
  tell_observer([&](SyncObserver& observer) { observer.will_use(object, sizeof *object); });
}
void report_beginning(const void* flag, SyncObserver::Initialiser kind) {
  tell_observer([&](SyncObserver& observer) { observer.initialiser_begins(flag, kind); });
}
void report_end(const void* flag) {
  // Other threads' initialisers are not the model's, and the observer may be gone by the time that they end.
  if (this_thread.static_initialisers == 0) return;
  tell_observer([&](SyncObserver& observer) { observer.initialiser_ends(flag); });
}

/// `kUnlock` is how a failure releases the lock.
template <auto kUnlock, class Take, class Lock, class... Arguments>
int acquire(Take take, Lock* lock, Arguments... arguments) {
  if (!in_application()) return take(lock, arguments...);
  enter_guard();
  report_use(lock);
  const int status = take(lock, arguments...);
  if (status == 0 || status == EOWNERDEAD) {
    holdings.add({address_of(lock), [](void* held) { kUnlock(static_cast<Lock*>(held)); }});
  } else {
    leave_guard();
  }
  return status;
}

template <class Unlock, class Lock>
int release(Unlock unlock, Lock* lock) {
  const int status = unlock(lock);
  if (status != 0) return status;
  if (in_application() || holdings.find(address_of(lock)) != nullptr) {
    holdings.forget(address_of(lock));
    leave_guard();
  }
  return status;
}

void enter_initialiser() {
  enter_guard();
  ++this_thread.static_initialisers;
}

void leave_initialiser() {
  --this_thread.static_initialisers;
  leave_guard();
}

/// The C library passes an initialiser no argument, so `run_reported` finds the model's here.
struct OnceCall {
  const void* flag;
  void (*initialiser)();
};
constinit thread_local OnceCall next_once_call{};

void run_reported() {
  const struct Scope {
    OnceCall call = next_once_call;
    ~Scope() { report_end(call.flag); }
  } scope;
  report_beginning(scope.call.flag, SyncObserver::Initialiser::call_once);
  scope.call.initialiser();
}

template <class Once, class Flag>
auto run_once(Once once, Flag* flag, void (*initialiser)()) {
  if (!in_application()) return once(flag, initialiser);
  struct Scope {
    Scope() { enter_initialiser(); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { leave_initialiser(); }
  } const scope;
  report_use(flag);
  next_once_call = {flag, initialiser};
  return once(flag, run_reported);
}

void end_static_initialiser(const void* guard) {
  if (!in_application()) return;
  holdings.forget(guard);
  leave_initialiser();
}

}  // namespace

void prepare_lock_hooks() {
  // The unwinder calls these from signal handlers, where they could not be looked up.
  next_definition<"pthread_once">();
  next_definition<"pthread_mutex_lock">();
  next_definition<"pthread_mutex_unlock">();
}

}  // namespace tw::preempt

using tw::preempt::acquire;
using tw::preempt::release;
using tw::preempt::run_once;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
extern "C" {

int pthread_mutex_lock(pthread_mutex_t* lock) noexcept {
  return acquire<pthread_mutex_unlock>(TW_NEXT(pthread_mutex_lock), lock);
}
int pthread_mutex_trylock(pthread_mutex_t* lock) noexcept {
  return acquire<pthread_mutex_unlock>(TW_NEXT(pthread_mutex_trylock), lock);
}
int pthread_mutex_timedlock(pthread_mutex_t* lock, const timespec* until) noexcept {
  return acquire<pthread_mutex_unlock>(TW_NEXT(pthread_mutex_timedlock), lock, until);
}
int pthread_mutex_clocklock(pthread_mutex_t* lock, clockid_t clock, const timespec* until) noexcept {
  return acquire<pthread_mutex_unlock>(TW_NEXT(pthread_mutex_clocklock), lock, clock, until);
}
int pthread_mutex_unlock(pthread_mutex_t* lock) noexcept { return release(TW_NEXT(pthread_mutex_unlock), lock); }

int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  return acquire<pthread_rwlock_unlock>(TW_NEXT(pthread_rwlock_rdlock), lock);
}
int pthread_rwlock_tryrdlock(pthread_rwlock_t* lock) noexcept {
  return acquire<pthread_rwlock_unlock>(TW_NEXT(pthread_rwlock_tryrdlock), lock);
}
int pthread_rwlock_timedrdlock(pthread_rwlock_t* lock, const timespec* until) noexcept {
  return acquire<pthread_rwlock_unlock>(TW_NEXT(pthread_rwlock_timedrdlock), lock, until);
}
int pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock, const timespec* until) noexcept {
  return acquire<pthread_rwlock_unlock>(TW_NEXT(pthread_rwlock_clockrdlock), lock, clock, until);
}
int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  return acquire<pthread_rwlock_unlock>(TW_NEXT(pthread_rwlock_wrlock), lock);
}
int pthread_rwlock_trywrlock(pthread_rwlock_t* lock) noexcept {
  return acquire<pthread_rwlock_unlock>(TW_NEXT(pthread_rwlock_trywrlock), lock);
}
int pthread_rwlock_timedwrlock(pthread_rwlock_t* lock, const timespec* until) noexcept {
  return acquire<pthread_rwlock_unlock>(TW_NEXT(pthread_rwlock_timedwrlock), lock, until);
}
int pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock, const timespec* until) noexcept {
  return acquire<pthread_rwlock_unlock>(TW_NEXT(pthread_rwlock_clockwrlock), lock, clock, until);
}
int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept { return release(TW_NEXT(pthread_rwlock_unlock), lock); }

int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
  return acquire<pthread_spin_unlock>(TW_NEXT(pthread_spin_lock), lock);
}
int pthread_spin_trylock(pthread_spinlock_t* lock) noexcept {
  return acquire<pthread_spin_unlock>(TW_NEXT(pthread_spin_trylock), lock);
}
int pthread_spin_unlock(pthread_spinlock_t* lock) noexcept { return release(TW_NEXT(pthread_spin_unlock), lock); }

int mtx_lock(mtx_t* lock) { return acquire<mtx_unlock>(TW_NEXT(mtx_lock), lock); }
int mtx_trylock(mtx_t* lock) { return acquire<mtx_unlock>(TW_NEXT(mtx_trylock), lock); }
int mtx_timedlock(mtx_t* lock, const timespec* until) {
  return acquire<mtx_unlock>(TW_NEXT(mtx_timedlock), lock, until);
}
int mtx_unlock(mtx_t* lock) { return release(TW_NEXT(mtx_unlock), lock); }

void flockfile(FILE* file) noexcept {
  acquire<funlockfile>([](FILE* locked) { return TW_NEXT(flockfile)(locked), 0; }, file);
}
int ftrylockfile(FILE* file) noexcept { return acquire<funlockfile>(TW_NEXT(ftrylockfile), file); }
void funlockfile(FILE* file) noexcept {
  release([](FILE* locked) { return TW_NEXT(funlockfile)(locked), 0; }, file);
}

int pthread_once(pthread_once_t* flag, void (*initialiser)()) {
  return run_once(TW_NEXT(pthread_once), flag, initialiser);
}
void call_once(once_flag* flag, void (*initialiser)()) { run_once(TW_NEXT(call_once), flag, initialiser); }

}  // extern "C"

namespace __cxxabiv1 {

extern "C" int __cxa_guard_acquire(__guard* guard) {
  namespace preempt = tw::preempt;
  if (!preempt::in_application()) return TW_NEXT(__cxa_guard_acquire)(guard);
  preempt::enter_guard();
  preempt::report_use(guard);
  if (TW_NEXT(__cxa_guard_acquire)(guard) == 0) {
    preempt::leave_guard();
    return 0;
  }
  ++preempt::this_thread.static_initialisers;
  preempt::holdings.add({guard, [](void* held) { __cxa_guard_abort(static_cast<__guard*>(held)); }});
  preempt::report_beginning(guard, preempt::SyncObserver::Initialiser::local_static);
  return 1;
}

extern "C" void __cxa_guard_release(__guard* guard) noexcept {
  tw::preempt::report_end(guard);
  TW_NEXT(__cxa_guard_release)(guard);
  tw::preempt::end_static_initialiser(guard);
}

extern "C" void __cxa_guard_abort(__guard* guard) noexcept {
  tw::preempt::report_end(guard);
  TW_NEXT(__cxa_guard_abort)(guard);
  tw::preempt::end_static_initialiser(guard);
}

}  // namespace __cxxabiv1
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
