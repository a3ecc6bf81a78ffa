// Tells other runs that a folder is in use.
#pragma once

#include <filesystem>

namespace tw::engine {

/// An advisory lock on the folder itself. It needs no file and no leave to write, and the kernel drops it however the
/// process ends. A folder that cannot be opened, or is on a file system without locks, is left unlocked.
class FolderLock {
 public:
  enum class Use {
    /// Excludes every other lock, and waits for none.
    write,
    /// Excludes writers, and waits for one that is there.
    read,
  };

  FolderLock(const std::filesystem::path& folder, Use use);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  /// Whether another lock kept this one out.
  [[nodiscard]] bool refused() const { return refused_; }

 private:
  int descriptor_;
  bool refused_;
};

}  // namespace tw::engine
