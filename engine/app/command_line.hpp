// The words of the command line, and the help that describes them.
#pragma once

#include <string>
#include <vector>

#include "engine/app/declarations.hpp"

namespace tw::engine {

struct GivenOption {
  detail::OptionSpec* option;
  std::vector<std::string> words;
};

/// Sets nothing. A repeated option appears each time, in order, but a list gathers all its words. Throws InputError.
std::vector<GivenOption> split_command_line(detail::Declarations& model, const std::vector<std::string>& arguments);

std::string help_text(detail::Declarations& model);

}  // namespace tw::engine
