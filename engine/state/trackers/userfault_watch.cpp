#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "engine/state/trackers/descriptor.hpp"
#include "engine/state/trackers/page_watch.hpp"

namespace tw::engine {
namespace {

// The interfaces of Linux 5.7 to 6.7, which older headers lack.
struct ProtectRequest {
  uffdio_range range;
  std::uint64_t mode;
};
constexpr auto kWriteProtect = _IOWR(UFFDIO, 0x06, ProtectRequest);
constexpr std::uint64_t kProtect = 1;
constexpr int kUserModeOnly = 1;

struct ScanRequest {
  std::uint64_t size = sizeof(ScanRequest);
  std::uint64_t flags = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t walk_end = 0;
  std::uint64_t runs = 0;
  std::uint64_t max_runs = 0;
  std::uint64_t max_pages = 0;
  std::uint64_t category_inverted = 0;
  std::uint64_t category_mask = 0;
  std::uint64_t category_any_of = 0;
  std::uint64_t return_mask = 0;
};
struct ScanRun {
  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t categories;
};
constexpr auto kPagemapScan = _IOWR('f', 16, ScanRequest);
constexpr std::uint64_t kProtectMatching = 1;
constexpr std::uint64_t kRequireAsync = 2;
constexpr std::uint64_t kPageIsWritten = 2;
constexpr std::uint64_t kFeatureUnpopulated = 1 << 13;
constexpr std::uint64_t kFeatureAsync = 1 << 15;

uffdio_range range_of(ByteRange pages) { return {reinterpret_cast<std::uintptr_t>(pages.data()), pages.size()}; }

class UserfaultWatch final : public PageWatch {
 public:
  bool open() {
    uffdio_api api{UFFD_API, kFeatureAsync | kFeatureUnpopulated, 0};
    return pagemap_.is_open() && faults_.is_open() && ioctl(faults_.get(), UFFDIO_API, &api) == 0;
  }

  // Whole mappings, because registering a part would split one. If this fails, so does `start`.
  void admit(ByteRange mapping) override {
    uffdio_register request{range_of(mapping), UFFDIO_REGISTER_MODE_WP, 0};
    ioctl(faults_.get(), UFFDIO_REGISTER, &request);
  }

  bool start(ByteRange pages) override { return set_protection(pages, kProtect); }
  void stop(ByteRange pages) override { set_protection(pages, 0); }

  std::optional<std::size_t> find_written(ByteRange pages, std::span<std::uint64_t> words, bool protect) override {
    std::array<ScanRun, 64> runs;
    const std::uint64_t base = range_of(pages).start;
    ScanRequest request{.flags = kRequireAsync | (protect ? kProtectMatching : 0),
                        .start = base,
                        .end = base + pages.size(),
                        .runs = reinterpret_cast<std::uintptr_t>(runs.data()),
                        .max_runs = runs.size(),
                        .category_mask = kPageIsWritten,
                        .return_mask = kPageIsWritten};
    std::size_t written = 0;
    for (; request.start < request.end; request.start = request.walk_end) {
      const int count = ioctl(pagemap_.get(), kPagemapScan, &request);
      if (count < 0 || request.walk_end <= request.start) return std::nullopt;
      for (const ScanRun& run : std::span{runs}.first(count)) {
        const std::size_t length = (run.end - run.start) / kPageBytes;
        std::ranges::fill(words.subspan((run.start - base) / kPageBytes, length), ~std::uint64_t{0});
        written += length;
      }
    }
    return written;
  }

 private:
  bool set_protection(ByteRange pages, std::uint64_t mode) {
    ProtectRequest request{range_of(pages), mode};
    return ioctl(faults_.get(), kWriteProtect, &request) == 0;
  }

  // The flag spares the need for privilege. It bars only faults that wait for a reader, and these never do.
  Descriptor faults_{syscall(SYS_userfaultfd, O_CLOEXEC | kUserModeOnly)};
  Descriptor pagemap_{::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)};
};

}  // namespace

std::unique_ptr<PageWatch> make_userfault_watch() {
  auto watch = std::make_unique<UserfaultWatch>();
  return watch->open() ? std::move(watch) : nullptr;
}

}  // namespace tw::engine
