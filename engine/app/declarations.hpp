// All that a model declared through its Simulation.
#pragma once

#include <deque>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>
#include <tw/detail/option.hpp>
#include <unordered_set>
#include <vector>

#include "engine/output/table_file.hpp"

namespace tw::detail {

struct Declarations {
  struct Statistic {
    std::string name;
    std::string help;
    bool is_tally;
    /// Among those of its kind.
    std::uint32_t index;
  };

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
  std::uint32_t counters = 0;
  std::uint32_t tallies = 0;
  std::vector<engine::TableLayout> tables;
  std::unordered_set<std::string> table_names;
  std::vector<std::filesystem::path> inputs;
  std::vector<std::string> warnings;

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
