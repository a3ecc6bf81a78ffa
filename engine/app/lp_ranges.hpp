// Lists of LP ids on the command line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/job/selection.hpp"

namespace tw::engine {

/// Each word is an id or `FIRST-LAST`, or several with commas between. Throws InputError, naming `flag`.
std::vector<Selection::Range> parse_lp_ranges(const std::vector<std::string>& words, std::string_view flag);

}  // namespace tw::engine
