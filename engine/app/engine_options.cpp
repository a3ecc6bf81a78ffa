#include "engine/app/engine_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tw/types.hpp>
#include <utility>

#include "engine/app/config_file.hpp"
#include "engine/app/lp_ranges.hpp"
#include "engine/app/option_values.hpp"
#include "engine/app/spelling.hpp"
#include "engine/app/version.hpp"

namespace tw::engine {
namespace {

using detail::OptionSpec;

void limit(OptionSpec& option, long double minimum, std::optional<long double> maximum = std::nullopt) {
  option.minimum = minimum;
  option.maximum = maximum;
}

/// An option's choices are listed in the order of its enumeration.
template <class Mode>
Mode mode_of(const OptionSpec& option) {
  return static_cast<Mode>(std::ranges::find(option.choices, option.get().front().text) - option.choices.begin());
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> words;
  for (std::size_t start = 0; (start = text.find_first_not_of(", \t", start)) != std::string_view::npos;) {
    start += words.emplace_back(text.substr(start, text.find_first_of(", \t", start) - start)).size();
  }
  return words;
}

}  // namespace

EngineOptions::EngineOptions(detail::Declarations& model) : model_(model) {
  declare_run();
  declare_modes();
  declare_debugging();
  declare_files();
}

template <class T>
auto EngineOptions::add(const char* flag, T& variable, const char* help) -> OptionSpec& {
  return model_.engine_options.emplace_back(detail::describe_option(flag, variable, help));
}

void EngineOptions::declare_run() {
  direct_.end_time = model_.default_end_time;
  direct_.threads = direct_.channels = 0;
  limit(add("--end-time", direct_.end_time, "Events at or after this time do not run"), 0);
  limit(add("--warmup", direct_.warmup, "Statistics ignore events before this time"), 0);
  add("--seed", direct_.seed, "Seed of the random numbers");
  limit(add("--threads", direct_.threads, "Workers in each rank; by default its share of the cores"), 1, kMaxThreads);
  add("--memory-limit", memory_limit_, "Memory for each rank, such as 256M; by default its share of the host's");
}

void EngineOptions::declare_modes() {
  add("--sync", sync, "Whether to speculate").choices = {"optimistic", "sequential"};
  add("--preempt", preempt, "How a running event is interrupted").choices = {"auto", "off", "poll", "tick", "ipi"};
  limit(add("--tick-us", tick_us_, "Microseconds between extra ticks; by default what is cheap"), 10, 1e7);
  limit(add("--tick-alpha", direct_.tick_alpha, "Tick where engine calls are 1 + X periods apart"), -1);
  limit(add("--ipi-latency-us", ipi_latency_us_, "Microseconds that an interrupt takes to arrive"), 0.001, 1e7);
  limit(add("--ipi-beta", direct_.ipi_beta, "Factor on the least time left that is worth an interrupt"), 1, 1e6);
  add("--interrupts", interrupts_, "What delivers ticks and IPIs").choices = {"auto", "signal", "kmod"};
  add("--transport", transport, "What carries events between ranks").choices = {"mpi", "ucx", "ofi"};
  limit(add("--channels", direct_.channels, "Channels from each rank to the others; by default one for 16 workers"), 1,
        kMaxChannels);
  add("--checkpoint", checkpoint, "How state is saved").choices = {"auto", "full", "diff", "pages", "hooks", "pebs"};
  limit(add("--checkpoint-interval", direct_.checkpoint_interval, "Events between checkpoints; by default adaptive"),
        1);
  add("--safe-window", safe_window_, "Run events unlogged within the learned lookahead").choices = {"auto", "off"};
  add("--load-sharing", load_sharing_, "Place and move LPs by their load").choices = {"on", "off"};
  add("--numa", numa_, "Put state and mail on the NUMA node of their worker").choices = {"auto", "off"};
  limit(add("--numa-daemons", direct_.numa_daemons, "Threads that move pages between NUMA nodes"), 0, 64);
  limit(add("--numa-period", direct_.numa_period_seconds, "Seconds between their passes"), 0.001, 86400);
}

void EngineOptions::declare_debugging() {
  add("--check", direct_.check, "Run each event twice, and fail at the first that does not repeat itself");
  add("--trace", trace_file, "List the committed events in this CSV file");
  add("--timeline", timeline_file, "Write what each worker did, and when, to this file for Perfetto");
  add("--trace-lps", trace_lps_, "Only these LPs in the trace and the timeline, such as 3,10-19");
  limit(add("--trace-from", direct_.chosen.from, "Only events at or after this time"), 0);
  limit(add("--trace-until", direct_.chosen.until, "Only events before this time"), 0);
}

void EngineOptions::apply_debugging(Settings& settings, int ranks) const {
  settings.trace = !trace_file.empty();
  settings.timeline = !timeline_file.empty();
  settings.chosen.lps = parse_lp_ranges(trace_lps_, flag("trace-lps"));
  for (const char* name : {"trace-lps", "trace-from", "trace-until"}) {
    if (option(name).given && !settings.sees_every_event()) {
      throw InputError(fmt::format("{} needs {} FILE or {} FILE", flag(name), flag("trace"), flag("timeline")));
    }
  }
  if (settings.chosen.until <= settings.chosen.from) {
    throw InputError(fmt::format("{} must be later than {}", flag("trace-until"), flag("trace-from")));
  }
  if (!settings.check) return;
  if (ranks > 1 || settings.threads > 1 || (option("sync").given && settings.sync != Sync::sequential)) {
    throw InputError(flag("check") + " runs sequentially: on one thread, in one process");
  }
  settings.sync = Sync::sequential;
  settings.checkpoint = CheckpointMode::full;
}

void EngineOptions::declare_files() {
  add("--json", json_file, "Write the results to this file");
  add("--out", out_dir, "Write results.json and a CSV file for each table to this folder");
  add("--snapshot", direct_.snapshot_dir, "Save the run in this folder on SIGUSR1, and then end");
  limit(add("--snapshot-every", direct_.snapshot_every_seconds, "Also save it every X seconds"), 0.001, 1e9);
  limit(add("--snapshot-at", snapshot_at_, "Save it once all events before this time have run, and go on"), 0);
  add("--resume", direct_.resume_dir, "Continue the run that is saved in this folder");
  add("--branch", branch_dir_, "The same, but the seed, the warm-up and the branchable options may differ");
  add("--save-placement", saved_placement_file, "Write which worker had each LP at the end to this file");
  add("--placement", placement_file, "Start each LP where this file says, and keep it on that rank");
  add("--config", config_files, "Read options from files of 'option = value' lines");
  add("--quiet", quiet, "Print only the model's own text");
  add("--help", help_, "Print this help");
  add("--version", version_, "Print the version");
}

void EngineOptions::apply_snapshots(Settings& settings) const {
  for (const char* name : {"snapshot-every", "snapshot-at"}) {
    if (option(name).given && !option("snapshot").given) {
      throw InputError(fmt::format("{} needs {} DIR", flag(name), flag("snapshot")));
    }
  }
  if (std::isinf(snapshot_at_)) throw InputError(flag("snapshot-at") + " needs a finite time");
  if (option("snapshot-at").given) settings.snapshot_at = std::abs(snapshot_at_);  // It may be -0.
  settings.tables_dir = out_dir;
  if (!option("branch").given) return;
  if (option("resume").given) throw InputError(fmt::format("give {} or {}, not both", flag("resume"), flag("branch")));
  settings.resume_dir = branch_dir_;
  settings.branches = true;
}

const OptionSpec& EngineOptions::option(std::string_view name) const {
  return *model_.find(fmt::format("--tw-{}", name));
}

void EngineOptions::parse(const std::vector<std::string>& arguments) { take(split_command_line(model_, arguments)); }

void EngineOptions::take(const std::vector<GivenOption>& given) {
  const auto apply = [&](const OptionSpec* only) {
    for (const auto& [each, words] : given) {
      if (only == nullptr || each == only) assign(*each, words, model_.flag_of(*each));
    }
  };
  for (const char* name : {"help", "version", "config"}) apply(&option(name));
  if (std::exchange(help_, false)) {
    answer = help_text(model_);
  } else if (version_) {
    answer = fmt::format("{} (TimeWarp {})\n", model_.name, version());
  } else {
    for (const std::filesystem::path& file : config_files) apply_config(file);
    apply(nullptr);
  }
}

void EngineOptions::apply_config(const std::filesystem::path& file) {
  std::map<const OptionSpec*, int> lines;
  for (const ConfigEntry& entry : read_config(file)) {
    const std::string place = fmt::format("{}:{}", file.string(), entry.line);
    std::string name = entry.key.starts_with("--") ? entry.key : "--" + entry.key;
    if (model_.find(name) == nullptr) std::ranges::replace(name, '_', '-');
    if (model_.find(name) == nullptr) name = lower_case(name);
    OptionSpec* found = model_.find(name);
    if (found == nullptr) {
      throw InputError(fmt::format("{}: unknown option '{}'; {}", place, entry.key, advice_on(name, model_)));
    }
    const std::string label = fmt::format("{}: {}", place, entry.key);
    if (found == &option("config") || found == &option("help") || found == &option("version")) {
      throw InputError(label + " belongs on the command line");
    }
    if (const auto [earlier, first] = lines.emplace(found, entry.line); !first) {
      throw InputError(fmt::format("{} is already set on line {}", label, earlier->second));
    }
    assign(*found, found->list && entry.bare ? split_list(entry.values.front()) : entry.values, label);
  }
}

std::vector<std::filesystem::path> EngineOptions::results_files() const {
  std::vector<std::filesystem::path> files;
  if (!out_dir.empty()) files.push_back(out_dir / "results.json");
  if (!json_file.empty()) files.push_back(json_file);
  return files;
}

Settings EngineOptions::settings(int ranks) const {
  Settings result = direct_;
  if (!option("end-time").given) result.end_time = model_.default_end_time;
  result.sync = mode_of<Sync>(option("sync"));
  result.preempt = mode_of<Preempt>(option("preempt"));
  result.interrupts = mode_of<tw::preempt::InterrupterKind>(option("interrupts"));
  result.transport = mode_of<comm::TransportKind>(option("transport"));
  result.checkpoint = mode_of<CheckpointMode>(option("checkpoint"));
  result.safe_window = safe_window_ == "auto";
  result.load_sharing = load_sharing_ == "on";
  result.numa = numa_ == "auto";
  result.reports_placement = !saved_placement_file.empty();
  result.memory_limit_bytes = option("memory-limit").given ? parse_size(memory_limit_, flag("memory-limit")) : 0;
  if (option("tick-us").given) result.tick_us = tick_us_;
  if (option("ipi-latency-us").given) result.ipi_latency_us = ipi_latency_us_;

  for (const char* name :
       {"json", "out", "snapshot", "resume", "branch", "trace", "timeline", "placement", "save-placement"}) {
    if (option(name).given && value_text(option(name)).empty()) throw InputError(flag(name) + " needs a path");
  }
  apply_snapshots(result);
  apply_debugging(result, ranks);
  if (result.sync == Sync::sequential && ranks > 1) {
    throw InputError(fmt::format("{} sequential runs in one process, but {} ranks were started", flag("sync"), ranks));
  }
  if (result.sync == Sync::sequential && result.threads > 1) {
    throw InputError(
        fmt::format("{} sequential runs on one thread, but {} is {}", flag("sync"), flag("threads"), result.threads));
  }
  if (result.transport != comm::TransportKind::mpi && ranks == 1) {
    throw InputError(fmt::format("{} {} has no ranks to connect; start two or more with mpirun or srun",
                                 flag("transport"), transport));
  }
  return result;
}

}  // namespace tw::engine
