// The calls of tw::Simulation that declare statistics.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tw/simulation.hpp>

#include "engine/app/declarations.hpp"

namespace tw {
namespace {

using detail::Declarations;
using detail::StatisticKind;

/// Returns its index among those of its kind.
std::uint32_t declare(Declarations& model, StatisticKind kind, std::string name, std::string help) {
  model.check_name(Declarations::name_of(kind), name, model.statistic_names);
  const std::uint32_t index = model.count(kind);
  model.statistic_places.at(static_cast<std::size_t>(kind)).push_back(model.statistics.size());
  model.statistics.push_back({std::move(name), std::move(help), kind, index});
  if (kind == StatisticKind::level) model.statistics.back().tracks.whole_run = model.tracks++;
  return index;
}

/// Its place in `model.statistics`. Notes a mistake if it has none; `user` is what was to be made of it.
std::optional<std::size_t> place_of(Declarations& model, detail::StatisticId id, std::string_view user) {
  if (id.index < model.count(id.kind)) return model.statistic_places.at(static_cast<std::size_t>(id.kind))[id.index];
  model.note_mistake(
      fmt::format("{} was given a {} {}", user, Declarations::name_of(id.kind),
                  id.index == detail::kNoSuchKey ? "whose key is out of range" : "that has not been declared"));
  return std::nullopt;
}

void track_in_periods(Declarations& model, engine::Tracks& tracks, Time period) {
  if (std::ranges::count(tracks.series, period, &engine::SeriesTrack::period) == 0) {
    tracks.series.push_back({model.tracks++, period});
  }
}

}  // namespace

Counter Simulation::counter(std::string name, std::string help) {
  Counter handle;
  handle.index_ = declare(*declarations_, StatisticKind::counter, std::move(name), std::move(help));
  return handle;
}

Tally Simulation::tally(std::string name, std::string help) {
  Tally handle;
  handle.index_ = declare(*declarations_, StatisticKind::tally, std::move(name), std::move(help));
  return handle;
}

Level Simulation::level(std::string name, std::string help) {
  Level handle;
  handle.index_ = declare(*declarations_, StatisticKind::level, std::move(name), std::move(help));
  return handle;
}

template <class Handle>
Keyed<Handle> Simulation::add_keyed(const std::string& name, const std::string& help,
                                    const std::vector<std::string>& keys) {
  const StatisticKind kind = id_of(Handle{}).kind;
  if (keys.empty() || std::ranges::any_of(keys, &std::string::empty)) {
    declarations_->note_mistake(fmt::format("the {} '{}' has {}", Declarations::name_of(kind), name,
                                            keys.empty() ? "no keys" : "an empty key"));
  }
  Keyed<Handle> handles;
  handles.first_ = declarations_->count(kind);
  handles.size_ = static_cast<std::uint32_t>(keys.size());
  for (const std::string& key : keys) declare(*declarations_, kind, fmt::format("{}.{}", name, key), help);
  return handles;
}

Keyed<Counter> Simulation::counter(const std::string& name, const std::string& help,
                                   const std::vector<std::string>& keys) {
  return add_keyed<Counter>(name, help, keys);
}

Keyed<Tally> Simulation::tally(const std::string& name, const std::string& help, const std::vector<std::string>& keys) {
  return add_keyed<Tally>(name, help, keys);
}

Keyed<Level> Simulation::level(const std::string& name, const std::string& help, const std::vector<std::string>& keys) {
  return add_keyed<Level>(name, help, keys);
}

Ratio Simulation::add_ratio(std::string name, std::string help, detail::StatisticId numerator,
                            detail::StatisticId denominator) {
  Declarations& model = *declarations_;
  const std::string user = fmt::format("the ratio '{}'", name);
  const auto above = place_of(model, numerator, user);
  const auto below = place_of(model, denominator, user);
  Ratio handle;
  if (!above || !below) return handle;
  handle.index_ = declare(model, StatisticKind::ratio, std::move(name), std::move(help));
  model.statistics.back().operands = {*above, *below};
  return handle;
}

void Simulation::histogram(Tally tally, const std::vector<double>& edges) {
  Declarations& model = *declarations_;
  const auto place = place_of(model, id_of(tally), "a histogram");
  if (!place) return;
  Declarations::Statistic& statistic = model.statistics[*place];
  const auto refuse = [&](std::string_view why) {
    model.note_mistake(fmt::format("the histogram of '{}' {}", statistic.name, why));
  };
  if (!statistic.tracks.edges.empty()) return refuse("is declared twice");
  if (edges.empty() || edges.size() > engine::Tracks::kMostEdges) {
    return refuse(fmt::format("needs 1 to {} edges, not {}", engine::Tracks::kMostEdges, edges.size()));
  }
  if (!std::ranges::all_of(edges, [](double edge) { return std::isfinite(edge); }) ||
      std::ranges::adjacent_find(edges, std::greater_equal{}) != edges.end()) {
    return refuse("needs finite edges, each above the one before");
  }
  statistic.tracks.edges = edges;
  statistic.tracks.whole_run = model.tracks++;
}

void Simulation::histogram(Keyed<Tally> tallies, const std::vector<double>& edges) {
  // Outside the loop, so that a handle that was never declared is noticed.
  histogram(tallies[0], edges);
  for (std::size_t key = 1; key < tallies.size(); ++key) histogram(tallies[key], edges);
}

void Simulation::add_series(detail::StatisticId id, Time period) {
  Declarations& model = *declarations_;
  const auto place = place_of(model, id, "a series");
  if (!place) return;
  Declarations::Statistic& statistic = model.statistics[*place];
  if (statistic.period != 0) {
    return model.note_mistake(fmt::format("the series of '{}' is declared twice", statistic.name));
  }
  if (!(period > 0 && std::isfinite(period))) {
    return model.note_mistake(
        fmt::format("the series of '{}' needs a finite period above 0, not {}", statistic.name, period));
  }
  statistic.period = period;
  if (id.kind != StatisticKind::ratio) return track_in_periods(model, statistic.tracks, period);
  for (const std::size_t operand : statistic.operands)
    track_in_periods(model, model.statistics[operand].tracks, period);
}

}  // namespace tw
