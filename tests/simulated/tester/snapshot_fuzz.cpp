// A snapshot that is damaged, but whose checksums have been put right, is refused or runs; it never crashes the engine.
#include <fmt/ranges.h>
#include <csignal>
#include <fstream>

#include "engine/job/checksum.hpp"
#include "engine/job/exit_status.hpp"
#include "engine/snapshot/manifest.hpp"
#include "tests/simulated/tester/choices.hpp"
#include "tests/simulated/tester/damage.hpp"
#include "tests/simulated/tester/subject.hpp"
#include "tests/simulated/tester/trial.hpp"

namespace tw::simulated {
namespace {

using Lines = std::vector<std::string>;

std::string read_whole(const std::filesystem::path& path) {
  std::ifstream file{path, std::ios::binary};
  return {std::istreambuf_iterator<char>{file}, {}};
}

void write_whole(const std::filesystem::path& path, std::string_view text) {
  std::ofstream{path, std::ios::binary} << text;
}

/// A manifest has one value a line. The first four lines open it and its body, and the last two close them.
constexpr std::size_t kOpeningLines = 4;
constexpr std::size_t kClosingLines = 2;

Lines lines_of(const std::string& text) {
  Lines lines;
  for (std::size_t at = 0; at < text.size(); at += lines.back().size() + 1)
    lines.push_back(text.substr(at, text.find('\n', at) - at));
  return lines;
}

/// With the checksum that docs/snapshots.md defines.
std::string signed_text(Lines lines) {
  engine::Checksum checksum;
  const auto add = [&](std::string_view word) { checksum.add(word).add({"\0", 1}); };
  int index = 0;
  for (std::size_t i = kOpeningLines; i < lines.size() - kClosingLines; ++i) {
    std::string_view line = lines[i];
    line.remove_prefix(line.find_first_not_of(' '));
    if (line.ends_with(',')) line.remove_suffix(1);
    if (line == "{") add(std::to_string(index++));
    if (!line.starts_with('"')) continue;
    const std::size_t colon = line.find("\": ");
    const std::string_view value = line.substr(colon + 3);
    add(line.substr(1, colon - 1));
    if (value == "[") index = 0;
    if (!value.starts_with('[')) add(value.starts_with('"') ? value.substr(1, value.size() - 2) : value);
  }
  lines[1] = fmt::format(R"( "checksum": "{:016x}",)", checksum.value());
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

std::string with_a_wrong_value(Dice& dice, const std::string& text) {
  Lines lines = lines_of(text);
  if (signed_text(lines) != text) fail_run("the tester can no longer sign a manifest");
  std::string* line = nullptr;
  while (line == nullptr || line->find("\": ") == std::string::npos || line->ends_with('['))
    line = &lines[kOpeningLines + dice.below(lines.size() - kOpeningLines - kClosingLines)];

  const std::size_t start = line->find("\": ") + 3;
  const std::size_t length = line->size() - start - (line->ends_with(',') ? 1 : 0);
  if ((*line)[start] == '"' && length > 2 && dice.chance(0.6)) {
    line->replace(start + 1 + dice.below(length - 2), 1, dice.one_of({"0", "1", "f", "g", "", "ff"}));
  } else {
    const std::uint64_t number = awkward_number(dice);
    line->replace(start, length,
                  dice.chance(0.6) ? dice.one_of({std::to_string(number), fmt::format("\"{:x}\"", number)})
                                   : dice.one_of({"-1", "0.5", "1e+99", "null", "true", "[]", "\"\"", "\"..\""}));
  }
  return signed_text(std::move(lines));
}

engine::Result run_signalled(Dice& dice, Subject& subject, const std::filesystem::path& folder, bool resuming) {
  Leg leg = choose_leg(dice, subject.plan(), subject.answer(), true);
  leg.machine.ranks = std::min(leg.machine.ranks, 2);
  leg.settings.threads = std::min(leg.settings.threads, 2);
  leg.settings.channels = 1;
  leg.settings.host = {};
  leg.settings.placement = dice.chance(0.5) ? choose_placement(dice, subject.plan(), leg) : engine::Placement{};
  leg.settings.checkpoint = engine::CheckpointMode::full;
  leg.settings.memory_limit_bytes = std::uint64_t{32} << 20;
  (resuming ? leg.settings.resume_dir : leg.settings.snapshot_dir) = folder;
  subject.prepare(leg.settings);
  const std::atomic<int> signal{resuming ? SIGTERM : SIGUSR1};
  const MachineReport report =
      run_machine(leg.machine, [&](comm::Cluster& cluster) { return subject.job(leg.settings, cluster, signal); });
  for (const RankReport& rank : report.ranks) {
    if (rank.unreleased_bytes != 0) fail_run(fmt::format("a rank's budget ends at {} bytes", rank.unreleased_bytes));
  }
  return report.ranks.front().result;
}

}  // namespace

void try_snapshot(const Trial& trial) {
  Dice dice{trial.seed, 5};
  Plan plan = choose_plan(dice);
  plan.doomed_mishap = 0;
  plan.most_parcel_words = 4;
  for (Plan::Lp& lp : plan.lps) lp.heap_words = 4;
  Subject subject{std::move(plan)};
  if (run_signalled(dice, subject, trial.folder, false).status != engine::kStatusSnapshot) return;

  const std::filesystem::path manifest_path = trial.folder / "snapshot.json";
  const std::string sound = read_whole(manifest_path);
  for (int i = 0; i < 10; ++i) {
    engine::Manifest manifest = engine::Manifest::parse(sound);
    engine::Manifest::Part& part = manifest.parts[dice.below(manifest.parts.size())];
    const std::filesystem::path part_path = trial.folder / manifest.folder / part.file;
    const std::string sound_file = read_whole(part_path);
    if (dice.chance(0.5)) {
      const auto whole = std::as_bytes(std::span{sound_file}).subspan(part.offset, part.bytes);
      std::vector<std::byte> bytes{whole.begin(), whole.end()};
      damage(dice, bytes);
      const std::string_view text{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
      // It goes after the parts that share its file.
      write_whole(part_path, sound_file + std::string{text});
      part.offset = sound_file.size();
      part.bytes = text.size();
      part.checksum = engine::Checksum{}.add(text).value();
      write_whole(manifest_path, manifest.text());
    } else {
      write_whole(manifest_path, with_a_wrong_value(dice, sound));
    }

    const engine::Result result = run_signalled(dice, subject, trial.folder, true);
    if (trial.verbose) fmt::print(stderr, "status {}. {}\n", result.status, result.message);
    const bool refused = result.message.starts_with("cannot resume from ");
    if (result.status == engine::kStatusBadInput && !refused) fail_run("refused as: " + result.message);
    if (result.message.ends_with("snapshot.json is damaged: its checksum is wrong")) {
      fail_run("the damage got no further than the manifest's checksum");
    }
    ++trial.coverage.counts[refused ? Coverage::refused : Coverage::accepted];
    write_whole(part_path, sound_file);
  }
}

}  // namespace tw::simulated
