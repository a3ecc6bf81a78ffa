// Whether the calling thread has the process to itself.
#pragma once

#include <sys/stat.h>

namespace tw::engine {

/// True if that cannot be told.
inline bool has_other_threads() {
  // The folder has a link from its parent, one from itself, and one from each thread's folder.
  struct stat threads {};
  return ::stat("/proc/self/task", &threads) != 0 || threads.st_nlink != 3;
}

}  // namespace tw::engine
