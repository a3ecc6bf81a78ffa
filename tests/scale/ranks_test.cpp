// What the busiest rank sends, receives and holds, as the ranks grow in number and each one's work does not.
#include <cmath>
#include <csignal>

#include "engine/job/exit_status.hpp"
#include "tests/app/scratch_folder.hpp"
#include "tests/scale/heap_meter.hpp"
#include "tests/simulated/scenario.hpp"

namespace tw::scale {
namespace {

using simulated::Tick;
using simulated::Traffic;

constexpr LpId kLpsEach = 4;
constexpr std::size_t kTextBytes = 100;
/// What may grow with the ranks: rank 0's text and its lists of the workers and of a snapshot's parts, and a few bytes
/// for each peer. A list is held several times over while it is packed, sent or written.
constexpr double kListedBytesPerRank =
    kLpsEach * (sizeof(engine::OutputRecord) + kTextBytes) + sizeof(engine::WorkerTime) + 256;
constexpr double kCopiesOfLists = 4;

/// Each is the most of any rank.
struct Counts {
  double frames_per_event = 0;
  double frame_bytes_per_event = 0;
  double control_frames_per_round = 0;
  /// Over the whole run, which has the same pauses whatever its size.
  double collective_messages = 0;
  double collective_bytes = 0;
  /// Of those, rank 0's for one survey.
  double survey_bytes = 0;
  double memory_bytes = 0;
  double files = 0;
};

class Ranks : public simulated::Scenario {
 protected:
  Ranks() {
    movable_ = true;
    settings_.threads = 1;
    settings_.load_sharing = true;
    settings_.safe_window = false;
    settings_.progress = engine::Progress::dedicated;
    settings_.end_time = 6.5;
    machine_.most_turns = UINT64_MAX;
    machine_.costs.latency_ns = 100'000;
    machine_.costs.idle_ns = 200'000;
  }

  /// A run is surveyed, rebalanced and saved. Another resumes it, is folded onto half of its ranks, and ends with a
  /// line from each LP.
  Counts count(int ranks) {
    const ScratchFolder folder;
    machine_.ranks = ranks;
    Counts counts;
    settings_.snapshot_dir = folder.path;
    settings_.resume_dir.clear();
    expected_status_ = engine::kStatusSnapshot;
    run_once(counts, 1);
    counts.files = static_cast<double>(std::distance(std::filesystem::recursive_directory_iterator{folder.path}, {}));

    settings_.resume_dir = std::exchange(settings_.snapshot_dir, {});
    expected_status_ = engine::kStatusDone;
    std::size_t written = 0;
    on_write_ = [&](std::string_view text) { written += text.size(); };
    run_once(counts, 2);
    EXPECT_EQ(written, kTextBytes * kLpsEach * static_cast<std::size_t>(ranks));
    fmt::print(
        "{:4} ranks: {:.1f} frames and {:.0f} bytes an event, {:.1f} control frames a round, {:.0f} messages and "
        "{:.0f} KiB in "
        "collectives ({:.0f} for a survey), {:.0f} KiB of memory, {:.0f} files\n",
        ranks, counts.frames_per_event, counts.frame_bytes_per_event, counts.control_frames_per_round,
        counts.collective_messages, counts.collective_bytes / 1024, counts.survey_bytes / 1024,
        counts.memory_bytes / 1024, counts.files);
    return counts;
  }

  void expect_logarithmic_growth(int ranks) {
    constexpr int kFew = 16;
    const Counts few = count(kFew);
    const Counts many = count(ranks);
    // The constant is for what does not begin at one level of a tree, such as a parent.
    const double growth = 1.25 * std::log2(ranks) / std::log2(kFew);
    const double listed = kListedBytesPerRank * ranks;
    EXPECT_LE(many.frames_per_event, growth * few.frames_per_event);
    EXPECT_LE(many.frame_bytes_per_event, growth * few.frame_bytes_per_event);
    EXPECT_LE(many.control_frames_per_round, growth * few.control_frames_per_round);
    EXPECT_LE(many.collective_messages, growth * few.collective_messages);
    // Rank 0 sends an irregular placement's table to each of its children.
    const auto table_bytes = static_cast<double>(sizeof(std::uint32_t) * kLpsEach * static_cast<std::size_t>(ranks) *
                                                 (comm::Group::kRadix - 1)) *
                             std::log(ranks) / std::log(comm::Group::kRadix);
    EXPECT_LE(many.collective_bytes - many.survey_bytes,
              growth * (few.collective_bytes - few.survey_bytes) + listed + table_bytes);
    EXPECT_LE(many.memory_bytes, growth * few.memory_bytes + kCopiesOfLists * listed);
    EXPECT_LE(many.survey_bytes, 1.5e6) << "a survey has a fixed number of samples";
    EXPECT_LE(many.files, 258);
  }

 private:
  /// The rebalance deals the LPs to every `stride`-th rank.
  void run_once(Counts& counts, std::uint32_t stride) {
    const auto ranks = static_cast<std::uint32_t>(machine_.ranks);
    engine::PlacementChange change{.placement = {}, .kind = engine::MoveKind::migration};
    for (LpId lp = 0; lp < kLpsEach * ranks; ++lp) change.placement.worker_of_unit.push_back(lp * stride % ranks);

    std::vector<std::uint64_t> budget_bytes(ranks);
    std::uint64_t results_seen = 0;
    std::uint64_t rounds_seen = 0;
    double rounds = 0;
    engine::Placer* placer = nullptr;
    bool wants_pause = false;
    std::optional<std::uint64_t> bytes_before_survey;
    signal_ = 0;
    probes_.before_run = [&](int index, engine::Rank& rank) {
      if (index != 0) return;
      results_seen = rounds_seen = 0;
      placer = &rank.carryover().placer;
      placer->force_changes(nullptr);
      placer->pause_only_if([&] { return std::exchange(wants_pause, false); });
    };
    probes_.after_step = [&](int index, const engine::Rank& rank) {
      budget_bytes[index] = std::max(budget_bytes[index], rank.state().budget.used());
      engine::GvtResult result;
      if (index != 0 || !rank.state().gvt_result.read(results_seen, result)) return;
      rounds += static_cast<double>(rank.gvt_rounds() - std::exchange(rounds_seen, rank.gvt_rounds()));
      const std::uint64_t bytes =
          static_cast<simulated::Endpoint&>(rank.state().job.cluster).traffic().collective_bytes;
      const Time now = result.gvt.time - 4 * (stride - 1);
      if (stride == 1 && now >= 2 && !bytes_before_survey) {
        bytes_before_survey = bytes;
        wants_pause = true;
      } else if (now >= 3 - 2 * (stride - 1) && !change.placement.is_blocks()) {
        if (stride == 1) counts.survey_bytes = static_cast<double>(bytes - *bytes_before_survey);
        placer->force_changes([once = std::exchange(change, {})] { return once; });
        wants_pause = true;
      } else if (stride == 1 && now >= 4) {
        signal_ = SIGUSR1;
      }
    };
    const auto send = [](Context& ctx) {
      ctx.send(static_cast<LpId>(ctx.random().below(ctx.lp_count())), 0.5 + ctx.random().exponential(0.5), Tick{});
    };
    start_metering(machine_.ranks);
    const engine::Result result = run(kLpsEach * ranks, {[&](Context& ctx) {
                                                           for (int i = 0; i < 4; ++i) send(ctx);
                                                         },
                                                         [&](Context& ctx) {
                                                           simulated::compute(200'000);
                                                           send(ctx);
                                                         },
                                                         [](Context& ctx) { ctx.print("{:99}\n", ctx.self()); }});
    EXPECT_EQ(result.profile.awake_ranks, machine_.ranks / static_cast<int>(stride));

    const double events_each = static_cast<double>(result.committed - result.committed_before) / ranks;
    const auto raise = [](double& most, auto value, double per = 1) {
      most = std::max(most, static_cast<double>(value) / per);
    };
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      const Traffic& traffic = report_.ranks[rank].traffic;
      raise(counts.frames_per_event, traffic.data_frames, events_each);
      raise(counts.frame_bytes_per_event, traffic.data_bytes, events_each);
      raise(counts.control_frames_per_round, traffic.control_frames, rounds);
      raise(counts.collective_messages, traffic.collective_messages);
      raise(counts.collective_bytes, traffic.collective_bytes);
      raise(counts.memory_bytes,
            budget_bytes[rank] + static_cast<std::uint64_t>(peak_heap_bytes(static_cast<int>(rank))));
    }
  }
};

TEST_F(Ranks, TwoHundredAndFiftySix) { expect_logarithmic_growth(256); }
TEST_F(Ranks, Slow4096) { expect_logarithmic_growth(4096); }

}  // namespace
}  // namespace tw::scale
