// The input files that a run has mapped into memory.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace tw::engine {

/// The mappings are read-only and shared, so their pages are the system's cache of the file. The system counts each
/// page that a process has touched as that process's, and a scheduler may end a job for it. So where the files are
/// large, a thread unmaps their pages whenever too many have been touched. They stay in the cache, and come back on
/// use.
class MappedInputs {
 public:
  MappedInputs() = default;
  MappedInputs(const MappedInputs&) = delete;
  MappedInputs& operator=(const MappedInputs&) = delete;
  ~MappedInputs();

  /// The bytes last as long as this object. Throws InputError.
  std::string_view map(const std::filesystem::path& path);
  /// Keeps the touched pages to about a quarter of a rank's memory limit. With 0, there is no bound.
  void fit_within(std::uint64_t memory_limit_bytes);
  void drop_pages();
  /// The name of a file that has been written to since it was mapped, or nothing.
  [[nodiscard]] std::string changed_file() const;

 private:
  struct File {
    std::filesystem::path path;
    struct stat status;
    std::string_view bytes;
  };

  // These two need the mutex.
  void start_trimming_if_needed();
  void drop_pages_locked() const;
  void trim(const std::stop_token& stop);

  mutable std::mutex mutex_;
  std::vector<File> files_;
  std::uint64_t total_bytes_ = 0;
  std::uint64_t most_resident_bytes_ = 0;
  std::jthread trimmer_;
};

}  // namespace tw::engine
