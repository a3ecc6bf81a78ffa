#include "engine/app/mapped_inputs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <system_error>
#include <tw/types.hpp>

#include "comm/signal_shield.hpp"
#include "engine/host/sizes.hpp"
#include "engine/state/model_heap.hpp"
#include "engine/state/trackers/descriptor.hpp"

namespace tw::engine {
namespace {

constexpr std::uint64_t kPartsOfMemoryLimit = 4;
constexpr std::chrono::milliseconds kTrimPeriod{5};

/// Of all the process's files, its program among them. It allocates nothing, since while the build function runs a new
/// block would be taken for the model's.
std::uint64_t resident_file_bytes(const Descriptor& statm) {
  std::array<char, 256> text{};
  std::uint64_t pages = 0;
  if (::pread(statm.get(), text.data(), text.size() - 1, 0) <= 0) return 0;
  return std::sscanf(text.data(), "%*u %*u %" SCNu64, &pages) == 1 ? pages * system_page_bytes() : 0;
}

bool is_same_file(const struct stat& a, const struct stat& b) { return a.st_dev == b.st_dev && a.st_ino == b.st_ino; }

}  // namespace

MappedInputs::~MappedInputs() {
  trimmer_ = {};
  for (const File& file : files_) ::munmap(const_cast<char*>(file.bytes.data()), file.bytes.size());
}

std::string_view MappedInputs::map(const std::filesystem::path& path) {
  const ModelHeap::Recording recording{false};
  const auto refuse = [&](std::string_view cause) {
    throw InputError(fmt::format("cannot map {}: {}", path.string(), cause));
  };
  // Opening a named pipe would wait for its writer.
  const Descriptor descriptor{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status {};
  if (descriptor.get() < 0 || ::fstat(descriptor.get(), &status) != 0) refuse(std::generic_category().message(errno));
  if (!S_ISREG(status.st_mode)) refuse("it must be a regular file, and not a folder, a pipe or a device");
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return {};

  const std::scoped_lock held{mutex_};
  for (const File& file : files_) {
    if (is_same_file(file.status, status)) return file.bytes;
  }
  void* const start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor.get(), 0);
  if (start == MAP_FAILED) {
    refuse(errno == ENOMEM ? "there is no room for it in the address space (see ulimit -v)"
                           : std::generic_category().message(errno));
  }
  files_.push_back({path, status, {static_cast<const char*>(start), size}});
  total_bytes_ += size;
  start_trimming_if_needed();
  return files_.back().bytes;
}

void MappedInputs::fit_within(std::uint64_t memory_limit_bytes) {
  const std::scoped_lock held{mutex_};
  most_resident_bytes_ = memory_limit_bytes / kPartsOfMemoryLimit;
  start_trimming_if_needed();
}

void MappedInputs::start_trimming_if_needed() {
  if (trimmer_.joinable() || most_resident_bytes_ == 0 || total_bytes_ <= most_resident_bytes_) return;
  const comm::SignalShield shield;
  trimmer_ = std::jthread{[this](const std::stop_token& stop) { trim(stop); }};
  pthread_setname_np(trimmer_.native_handle(), "tw-inputs");
}

void MappedInputs::drop_pages() {
  const std::scoped_lock held{mutex_};
  drop_pages_locked();
}

void MappedInputs::drop_pages_locked() const {
  for (const File& file : files_) ::madvise(const_cast<char*>(file.bytes.data()), file.bytes.size(), MADV_DONTNEED);
}

void MappedInputs::trim(const std::stop_token& stop) {
  const Descriptor statm{::open("/proc/self/statm", O_RDONLY | O_CLOEXEC)};
  // What is resident with none of the inputs' pages.
  std::uint64_t other_bytes = 0;
  for (; !stop.stop_requested(); std::this_thread::sleep_for(kTrimPeriod)) {
    const std::scoped_lock held{mutex_};
    if (resident_file_bytes(statm) <= other_bytes + most_resident_bytes_) continue;
    drop_pages_locked();
    other_bytes = resident_file_bytes(statm);
  }
}

std::string MappedInputs::changed_file() const {
  const std::scoped_lock held{mutex_};
  for (const File& file : files_) {
    // A file that was removed, or replaced by another of its name, is still mapped as it was.
    struct stat now {};
    if (::stat(file.path.c_str(), &now) != 0 || !is_same_file(now, file.status)) continue;
    const timespec before = file.status.st_mtim;
    if (now.st_size != file.status.st_size || now.st_mtim.tv_sec != before.tv_sec ||
        now.st_mtim.tv_nsec != before.tv_nsec) {
      return file.path.string();
    }
  }
  return "";
}

}  // namespace tw::engine
