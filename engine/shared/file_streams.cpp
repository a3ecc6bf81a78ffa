// The executable defines these functions in front of the C library's, which also catches the calls of std::filebuf.
#include "engine/shared/file_streams.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <map>
#include <mutex>

#include "preempt/hooks.hpp"
#include "preempt/thread_state.hpp"

namespace tw::engine {
namespace {

using OpenFiles = std::map<std::FILE*, std::string>;

constinit std::mutex streams_mutex;
/// A pointer, since streams are still closed after the destructors of statics. Null until an LP opens a file. Relaxed:
/// the map itself is used only under the mutex.
constinit std::atomic<OpenFiles*> open_files{nullptr};

std::FILE* note_opened(std::FILE* stream, const char* name) {
  if (stream == nullptr || !preempt::in_application() || preempt::this_thread.static_initialisers != 0) return stream;
  const preempt::PlatformScope platform;
  const std::scoped_lock held{streams_mutex};
  if (open_files.load(std::memory_order_relaxed) == nullptr) open_files.store(new OpenFiles, std::memory_order_relaxed);
  (*open_files.load(std::memory_order_relaxed))[stream] = name;
  return stream;
}

void note_closed(std::FILE* stream) {
  if (open_files.load(std::memory_order_relaxed) == nullptr) return;
  const preempt::PlatformScope platform;
  const std::scoped_lock held{streams_mutex};
  if (OpenFiles* files = open_files.load(std::memory_order_relaxed)) files->erase(stream);
}

}  // namespace

std::string file_kept_by_an_lp() {
  const std::scoped_lock held{streams_mutex};
  std::string least;
  if (const OpenFiles* files = open_files.load(std::memory_order_relaxed)) {
    for (const auto& [stream, name] : *files) {
      if (least.empty() || name < least) least = name;
    }
  }
  return least;
}

void forget_files_kept_by_lps() {
  const std::scoped_lock held{streams_mutex};
  delete open_files.exchange(nullptr, std::memory_order_relaxed);
}

std::optional<std::uint64_t> count_file_calls() {
  // A stream would make an unknown number of calls of its own.
  const int file = open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::array<char, 256> text{};
  const bool is_read = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  std::uint64_t reads = 0;
  std::uint64_t writes = 0;
  if (!is_read ||
      std::sscanf(text.data(), "rchar: %*u wchar: %*u syscr: %" SCNu64 " syscw: %" SCNu64, &reads, &writes) != 2) {
    return std::nullopt;
  }
  return reads + writes;
}

}  // namespace tw::engine

using tw::engine::note_opened;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

std::FILE* fopen(const char* path, const char* mode) { return note_opened(TW_NEXT(fopen)(path, mode), path); }
std::FILE* fopen64(const char* path, const char* mode) { return note_opened(TW_NEXT(fopen64)(path, mode), path); }
std::FILE* fdopen(int descriptor, const char* mode) noexcept {
  return note_opened(TW_NEXT(fdopen)(descriptor, mode), "from fdopen");
}
std::FILE* tmpfile() { return note_opened(TW_NEXT(tmpfile)(), "from tmpfile"); }

int fclose(std::FILE* stream) {
  tw::engine::note_closed(stream);
  return TW_NEXT(fclose)(stream);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
