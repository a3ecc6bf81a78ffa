// A recorded workload: a CSV file with one access in each row, in order of time. It is read where it lies in memory, so
// it may be of any size.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tw/tw.hpp>

#include "messages.hpp"

namespace datastore {

/// Every call throws tw::InputError, with the file's name and the line, for what it cannot read.
class Trace {
 public:
  static constexpr std::size_t kMostAccesses = 1000;

  /// All that a reader of the trace must remember.
  struct Place {
    std::uint64_t offset = 0;
    std::uint64_t line = 1;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(offset, line);
    }
  };

  struct Arrival {
    /// Since the first row.
    tw::Time time;
    tw::LpId home;
    Transaction transaction;
  };

  Trace() = default;
  /// Finds the header. `text` must outlast this object.
  Trace(std::string name, std::string_view text, tw::LpId nodes, Key partition_size);

  [[nodiscard]] Place start() const { return start_; }
  /// The transaction at `place`, which moves past it. Nothing at the end of the file.
  std::optional<Arrival> read(Place& place) const;

 private:
  enum Column : std::uint8_t { kTime, kNode, kKey, kOperation, kColumns };
  struct Row {
    std::uint64_t line;
    double time;
    tw::LpId home;
    Access access;
  };

  bool take_header(Place& place, char delimiter);
  std::optional<Row> read_row(Place& place) const;
  [[nodiscard]] Row parse(const std::array<std::string_view, kColumns>& cells, std::uint64_t line) const;
  [[noreturn]] void refuse(std::uint64_t line, std::string_view cause) const;

  std::string name_;
  std::string_view text_;
  tw::LpId nodes_ = 0;
  Key partition_size_ = 0;
  char delimiter_ = ',';
  /// Where each Column stands among the header's `width_` cells.
  std::array<std::size_t, kColumns> positions_{};
  std::size_t width_ = 0;
  Place start_;
  double first_time_ = 0;
};

}  // namespace datastore
