// Calls a small model a thousand times on each layout. Prints each layout's mean and median milliseconds a run.
#include <algorithm>
#include <chrono>
#include <numeric>

#include "tests/library/relay.hpp"

int main() {
  constexpr std::size_t kRuns = 1000;
  const std::vector<std::pair<const char*, tw::RunSettings>> layouts{
      {"Sequential", relay::kSequential},
      {"1 thread", {.threads = 1}},
      {"2 threads", {.threads = 2}},
      {"2 threads, watching shared data", {.threads = 2, .watch_shared_data = true}}};
  relay::Race race;
  for (const auto& [name, settings] : layouts) {
    std::vector<double> times_ms;
    while (times_ms.size() < kRuns) {
      const auto start = std::chrono::steady_clock::now();
      if (race.run(settings).status != 0) return 1;
      times_ms.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    std::ranges::sort(times_ms);
    fmt::print("{}\t{}\t{}\n", name, std::reduce(times_ms.begin(), times_ms.end()) / kRuns, times_ms[kRuns / 2]);
  }
}
