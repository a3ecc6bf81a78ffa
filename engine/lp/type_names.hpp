// The program's event types, and the names of types as a modeller wrote them.
#pragma once

#include <cstddef>
#include <string>
#include <typeinfo>
#include <vector>

namespace tw::engine {

struct EventType {
  const std::type_info* type;
  std::size_t size;
  /// Sent through its `serialize`, and not as its bytes.
  bool serialized;
  /// May be null.
  void (*clear_padding)(void* event);
};

/// Indexed by `detail::event_type<E>`. Constant once `main` has begun.
const std::vector<EventType>& event_types();

std::string readable_name(const std::type_info& type);

}  // namespace tw::engine
