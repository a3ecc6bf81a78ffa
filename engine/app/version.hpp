#pragma once

#include <string_view>

namespace tw::engine {

/// TimeWarp's release, such as "0.1.0".
std::string_view version();

}  // namespace tw::engine
