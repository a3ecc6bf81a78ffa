// Runs seeds in a child process, so that a crash or a hang names its seed like any other failure.
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <vector>

#include "tests/heap_in_use.hpp"
#include "tests/simulated/machine/scheduler.hpp"
#include "tests/simulated/tester/trial.hpp"

namespace tw::simulated {
namespace {

constexpr std::string_view kUsage = R"(Usage: tw-simulated cluster|threads|wire|snapshot [OPTION...] SEEDS...
SEEDS is N or FIRST..LAST. A single seed says what it picked.
  --twice       each seed must take the same course again
  --keep-going  go on after a seed that fails
  --reach=WHAT  fail unless this count of the summary is above zero
)";
constexpr unsigned kHangSeconds = 300;

struct Orders {
  std::string program;
  std::string kind;
  void (*attempt)(const Trial&) = nullptr;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
  std::vector<std::size_t> to_reach;
  bool twice = false;
  bool keep_going = false;
  std::filesystem::path folder;
};

/// In memory that parent and child share.
struct Logbook {
  std::uint64_t seed;
  std::uint64_t passed;
  Coverage coverage;
};

std::size_t heap_bytes() {
  // malloc counts the blocks in its thread's cache as used, so that is filled first.
  std::array<void* volatile, 16> blocks{};
  for (std::size_t bytes = 24; bytes <= 1032; bytes += 16) {
    for (void* volatile& block : blocks) block = std::malloc(bytes);
    for (void* block : blocks) std::free(block);
  }
  const auto heap = tw::tests::heap_in_use();
  return heap.small_bytes + heap.mapped_bytes;
}

void try_seed(const Orders& orders, Logbook& logbook) {
  const bool verbose = orders.ranges.size() == 1 && orders.ranges[0].first == orders.ranges[0].second;
  const auto attempt = [&](Coverage& coverage) {
    alarm(kHangSeconds);
    const std::size_t before = heap_bytes();
    orders.attempt({logbook.seed, orders.folder, verbose, coverage});
    return static_cast<std::int64_t>(heap_bytes() - before);
  };
  Coverage first;
  std::int64_t growth = attempt(first);
  if (Coverage second; orders.twice && (attempt(second), first.counts != second.counts)) {
    fail_run("the same seed took another course");
  }
  // What is allocated once for the process is no leak, so a leak must show every time.
  for (int again = 0; again < 3 && growth > 0 && orders.attempt != try_threads; ++again) {
    Coverage ignored;
    growth = attempt(ignored);
    if (growth > 0 && again == 2) fail_run(fmt::format("each run leaves {} more bytes on the heap", growth));
  }
  for (std::size_t i = 0; i < first.counts.size(); ++i) logbook.coverage.counts[i] += first.counts[i];
  ++logbook.passed;
}

/// From `logbook.seed` to `last`. On a failure, leaves that at the seed which failed.
bool try_seeds(const Orders& orders, Logbook& logbook, std::uint64_t last) {
  const pid_t child = fork();
  if (child == 0) {
    for (; logbook.seed <= last; ++logbook.seed) try_seed(orders, logbook);
    std::_Exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) fail_run("cannot start a process");
  if (status == 0) return true;
  if (WIFSIGNALED(status)) fmt::print(stderr, "{}\n", strsignal(WTERMSIG(status)));
  fmt::print(stderr, "FAILED: seed {0}. Replay it with: {1} {2} {0}\n", logbook.seed, orders.program, orders.kind);
  return false;
}

int carry_out(const Orders& orders) {
  constexpr std::uint64_t kSeedsPerChild = 1000;
  void* const shared = mmap(nullptr, sizeof(Logbook), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) fail_run("cannot map memory");
  Logbook& logbook = *new (shared) Logbook{};
  std::uint64_t failures = 0;
  for (const auto& [first, last] : orders.ranges) {
    for (logbook.seed = first; logbook.seed <= last && (failures == 0 || orders.keep_going);) {
      if (!try_seeds(orders, logbook, std::min(last, logbook.seed + kSeedsPerChild - 1))) {
        ++failures;
        ++logbook.seed;
      } else if (logbook.seed <= last) {
        fmt::print(stderr, "{} seeds have passed, up to {}\n", logbook.passed, logbook.seed - 1);
      }
    }
  }

  fmt::print("{} seeds passed, {} failed", logbook.passed, failures);
  for (std::size_t i = 0; i < Coverage::kKinds; ++i) {
    if (logbook.coverage.counts[i] != 0) fmt::print(", {} {}", Coverage::kNames[i], logbook.coverage.counts[i]);
  }
  fmt::print("\n");
  for (const std::size_t what : orders.to_reach) {
    if (failures != 0 || logbook.coverage.counts[what] != 0) continue;
    fmt::print("FAILED: no seed reached {}\n", Coverage::kNames[what]);
    return 1;
  }
  return failures == 0 ? 0 : 1;
}

bool read_seed(std::string_view text, std::uint64_t& seed) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seed);
  return error == std::errc{} && end == text.end() && seed <= INT64_MAX;
}

bool read_word(std::string_view word, Orders& orders) {
  if (word == "--twice") return orders.twice = true;
  if (word == "--keep-going") return orders.keep_going = true;
  if (word.starts_with("--reach=")) {
    orders.to_reach.push_back(std::ranges::find(Coverage::kNames, word.substr(8)) - Coverage::kNames.begin());
    return orders.to_reach.back() < Coverage::kKinds;
  }
  auto& [first, last] = orders.ranges.emplace_back();
  const std::size_t dots = word.find("..");
  return read_seed(word.substr(0, dots), first) &&
         read_seed(dots == std::string_view::npos ? word : word.substr(dots + 2), last) && first <= last;
}

}  // namespace
}  // namespace tw::simulated

int main(int argc, char** argv) {
  namespace simulated = tw::simulated;
  namespace fs = std::filesystem;
  simulated::Orders orders;
  orders.program = argv[0];
  orders.kind = argc > 1 ? argv[1] : "";
  if (orders.kind == "cluster") orders.attempt = simulated::try_cluster;
  if (orders.kind == "threads") orders.attempt = simulated::try_threads;
  if (orders.kind == "wire") orders.attempt = simulated::try_wire;
  if (orders.kind == "snapshot") orders.attempt = simulated::try_snapshot;
  bool understood = orders.attempt != nullptr;
  for (int i = 2; i < argc; ++i) understood = understood && simulated::read_word(argv[i], orders);
  if (!understood || orders.ranges.empty()) {
    fmt::print(stderr, "{}", simulated::kUsage);
    return 2;
  }

  // In memory where possible: a snapshot waits for the disk several times.
  std::string folder = (access("/dev/shm", W_OK) == 0 ? "/dev/shm" : fs::temp_directory_path()) / "tw-simulated-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) simulated::fail_run("cannot make a folder for snapshots");
  orders.folder = folder;
  const int status = simulated::carry_out(orders);
  fs::remove_all(folder);
  return status;
}
