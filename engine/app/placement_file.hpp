// The file that carries a placement from one run to another.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/lp/placement.hpp"

namespace tw::engine {

/// The run that a file is written by or given to.
struct PlacedRun {
  std::string_view model;
  const detail::Population& population;
  int ranks;
  /// In reading, 0 accepts the file's number.
  int threads;
};

struct GivenPlacement {
  int threads = 0;
  Placement placement;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(threads, placement);
  }
};

std::string placement_text(const PlacedRun& run, const IdsByWorker& ids);
/// Throws InputError that names the file, and says why it is damaged or does not fit `run`.
GivenPlacement read_placement(const std::filesystem::path& file, const PlacedRun& run);

}  // namespace tw::engine
