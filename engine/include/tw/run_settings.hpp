// What a caller sets for one run, in place of a command line.
#pragma once

#include <any>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tw/types.hpp>

namespace tw {

/// What is left out has the default that it has on the command line. Each member has an initialiser, since GCC
/// would otherwise warn of those that a caller leaves out.
struct RunSettings {
  std::optional<Time> end_time = {};
  std::optional<Time> warmup = {};
  std::optional<std::uint64_t> seed = {};
  /// Workers in each rank.
  std::optional<int> threads = {};
  /// Any other option, the model's or the engine's, by its flag: `{{"--sync", "sequential"}}`. The model's variable
  /// has its earlier value again after the run.
  std::map<std::string, std::string> options = {};
  /// An `MPI_Comm`, all of whose ranks call `run` together. Without one, those are all that the launcher started.
  std::any communicator = {};
  /// Looks for changes to shared data, as a run from the command line does. No other thread may then use the
  /// program's variables or its heap during the run.
  bool watch_shared_data = false;
};

}  // namespace tw
