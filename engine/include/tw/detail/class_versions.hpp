// Keeps cereal from changing its table of class versions while handlers run.
//
// cereal adds a class that has no CEREAL_CLASS_VERSION to that global table when it first saves one. In a handler that
// would race with other workers, and put the entry in the LP's memory. So each such class is noted before `main`, and
// the engine adds them all before the run.
#pragma once

#include <cereal/cereal.hpp>
#include <cstdint>
#include <typeinfo>

namespace tw::detail {

/// Returns 0, the version of such a class.
std::uint32_t note_default_version(const std::type_info& type);

}  // namespace tw::detail

/// CEREAL_CLASS_VERSION is a full specialisation, and so wins over this one.
template <class T>
struct cereal::detail::Version<T, cereal::detail::version_binding_tag> {
  static inline const std::uint32_t version = tw::detail::note_default_version(typeid(T));
};
