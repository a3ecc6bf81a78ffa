// Puts the text of all workers and ranks into event order.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "engine/output/output_records.hpp"

namespace tw::engine {

class OutputMerger {
 public:
  using Write = std::function<void(const OutputRecord& record, std::string_view text)>;

  /// Whole records, in any order. Throws std::runtime_error if they are not.
  void add(std::vector<std::byte> records);
  /// Writes every record below `watermark`; none may be added below it afterwards.
  void release(const Key& watermark, const Write& write);
  [[nodiscard]] bool empty() const { return runs_.empty(); }
  /// Of the records not yet written.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  struct Run {
    OutputRecord first;
    std::vector<std::byte> bytes;
    /// Of the records not yet written, the last first.
    std::vector<std::size_t> offsets;

    [[nodiscard]] OutputRecord at(std::size_t offset) const {
      return OutputRecord::at(std::span{bytes}.subspan(offset));
    }
  };

  /// A heap, by each run's first record.
  std::vector<Run> runs_;
  std::size_t bytes_ = 0;
};

}  // namespace tw::engine
