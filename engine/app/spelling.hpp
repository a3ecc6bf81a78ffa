#pragma once

#include <string>
#include <string_view>

#include "engine/app/declarations.hpp"

namespace tw::engine {

/// What to tell a user who typed an unknown `flag`: the option that was probably meant, or where to find them all.
std::string advice_on(std::string_view flag, const detail::Declarations& model);

}  // namespace tw::engine
