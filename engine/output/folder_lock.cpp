#include "engine/output/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

namespace tw::engine {

FolderLock::FolderLock(const std::filesystem::path& folder, Use use)
    : descriptor_(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
      refused_(::flock(descriptor_, use == Use::write ? LOCK_EX | LOCK_NB : LOCK_SH) != 0 && errno == EWOULDBLOCK) {}

FolderLock::~FolderLock() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

}  // namespace tw::engine
