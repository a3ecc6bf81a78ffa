// Files that replace an earlier one only when told to.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tw::engine {

/// Writes all of `text`, waiting if it must. Returns 0 or the `errno`.
int write_fully(int descriptor, std::string_view text);

/// Returns once the folder's list of names is on disk. Throws std::runtime_error.
void sync_folder(const std::filesystem::path& folder);

/// Written under a hidden name beside `path` until `publish`, and removed if never published. A device, a pipe or the
/// process's own standard output is written directly. Failures throw std::runtime_error with the path and the cause.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  /// Writes directly, from `offset` on, into a file whose other parts others may be writing.
  OutputFile(std::filesystem::path path, std::uint64_t offset);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Throws as the constructor would, but opens no pipe and leaves nothing behind.
  static void check(const std::filesystem::path& path);

  /// Buffered. After one failure, every later `write`, `flush` and `sync` fails too, and the file ends where an
  /// earlier `write` did.
  void write(std::string_view text);
  void flush();
  /// Returns once all that was written is on disk.
  void sync();
  /// Replaces the earlier file, in one step, with what has been flushed. Writing may go on.
  void publish();

  /// Drops what was written, and goes on from the first `length` bytes of the earlier file instead.
  void reopen_at(std::uint64_t length);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// With what is still buffered.
  [[nodiscard]] std::uint64_t length() const { return length_; }

 private:
  void throw_if_failed() const;

  std::filesystem::path path_;
  /// `path_` with its links followed, and the hidden name, which is empty once there is nothing to rename.
  std::filesystem::path target_;
  std::filesystem::path hidden_;
  int descriptor_ = -1;
  int error_ = 0;
  std::string buffer_;
  std::uint64_t length_ = 0;
};

}  // namespace tw::engine
