// The engine's half of <tw/detail/class_versions.hpp>.
#pragma once

namespace tw::engine {

/// Adds each noted class to cereal's table, unless CEREAL_CLASS_VERSION in another source file has put it there.
void register_default_versions();

}  // namespace tw::engine
