// Holds what the model wrote until it is known that the call which wrote it, and every call before, has succeeded.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/output/output_records.hpp"

namespace tw::engine {

/// Output records in the order of their keys: first all are appended, then all are read. They stay in memory while they
/// are few, and else go to a nameless file in the temporary folder. A failure is remembered, not thrown, since the
/// caller may be inside the C library.
class Spool {
 public:
  /// The stream of a record that holds counts and observations, as an array of Effect.
  static constexpr std::uint32_t kEffectsStream = UINT32_MAX - 1;

  explicit Spool(std::size_t most_in_memory_bytes) : most_in_memory_bytes_(most_in_memory_bytes) {}

  /// `records` are whole.
  void append(std::span<const std::byte> records);
  void append(const Key& key, std::span<const Effect> effects);

  /// The next record, without taking it. Empty at the end, and after a failure.
  const std::optional<OutputRecord>& peek();
  /// Appends the bytes that follow the record that `peek` gave, and moves on.
  void take(std::vector<std::byte>& bytes);

  /// Drops everything, and is ready to append again.
  void clear() { *this = Spool{most_in_memory_bytes_}; }
  /// Empty unless the file has failed.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  struct CloseFile {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  void move_to_file();
  void write_to_file(std::span<const std::byte> bytes);
  void read(std::span<std::byte> bytes);
  void note_failure();

  std::size_t most_in_memory_bytes_;
  std::vector<std::byte> memory_;
  std::unique_ptr<std::FILE, CloseFile> file_;
  std::uint64_t appended_bytes_ = 0;
  std::uint64_t read_bytes_ = 0;
  std::optional<OutputRecord> next_;
  std::string failure_;
};

}  // namespace tw::engine
