#include "tests/simulated/tester/subject.hpp"

#include <tw/simulation.hpp>

#include "engine/job/exit_status.hpp"
#include "tests/simulated/machine/scheduler.hpp"

namespace tw::simulated {
namespace {

template <class T>
void expect_same(std::string_view what, const T& got, const T& right, const engine::Result& result) {
  if (got != right) fail_run(fmt::format("{} is {}, not {}. {}", what, got, right, result.message));
}

std::string_view line_at(std::string_view text, std::size_t at) {
  text.remove_prefix(at == 0 ? 0 : text.rfind('\n', at - 1) + 1);
  return text.substr(0, std::min<std::size_t>(text.find('\n'), 100));
}

}  // namespace

Subject::Subject(Plan plan) : plan_(std::move(plan)), answer_(run_reference(plan_)) {
  Simulation simulation{"generated", "Gives out the handles."};
  world_.table = simulation.table<LpId, std::uint64_t>("rows", {"lp", "hash"});
  world_.counter = simulation.counter("counter", "");
  world_.tally = simulation.tally("tally", "");
  populate(population_, world_);
}

void Subject::prepare(engine::Settings& settings) {
  settings.seed = plan_.seed;
  settings.end_time = plan_.end_time;
  settings.warmup = plan_.warmup;
  world_.feast_bytes = settings.memory_limit_bytes == UINT64_MAX ? 100'000 : settings.memory_limit_bytes / 3;
  oracle_.restart();
  if (settings.resume_dir.empty()) streams_ = {};
}

engine::Job Subject::job(const engine::Settings& settings, comm::Cluster& cluster, const std::atomic<int>& signal) {
  return {settings, population_, 1, 1, 1, true, cluster, *this, signal};
}

// The mark carries the length of standard output too, so that both streams go on from the snapshot's cut.
std::vector<engine::TableMark> Subject::mark_tables() {
  has_snapshot_ = true;
  return {{"/rows.csv", streams_[1].size(), streams_[0].size()}};
}

void Subject::continue_tables(const std::vector<engine::TableMark>& marks) {
  const engine::TableMark& mark = marks.at(0);
  if (mark.tail_checksum > streams_[0].size() || mark.bytes > streams_[1].size())
    throw std::runtime_error("the output is shorter than at the snapshot");
  streams_[0].resize(mark.tail_checksum);
  streams_[1].resize(mark.bytes);
}

void Subject::check_cut_short() const {
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    const std::string& got = streams_[stream];
    const std::string& right = answer_.streams[stream];
    if (right.starts_with(got)) continue;
    const auto at = static_cast<std::size_t>(std::ranges::mismatch(got, right).in1 - got.begin());
    fail_run(fmt::format("stream {} has '{}' in place of '{}'", stream, line_at(got, at), line_at(right, at)));
  }
}

void Subject::check_complete(const engine::Result& result) const {
  expect_same("the status", result.status, answer_.failed_lp ? engine::kStatusModelFault : engine::kStatusDone, result);
  expect_same("the outcome", static_cast<int>(result.outcome), static_cast<int>(answer_.outcome), result);
  check_cut_short();
  expect_same("the count of committed events", result.committed, answer_.committed, result);
  expect_same("the digest", result.digest, answer_.digest, result);
  expect_same("the end time", result.end_time, answer_.end_time, result);
  expect_same("the length of the text", streams_[0].size(), answer_.streams[0].size(), result);
  expect_same("the length of the table", streams_[1].size(), answer_.streams[1].size(), result);
  if (result.statistics.encode() != answer_.statistics.encode()) fail_run("the statistics differ");
  if (!answer_.failed_lp) return;
  if (!result.message.starts_with(fmt::format("LP {} (", *answer_.failed_lp)) ||
      result.message.find(fmt::format("failed at time {} in", answer_.failed_at)) == std::string::npos) {
    fail_run(fmt::format("LP {} fails at {}, but the message is: {}", *answer_.failed_lp, answer_.failed_at,
                         result.message));
  }
}

}  // namespace tw::simulated
