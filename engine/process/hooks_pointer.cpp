#include <tw/detail/process_hooks.hpp>

// Apart from the scheduler, so that reading it does not link the scheduler in.
constinit const tw::detail::ProcessHooks* tw::detail::process_hooks = nullptr;
