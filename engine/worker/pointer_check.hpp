// Finds a pointer in the value of a plain event whose type may hold one.
#pragma once

#include <cstddef>

#include "engine/lp/type_names.hpp"

namespace tw::engine {

/// Whether any word of the event, outside its padding, is an address that is mapped in this process. Each word that
/// could be one costs a system call.
bool holds_address(const EventType& type, const void* event, std::size_t alignment);

}  // namespace tw::engine
