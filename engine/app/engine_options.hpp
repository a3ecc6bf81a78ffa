// The options that every model gets.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/app/command_line.hpp"
#include "engine/app/declarations.hpp"
#include "engine/job/settings.hpp"

namespace tw::engine {

/// Holds the variables of `model.engine_options` for as long as it lives.
class EngineOptions {
 public:
  static constexpr int kMaxThreads = 1024;
  static constexpr int kMaxChannels = 64;

  explicit EngineOptions(detail::Declarations& model);
  EngineOptions(const EngineOptions&) = delete;
  EngineOptions& operator=(const EngineOptions&) = delete;
  ~EngineOptions() { model_.engine_options.clear(); }

  /// Sets the model's variables and these, from the config files and then the command line. After `--help` or
  /// `--version` it sets only `answer`. Throws InputError.
  void parse(const std::vector<std::string>& arguments);
  /// The same, for options that are already split.
  void take(const std::vector<GivenOption>& given);

  /// All but what depends on the host; `threads`, `channels` and `memory_limit_bytes` are 0 unless given. Throws
  /// InputError for options that do not go together, or not with this many ranks.
  [[nodiscard]] Settings settings(int ranks) const;
  [[nodiscard]] std::vector<std::filesystem::path> results_files() const;
  /// The flag by which a user reaches the engine's option of this name.
  [[nodiscard]] std::string flag(std::string_view name) const { return model_.flag_of(option(name)); }

  /// The text that was asked for in place of a run.
  std::string answer;
  std::vector<std::filesystem::path> config_files;
  std::filesystem::path json_file;
  std::filesystem::path out_dir;
  std::filesystem::path trace_file;
  std::filesystem::path timeline_file;
  std::filesystem::path placement_file;
  std::filesystem::path saved_placement_file;
  bool quiet = false;
  // The modes, as the user names them.
  std::string sync = "optimistic";
  std::string preempt = "auto";
  std::string transport = "mpi";
  std::string checkpoint = "auto";

 private:
  template <class T>
  auto add(const char* flag, T& variable, const char* help) -> detail::OptionSpec&;
  void declare_run();
  void declare_modes();
  void declare_files();
  void declare_debugging();
  void apply_debugging(Settings& settings, int ranks) const;
  void apply_snapshots(Settings& settings) const;
  void apply_config(const std::filesystem::path& file);
  [[nodiscard]] const detail::OptionSpec& option(std::string_view name) const;

  detail::Declarations& model_;
  /// Those options whose variables need no translation.
  Settings direct_;
  std::string interrupts_ = "auto";
  std::string safe_window_ = "auto";
  std::string load_sharing_ = "on";
  std::string numa_ = "auto";
  std::string memory_limit_;
  std::filesystem::path branch_dir_;
  double snapshot_at_ = -1;
  double tick_us_ = 0;
  double ipi_latency_us_ = 0;
  std::vector<std::string> trace_lps_;
  bool help_ = false;
  bool version_ = false;
};

}  // namespace tw::engine
