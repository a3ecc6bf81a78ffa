// Calls a small model many times on each layout. Prints the milliseconds of a run: the mean, the median, and the mean
// CPU time.
#include <algorithm>
#include <chrono>
#include <ctime>
#include <numeric>

#include "tests/library/relay.hpp"

int main(int argc, char** argv) {
  const std::size_t runs = argc > 1 ? std::stoul(argv[1]) : 1000;
  const std::vector<std::pair<const char*, tw::RunSettings>> layouts{
      {"Sequential", relay::kSequential},
      {"1 thread", {.threads = 1}},
      {"2 threads", {.threads = 2}},
      {"2 threads, watching shared data", {.threads = 2, .watch_shared_data = true}}};
  relay::Race race;
  for (const auto& [name, settings] : layouts) {
    std::vector<double> times_ms;
    const std::clock_t cpu_start = std::clock();
    while (times_ms.size() < runs) {
      const auto start = std::chrono::steady_clock::now();
      if (race.run(settings).status != 0) return 1;
      times_ms.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    std::ranges::sort(times_ms);
    const double cpu_ms = 1e3 * static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
    const auto count = static_cast<double>(runs);
    fmt::print("{}\t{}\t{}\t{}\n", name, std::reduce(times_ms.begin(), times_ms.end()) / count, times_ms[runs / 2],
               cpu_ms / count);
  }
}
