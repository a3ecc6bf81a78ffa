// A watched range is a private mapping of a memory file that holds its contents. A write makes the kernel copy the
// page, and pagemap tells such a copy from the file's own page. `mprotect` would do on as many kernels, but would
// make a system call that writes to the state fail.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <system_error>

#include "engine/state/trackers/descriptor.hpp"
#include "engine/state/trackers/page_watch.hpp"

namespace tw::engine {
namespace {

/// Each range can add two mappings, and a process may have about 65,000.
constexpr int kMaxRanges = 8192;
constexpr std::uint64_t kPresentOrSwapped = std::uint64_t{3} << 62;
constexpr std::uint64_t kFilePage = std::uint64_t{1} << 61;

/// The file is sparse, and holds each page at the offset that is its address.
off_t offset_of(ByteRange pages) { return reinterpret_cast<off_t>(pages.data()); }

template <class Call>
bool transfer(Call call, int file, ByteRange pages) {
  while (!pages.empty()) {
    const ssize_t count = call(file, pages.data(), pages.size(), offset_of(pages));
    if (count <= 0 && errno != EINTR) return false;
    pages = pages.subspan(std::max<ssize_t>(count, 0));
  }
  return true;
}

class PrivateCopyWatch final : public PageWatch {
 public:
  [[nodiscard]] bool is_usable() const {
    rlimit file_size{};
    return file_.is_open() && pagemap_.is_open() && getrlimit(RLIMIT_FSIZE, &file_size) == 0 &&
           file_size.rlim_cur == RLIM_INFINITY;
  }

  bool start(ByteRange pages) override {
    // Relaxed: the count guards no data.
    if (ranges_.fetch_add(1, std::memory_order_relaxed) < kMaxRanges && transfer(pwrite, file_.get(), pages)) {
      if (remap(pages, 0, file_.get())) return true;
      // A failed MAP_FIXED may have removed the old mapping.
      if (msync(pages.data(), pages.size(), MS_ASYNC) != 0) return_to_anonymous(pages);
    }
    forget(pages);
    return false;
  }

  void stop(ByteRange pages) override {
    if (!transfer(pwrite, file_.get(), pages)) throw_lost();
    return_to_anonymous(pages);
    forget(pages);
  }

  std::optional<std::size_t> find_written(ByteRange pages, std::span<std::uint64_t> words, bool protect) override {
    std::array<std::uint64_t, 512> entries;
    std::size_t written = 0;
    for (std::size_t first = 0; first < words.size(); first += entries.size()) {
      const std::size_t count = std::min(entries.size(), words.size() - first);
      const auto bytes = static_cast<ssize_t>(count * sizeof(std::uint64_t));
      const auto position = static_cast<off_t>((offset_of(pages) / kPageBytes + first) * sizeof(std::uint64_t));
      if (pread(pagemap_.get(), entries.data(), bytes, position) != bytes) return std::nullopt;
      for (std::size_t page = 0; page < count; ++page) {
        const std::size_t run = page;
        while (page < count && (entries[page] & kPresentOrSwapped) != 0 && (entries[page] & kFilePage) == 0) ++page;
        if (page == run) continue;
        std::ranges::fill(words.subspan(first + run, page - run), ~std::uint64_t{0});
        written += page - run;
        if (protect) write_back(pages.subspan((first + run) * kPageBytes, (page - run) * kPageBytes));
      }
    }
    return written;
  }

 private:
  [[noreturn]] static void throw_lost() {
    throw std::system_error(errno, std::generic_category(), "cannot remap an LP's state");
  }

  static bool remap(ByteRange pages, int flags, int file) {
    return mmap(pages.data(), pages.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE | flags,
                file, file < 0 ? 0 : offset_of(pages)) != MAP_FAILED;
  }

  /// Where this fails, the pages go on counting as written.
  void write_back(ByteRange pages) {
    if (transfer(pwrite, file_.get(), pages)) madvise(pages.data(), pages.size(), MADV_DONTNEED);
  }

  void return_to_anonymous(ByteRange pages) {
    if (!remap(pages, MAP_ANONYMOUS, -1) || !transfer(pread, file_.get(), pages)) throw_lost();
  }

  void forget(ByteRange pages) {
    fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_of(pages), std::ssize(pages));
    ranges_.fetch_sub(1, std::memory_order_relaxed);
  }

  Descriptor file_{memfd_create("tw-state", MFD_CLOEXEC)};
  Descriptor pagemap_{open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)};
  std::atomic<int> ranges_{0};
};

}  // namespace

std::unique_ptr<PageWatch> make_private_copy_watch() {
  auto watch = std::make_unique<PrivateCopyWatch>();
  return watch->is_usable() ? std::move(watch) : nullptr;
}

}  // namespace tw::engine
