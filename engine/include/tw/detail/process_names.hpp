// The types that Context's calls for processes name. <tw/process.hpp> defines them, so the engine compiles without it.
#pragma once

namespace tw {

template <class T>
class ProcessOf;
using Process = ProcessOf<void>;
class ProcessId;

namespace detail {
class Scheduler;
class Sleep;
class Join;
template <class E>
class Receive;
template <class Condition>
class Until;
}  // namespace detail

}  // namespace tw
