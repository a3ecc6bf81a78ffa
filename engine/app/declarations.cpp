#include "engine/app/declarations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

bool is_usable_name(std::string_view name) {
  constexpr std::size_t kMaxLength = 200;
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  return !name.empty() && name.size() <= kMaxLength && name.front() != '-' && name.front() != '.' &&
         name.find_first_not_of(kLetters) == std::string_view::npos;
}

void Declarations::check_name(std::string_view kind, const std::string& new_name,
                              std::unordered_set<std::string>& taken) {
  if (!is_usable_name(new_name)) {
    note_mistake(
        fmt::format("the {} name '{}' must be 1 to 200 letters, digits, '_', '-' or '.', and not begin with '-' or '.'",
                    kind, new_name));
  }
  if (!taken.insert(new_name).second) note_mistake(fmt::format("the {} name '{}' is already in use", kind, new_name));
}

engine::TrackPlan Declarations::track_plan() const {
  engine::TrackPlan plan;
  for (const Statistic& each : statistics) {
    if (each.kind == StatisticKind::counter) plan.counters.push_back(each.tracks);
    if (each.kind == StatisticKind::tally) plan.tallies.push_back(each.tracks);
    if (each.kind == StatisticKind::level) plan.levels.push_back(each.tracks);
  }
  return plan;
}

std::string Declarations::describe_results() const {
  std::string text;
  for (const Statistic& each : statistics) {
    const engine::Tracks& its = each.tracks;
    text += fmt::format("{} {}", each.kind_name(), each.name);
    if (each.kind == StatisticKind::ratio) {
      text += fmt::format(" of {} to {}", statistics[each.operands[0]].name, statistics[each.operands[1]].name);
    }
    if (!its.edges.empty()) text += fmt::format(" with edges {:.17g}", fmt::join(its.edges, " "));
    if (each.kind == StatisticKind::level || !its.edges.empty()) text += fmt::format(" (track {})", its.whole_run);
    for (const engine::SeriesTrack& series : its.series) {
      text += fmt::format(" every {:.17g} (track {})", series.period, series.track);
    }
    text += ';';
  }
  for (const engine::TableLayout& table : tables) text += fmt::format("table {};", table.name);
  return text;
}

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
