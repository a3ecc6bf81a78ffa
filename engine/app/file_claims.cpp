#include "engine/app/file_claims.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tw/types.hpp>

#include "engine/snapshot/manifest.hpp"

namespace tw::engine {
namespace {

namespace fs = std::filesystem;

/// A path that cannot be looked at stays as it is: whoever opens it reports why.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), error);
  return error ? path : real;
}

class Claims {
 public:
  void read(const fs::path& path, const std::string& content) {
    if (can_be_replaced(path)) contents_.emplace(resolved(path), content);
  }

  void write(const fs::path& path, const std::string& content) {
    if (!can_be_replaced(path)) return;
    const auto [earlier, first] = contents_.emplace(resolved(path), content);
    if (!first && earlier->second != content) {
      throw InputError(fmt::format("{} is the file of {}", path.string(), earlier->second));
    }
  }

 private:
  /// A device or a pipe takes any number of writers.
  static bool can_be_replaced(const fs::path& path) {
    std::error_code ignored;
    return !path.empty() && (!fs::exists(path, ignored) || fs::is_regular_file(path, ignored));
  }

  std::map<fs::path, std::string> contents_;
};

fs::path manifest_in(const fs::path& folder) { return folder.empty() ? folder : folder / Manifest::kFileName; }

/// Forgetting --resume would cost the saved run: its tables at once, and the rest at the first save.
void refuse_to_replace_a_saved_run(const EngineOptions& options, const Settings& settings) {
  const fs::path& folder = settings.snapshot_dir;
  std::error_code ignored;
  if (!fs::exists(manifest_in(folder), ignored) || fs::equivalent(folder, settings.resume_dir, ignored)) return;
  throw InputError(fmt::format("{0} holds a saved run; continue it with {1} {0}, or remove it, or save elsewhere",
                               folder.string(), options.flag("resume")));
}

/// Other branches may be reading it.
void refuse_to_write_the_parent(const EngineOptions& options, const Settings& settings) {
  const fs::path parent = resolved(settings.resume_dir / "");
  for (const fs::path& output : {options.out_dir, settings.snapshot_dir, options.json_file, options.trace_file,
                                 options.timeline_file, options.saved_placement_file}) {
    if (output.empty()) continue;
    const fs::path within = resolved(output).lexically_relative(parent);
    if (within.empty() || *within.begin() == "..") continue;
    throw InputError(fmt::format("a branch never writes to its parent's folder {}, so it cannot write {}",
                                 settings.resume_dir.string(), output.string()));
  }
}

void refuse_overwrites(const detail::Declarations& model, const EngineOptions& options, const Settings& settings) {
  refuse_to_replace_a_saved_run(options, settings);

  Claims claims;
  for (const detail::OptionSpec& option : model.model_options) {
    if (option.kind != detail::ValueKind::path) continue;
    for (const detail::Value& value : option.get()) {
      claims.read(value.text, option.flag);
      // Which files of a folder the model reads is unknown, but one with other columns is not an earlier table.
      for (const TableLayout& table : model.tables) {
        const fs::path file = table.path_in(value.text);
        std::error_code ignored;
        if (!value.text.empty() && fs::exists(file, ignored) && !table.heads(file)) claims.read(file, option.flag);
      }
    }
  }
  for (const fs::path& file : model.inputs) claims.read(file, "the model's input");
  for (const fs::path& file : options.config_files) claims.read(file, options.flag("config"));
  claims.read(manifest_in(settings.resume_dir), "the snapshot");
  claims.read(options.placement_file, "the placement");

  claims.write(manifest_in(settings.snapshot_dir), "the snapshot");
  if (!options.out_dir.empty()) {
    for (const TableLayout& table : model.tables) {
      claims.write(table.path_in(options.out_dir), fmt::format("the table '{}'", table.name));
    }
  }
  for (const fs::path& file : options.results_files()) claims.write(file, "the results");
  claims.write(options.trace_file, "the trace");
  claims.write(options.timeline_file, "the timeline");
  claims.write(options.saved_placement_file, "the placement");
}

}  // namespace

std::deque<FolderLock> claim_outputs(const detail::Declarations& model, const EngineOptions& options,
                                     const Settings& settings) {
  std::deque<FolderLock> locks;
  std::vector<fs::path> locked;
  const auto lock_if_there = [&](const fs::path& folder) {
    std::error_code ignored;
    const auto is_same = [&](const fs::path& other) { return fs::equivalent(folder, other, ignored); };
    if (!fs::is_directory(folder, ignored) || std::ranges::any_of(locked, is_same)) return;
    if (locks.emplace_back(folder, FolderLock::Use::write).refused()) {
      throw InputError(
          fmt::format("{} is in use by another run; wait for it to end, or choose another folder", folder.string()));
    }
    locked.push_back(folder);
  };

  if (settings.branches) refuse_to_write_the_parent(options, settings);
  // The locks come first, since the advice to resume or remove a saved run is wrong for one that is still going.
  for (const fs::path& folder : {options.out_dir, settings.snapshot_dir}) lock_if_there(folder);
  refuse_overwrites(model, options, settings);
  if (std::error_code error; !options.out_dir.empty() && !fs::create_directories(options.out_dir, error) && error) {
    throw InputError(fmt::format("cannot make the folder {}: {}", options.out_dir.string(), error.message()));
  }
  if (std::error_code error;
      !settings.snapshot_dir.empty() && !fs::create_directories(settings.snapshot_dir, error) && error) {
    throw InputError(fmt::format("cannot save snapshots: cannot make the folder {}: {}", settings.snapshot_dir.string(),
                                 error.message()));
  }
  for (const fs::path& folder : {options.out_dir, settings.snapshot_dir}) lock_if_there(folder);
  return locks;
}

}  // namespace tw::engine
