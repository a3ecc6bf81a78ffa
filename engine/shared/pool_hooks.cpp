// A pool resource keeps its lists in memory that it allocates, which lies in the LP that first used it. So a handler's
// use of a shared pool may change no shared data. The executable defines these functions in front of the C++
// library's, to see the use itself.
#include <memory_resource>

#include "engine/shared/shared_data.hpp"
#include "engine/state/allocation.hpp"
#include "preempt/hooks.hpp"
#include "preempt/thread_state.hpp"

namespace {

template <tw::preempt::SymbolName kName, class Result, class... Arguments>
Result note_and_call(void* pool, Arguments... arguments) {
  using tw::engine::allocation_client;
  const bool in_handler = tw::preempt::in_application() && tw::preempt::this_thread.static_initialisers == 0 &&
                          allocation_client != nullptr && allocation_client->may_run_again;
  if (auto* shared = in_handler ? tw::engine::SharedData::current() : nullptr) shared->note_pool_use(pool);
  return reinterpret_cast<Result (*)(void*, Arguments...)>(tw::preempt::next_definition<kName>())(pool, arguments...);
}

}  // namespace

void* std::pmr::synchronized_pool_resource::do_allocate(size_t bytes, size_t alignment) {
  return note_and_call<"_ZNSt3pmr26synchronized_pool_resource11do_allocateEmm", void*>(this, bytes, alignment);
}
void std::pmr::synchronized_pool_resource::do_deallocate(void* block, size_t bytes, size_t alignment) {
  note_and_call<"_ZNSt3pmr26synchronized_pool_resource13do_deallocateEPvmm", void>(this, block, bytes, alignment);
}
void* std::pmr::unsynchronized_pool_resource::do_allocate(size_t bytes, size_t alignment) {
  return note_and_call<"_ZNSt3pmr28unsynchronized_pool_resource11do_allocateEmm", void*>(this, bytes, alignment);
}
void std::pmr::unsynchronized_pool_resource::do_deallocate(void* block, size_t bytes, size_t alignment) {
  note_and_call<"_ZNSt3pmr28unsynchronized_pool_resource13do_deallocateEPvmm", void>(this, block, bytes, alignment);
}
