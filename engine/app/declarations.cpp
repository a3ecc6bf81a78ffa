#include "engine/app/declarations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace tw::detail {
namespace {

constexpr std::string_view kEnginePrefix = "--tw-";

OptionSpec* find_in(std::deque<OptionSpec>& options, std::string_view flag) {
  const auto found = std::ranges::find(options, flag, &OptionSpec::flag);
  return found == options.end() ? nullptr : &*found;
}

}  // namespace

OptionSpec* Declarations::find(std::string_view flag) {
  if (flag.starts_with(kEnginePrefix)) {
    return find_in(engine_options, fmt::format("--{}", flag.substr(kEnginePrefix.size())));
  }
  OptionSpec* own = find_in(model_options, flag);
  return own != nullptr ? own : find_in(engine_options, flag);
}

std::string Declarations::flag_of(const OptionSpec& option) {
  return find(option.flag) == &option ? option.flag : fmt::format("{}{}", kEnginePrefix, option.flag.substr(2));
}

void Declarations::note_mistake(std::string mistake) {
  if (first_mistake_.empty()) first_mistake_ = std::move(mistake);
}

void Declarations::check() const {
  if (!first_mistake_.empty()) throw std::logic_error("the model is declared wrongly: " + first_mistake_);
}

}  // namespace tw::detail
