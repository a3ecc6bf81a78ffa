// Preloaded, it makes every file system one without locks.
#include <unistd.h>

#include <cerrno>
#include <string_view>

extern "C" int flock(int /*descriptor*/, int /*operation*/) {
  constexpr std::string_view kProof = "flock was refused\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kProof.data(), kProof.size());
  errno = ENOLCK;
  return -1;
}
