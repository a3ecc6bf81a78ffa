#include "engine/run/ending.hpp"

#include <algorithm>

#include "engine/job/exit_status.hpp"
#include "engine/run/user_signals.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kLargestNamed = 3;

std::string readable_size(std::uint64_t bytes) {
  if (bytes < 10'000) return fmt::format("{} bytes", bytes);
  if (bytes < 1'000'000) return fmt::format("{} KiB", bytes >> 10);
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20));
}

struct LpSize {
  std::uint64_t bytes;
  LpId lp;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(bytes, lp);
  }
};

void keep_largest(std::vector<LpSize>& largest, const std::vector<LpSize>& more) {
  largest.insert(largest.end(), more.begin(), more.end());
  std::ranges::stable_sort(largest, std::greater{}, &LpSize::bytes);
  if (largest.size() > kLargestNamed) largest.resize(kLargestNamed);
}

}  // namespace

Ending ending_for(const Halt& halt, const RankState& rank) {
  if (halt.cause == Halt::Cause::stop) return {Outcome::stopped, {}};
  if (halt.cause == Halt::Cause::out_of_memory) return out_of_memory(halt.message, rank);
  return {Outcome::failed, {halt.cause == Halt::Cause::bad_input ? kStatusBadInput : kStatusModelFault, halt.message}};
}

Ending out_of_memory(const std::string& cause, const RankState& rank) {
  std::vector<LpSize> largest;
  for_each_id(rank.partition().local_ids(), [&](LpId lp) {
    const LpRecord& record = rank.lps.record(lp);
    if (record.state == nullptr) return;
    History* history = rank.histories.find(lp);
    const std::size_t bytes =
        history != nullptr ? history->memory().state_bytes() : rank.lps.layout(record.type).block_bytes;
    if (largest.size() < kLargestNamed || bytes > largest.back().bytes) keep_largest(largest, {{bytes, lp}});
  });

  std::string message =
      fmt::format("out of memory even without speculation: {}. The limit is {} a rank (--memory-limit)", cause,
                  readable_size(rank.budget.limit()));
  std::string_view separator = "; the largest LPs are ";
  for (const LpSize& each : combine(rank.job.cluster, largest, keep_largest)) {
    message += fmt::format("{}LP {} ({}) with {}", std::exchange(separator, ", "), each.lp,
                           rank.job.population.type_name_of(each.lp), readable_size(each.bytes));
  }
  return {Outcome::failed, {kStatusNoResource, message}, true};
}

Ending interruption(const Job& job) {
  const int signal = job.signal.load(std::memory_order_relaxed);
  Error mine;
  if (const std::string_view name = end_signal_name(signal); !name.empty()) {
    mine = {128 + signal, fmt::format("interrupted by {}", name)};
  }
  const Error error = first_error(job.cluster, mine);
  // With no signal, the output has failed. The writer has the message, which is added when it is flushed.
  return {error ? Outcome::interrupted : Outcome::failed, error};
}

Ending natural_end(const Job& job, WorkerSet& workers) {
  std::size_t left = 0;
  for (const std::size_t events :
       workers.collect<std::size_t>([](Worker& worker) { return worker.tidy_pending().size(); })) {
    left += events;
  }
  left = combine(job.cluster, left, [](std::size_t& all, std::size_t more) { all += more; });
  return {left != 0 ? Outcome::end_time : Outcome::drained, {}};
}

}  // namespace tw::engine
