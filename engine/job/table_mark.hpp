#pragma once

#include <cstdint>
#include <string>

namespace tw::engine {

/// How far a table had come when a snapshot was saved.
struct TableMark {
  std::string path;
  std::uint64_t bytes;
  /// Of the last 64 KiB of those, to tell this table from another run's.
  std::uint64_t tail_checksum;
};

}  // namespace tw::engine
