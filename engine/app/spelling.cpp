#include "engine/app/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace tw::engine {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string advice_on(std::string_view flag, const detail::Declarations& model) {
  std::string advice = "--help lists the options";
  std::size_t least = 3;
  for (const auto* options : {&model.model_options, &model.engine_options}) {
    for (const detail::OptionSpec& option : *options) {
      const std::size_t distance = edit_distance(flag, option.flag);
      if (distance >= least || distance + 2 >= flag.size()) continue;
      least = distance;
      advice = "did you mean " + option.flag + "?";
    }
  }
  return advice;
}

}  // namespace tw::engine
