// --check: every event is run, rolled back and run again.
#pragma once

#include <tw/detail/lp_type.hpp>

namespace tw::engine {

/// Stands in for every handler of a sequential run. Fails the event if it changes shared data or if its runs differ;
/// otherwise the last one counts.
void check_event(void* object, Context& ctx, const detail::Event& event);

}  // namespace tw::engine
