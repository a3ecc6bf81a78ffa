// tw-calibrate: measures what ticks and IPIs cost on this host, and prints the settings as a config file.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>
#include <string>

#include "tools/calibrate/probe.hpp"
#include "tools/calibrate/suggestion.hpp"

namespace tw::calibrate {
namespace {

constexpr int kBadOption = 2;
constexpr int kNoResource = 3;
constexpr int kIpisPerRound = 100;

struct Options {
  std::string interrupts = "auto";
  double overhead_percent = 2;
  bool overhead_given = false;
  int rounds = 15;
};

preempt::InterrupterKind kind_named(std::string_view name) {
  if (name == "signal") return preempt::InterrupterKind::signal;
  return name == "kmod" ? preempt::InterrupterKind::kmod : preempt::InterrupterKind::automatic;
}

void calibrate(const Options& options) {
  const auto interrupter = preempt::make_interrupter(kind_named(options.interrupts));
  const auto line = interrupter->attach();
  const std::vector<TickCost> costs = measure_ticks(
      *line, {20'000, 50'000, 100'000, 200'000, 500'000, 1'000'000, 2'000'000, 5'000'000}, options.rounds);
  const Latency latency = measure_latency(*line, options.rounds * kIpisPerRound);

  fmt::print("# Measured with --interrupts {}\n#\n# period (us)  overhead (%)\n", interrupter->name());
  for (const TickCost& cost : costs) fmt::print("# {:11}  {:12.1f}\n", cost.period_ns / 1000, 100 * cost.overhead);
  fmt::print("#\n# IPI latency (us): median {:.1f}, 99th percentile {:.1f}\n", latency.median_ns / 1000,
             latency.p99_ns / 1000);

  const Suggestion defaults{interrupter->affordable_tick_period_ns(), static_cast<double>(interrupter->latency_ns())};
  const Suggestion chosen =
      suggest(costs, latency.median_ns, options.overhead_percent / 100, options.overhead_given, defaults);
  for (const std::string& note : chosen.notes) fmt::print("# {}\n", note);
  fmt::print("tick-us = {}\nipi-latency-us = {:.1f}\n", chosen.tick_period_ns / 1000, chosen.latency_ns / 1000);
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the settings");
}

int run(int argc, char** argv) {
  Options options;
  CLI::App app{"Measures ticks and IPIs on this host, and prints a file for a model's --config.", "tw-calibrate"};
  app.set_version_flag("--version", "tw-calibrate (TimeWarp " TW_VERSION ")", "Print the version");
  app.option_defaults()->always_capture_default();
  app.add_option("--interrupts", options.interrupts, "The interrupter to measure")
      ->check(CLI::IsMember({"auto", "signal", "kmod"}));
  app.add_option("--overhead-percent", options.overhead_percent, "The most that ticks may cost")
      ->check(CLI::Range(0.01, 100.0));
  app.add_option("--rounds", options.rounds, "Repetitions of each measurement")->check(CLI::Range(1, 1000));
  try {
    app.parse(argc, argv);
    if (std::isnan(options.overhead_percent)) throw CLI::ValidationError("--overhead-percent", "not a number");
    options.overhead_given = app.count("--overhead-percent") != 0;
    calibrate(options);
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadOption;
  } catch (const std::exception& error) {
    fmt::print(stderr, "tw-calibrate: {}\n", error.what());
    return dynamic_cast<const preempt::Unavailable*>(&error) != nullptr ? kBadOption : kNoResource;
  }
}

}  // namespace
}  // namespace tw::calibrate

int main(int argc, char** argv) { return tw::calibrate::run(argc, argv); }
