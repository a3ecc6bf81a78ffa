// All that a model declared through its Simulation.
#pragma once

#include <array>
#include <deque>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>
#include <tw/detail/option.hpp>
#include <tw/simulation.hpp>
#include <unordered_set>
#include <vector>

#include "engine/output/table_file.hpp"
#include "engine/output/track_plan.hpp"

namespace tw::engine {
class MappedInputs;
}  // namespace tw::engine

namespace tw::detail {

/// Fit for a file name, a key in a config file and a word in a shell.
bool is_usable_name(std::string_view name);

struct Declarations {
  struct Statistic {
    std::string name;
    std::string help;
    StatisticKind kind;
    /// Among those of its kind.
    std::uint32_t index;
    /// Of the series that is reported, or 0.
    Time period = 0;
    engine::Tracks tracks = {};
    /// For a ratio: the places in `statistics` of its numerator and denominator.
    std::array<std::size_t, 2> operands = {};

    [[nodiscard]] std::string_view kind_name() const { return name_of(kind); }
  };

  static std::string_view name_of(StatisticKind kind) {
    return std::array{"counter", "tally", "level", "ratio"}.at(static_cast<std::size_t>(kind));
  }

  std::string name;
  std::string description;
  /// The file name by which the program was started.
  std::string command;
  /// Deques, because handles point into them.
  std::deque<OptionSpec> model_options;
  /// Filled in for the length of `run`.
  std::deque<OptionSpec> engine_options;
  double default_end_time = std::numeric_limits<double>::infinity();
  std::vector<Statistic> statistics;
  std::unordered_set<std::string> statistic_names;
  /// For each kind, the places in `statistics` of those of that kind.
  std::array<std::vector<std::size_t>, 4> statistic_places;
  std::uint32_t tracks = 0;
  std::vector<engine::TableLayout> tables;
  std::unordered_set<std::string> table_names;
  std::vector<std::filesystem::path> inputs;
  /// Null outside the build function.
  engine::MappedInputs* mapped_inputs = nullptr;
  std::vector<std::string> warnings;

  [[nodiscard]] std::uint32_t count(StatisticKind kind) const {
    return static_cast<std::uint32_t>(statistic_places.at(static_cast<std::size_t>(kind)).size());
  }
  [[nodiscard]] engine::TrackPlan track_plan() const;
  /// Differs between two models unless their statistics and tables mean the same. Snapshots hold it, so what it says
  /// of a model never changes.
  [[nodiscard]] std::string describe_results() const;
  /// Notes a mistake unless the name is usable and not yet among those `taken`, which it joins.
  void check_name(std::string_view kind, const std::string& new_name, std::unordered_set<std::string>& taken);

  /// The option that a user reaches by this flag, or null.
  OptionSpec* find(std::string_view flag);
  /// The flag by which a user reaches `option`: `--tw-NAME` where the model has taken the engine's name.
  std::string flag_of(const OptionSpec& option);

  /// Keeps the first mistake for `check`, so that it is reported once and not by every rank.
  void note_mistake(std::string mistake);
  /// Throws std::logic_error if the model declared something wrongly.
  void check() const;

 private:
  std::string first_mistake_;
};

}  // namespace tw::detail
