#include "engine/app/run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <optional>

#include "engine/app/agreement.hpp"
#include "engine/app/engine_options.hpp"
#include "engine/app/figures.hpp"
#include "engine/app/file_claims.hpp"
#include "engine/app/host_share.hpp"
#include "engine/app/input_files.hpp"
#include "engine/app/mapped_inputs.hpp"
#include "engine/app/option_values.hpp"
#include "engine/app/placement_file.hpp"
#include "engine/app/report.hpp"
#include "engine/app/result_values.hpp"
#include "engine/app/value_sink.hpp"
#include "engine/app/version.hpp"
#include "engine/host/other_threads.hpp"
#include "engine/job/exit_status.hpp"
#include "engine/output/file_sink.hpp"
#include "engine/run/process_hooks.hpp"
#include "engine/run/user_signals.hpp"
#include "engine/state/model_heap.hpp"

namespace tw::engine {
namespace {

namespace fs = std::filesystem;
using enum detail::StatisticKind;

void print_error(std::string_view program, std::string_view message) {
  if (message.ends_with('\n')) message.remove_suffix(1);
  if (!message.empty()) write_fully(STDERR_FILENO, fmt::format("{}: {}\n", program, message));
}

class Run {
 public:
  Run(detail::Declarations& model, const Request& request, comm::Cluster& cluster, std::optional<UserSignals>& signals,
      const void* caller_frame)
      : model_(model),
        request_(request),
        cluster_(cluster),
        signals_(signals),
        caller_frame_(caller_frame),
        options_(model),
        sink_(model.name) {}

  Error execute(const std::function<void(Model&)>& build) {
    if (passes([&] { parse(); }) && all_have_one_task()) {
      if (!options_.answer.empty()) {
        if (is_rank_0()) save([&] { print(options_.answer); });
      } else if (passes([&] { build_model(build); }) && same_on_all_ranks(facts()) && take_placement() &&
                 passes([&] { open_files(); })) {
        simulate_and_report();
      }
    }
    if (is_rank_0() && is_program()) print_error(model_.name, error_.message);
    if (!is_program()) {
      request_.values->warnings = sink_.warnings();
      share_values(cluster_, *request_.values);
    }
    // A launcher kills the job when any rank exits with a failure, so all wait here until rank 0 has written
    // everything.
    return from_rank_0(cluster_, error_);
  }

 private:
  [[nodiscard]] bool is_rank_0() const { return cluster_.rank() == 0; }
  [[nodiscard]] bool is_program() const { return request_.values == nullptr; }

  bool passes(const std::function<void()>& step) {
    error_ = attempt_together(cluster_, step);
    return error_.status == kStatusDone;
  }

  bool all_have_one_task() { return same_on_all_ranks({{"the task", options_.answer.empty() ? "run" : "answer"}}); }

  bool same_on_all_ranks(const std::vector<Fact>& mine) {
    error_ = compare_across_ranks(cluster_, mine);
    return error_.status == kStatusDone;
  }

  void parse() {
    model_.check();
    request_.set_options(options_);
    if (!options_.answer.empty()) return;
    settings_ = options_.settings(cluster_.size());
    if (is_program()) signals_.emplace(model_.name, is_rank_0(), !settings_.snapshot_dir.empty());
    sink_.watch_for_hangup(UserSignals::received());
    // Before the engine has started any of its own.
    caller_has_threads_ = has_other_threads();
    mapped_inputs_.fit_within(settings_.memory_limit_bytes);
    host_ = examine_host();
  }

  void build_model(const std::function<void(Model&)>& build) {
    std::optional<MutedStreams> muted;
    if (!is_rank_0() && is_program()) muted.emplace();
    Model model(population_);
    const auto end_build = [&] {
      model_.mapped_inputs = nullptr;
      mapped_inputs_.drop_pages();
      flush_standard_streams();
      for (const std::string& warning : model_.warnings) {
        if (is_rank_0()) sink_.warn(warning);
      }
    };
    try {
      const BuildScope building;
      model_.mapped_inputs = &mapped_inputs_;
      build(model);
      population_.close();
      if (std::string copies = population_.warning_of_copies(); !copies.empty()) model_.warnings.push_back(copies);
    } catch (...) {
      end_build();
      throw;
    }
    end_build();
    model_.check();
    // The build function may have set the default end time.
    settings_ = options_.settings(cluster_.size());
    for (const Selection::Range& range : settings_.chosen.lps) {
      if (range.last < population_.size()) continue;
      throw InputError(fmt::format("cannot trace LP {}: the model has {} LPs", range.last, population_.size()));
    }
    if (const Statistic* series = first_overlong_series(model_, settings_.end_time);
        series != nullptr && std::isfinite(settings_.end_time)) {
      throw InputError(
          fmt::format("a series may have at most {} periods, and that of '{}' needs more to reach time {} "
                      "in periods of {}",
                      SeriesTrack::kMostPeriods, series->name, settings_.end_time, series->period));
    }
    const bool compared = cluster_.size() > 1 || !settings_.snapshot_dir.empty() || !settings_.resume_dir.empty();
    if (compared) inputs_ = describe_inputs(model_.inputs);
  }

  /// All that the ranks must have in common.
  [[nodiscard]] std::vector<Fact> facts() const {
    std::vector<Fact> all{{"the program", fmt::format("{} {}", model_.name, version())}};
    for (const detail::OptionSpec& option : model_.model_options) all.push_back({option.flag, value_text(option)});
    for (const detail::OptionSpec& option : model_.engine_options) {
      if (option.flag == "--config" || option.flag == "--memory-limit") continue;
      all.push_back({model_.flag_of(option), value_text(option)});
    }
    all.push_back({"the hash of the events' types", fmt::format("{:016x}", hash_of_event_types())});
    all.insert(all.end(), inputs_.begin(), inputs_.end());
    all.push_back({"the end time", fmt::format("{}", settings_.end_time)});
    all.push_back({"the number of LPs", fmt::format("{}", population_.size())});
    all.push_back({"the hash of the LPs' types", fmt::format("{:016x}", hash_of_lp_types(population_))});
    all.push_back({"the list of results", model_.describe_results()});
    return all;
  }

  /// All that a snapshot must have in common with this run, beyond what the engine knows.
  [[nodiscard]] std::vector<Fact> identity() const {
    std::vector<Fact> all{{"the model", model_.name}};
    for (const detail::OptionSpec& option : model_.model_options)
      all.push_back({option.flag, normal_value_text(option), !option.given, option.branchable});
    all.insert(all.end(), inputs_.begin(), inputs_.end());
    all.push_back({"the list of results", model_.describe_results()});
    return all;
  }

  /// Only rank 0 reads the file, so the ranks cannot differ.
  bool take_placement() {
    if (options_.placement_file.empty()) return true;
    const int threads = settings_.sync == Sync::sequential ? 1 : settings_.threads;
    GivenPlacement given;
    const auto read = [&] {
      if (is_rank_0()) given = read_placement(options_.placement_file, placed_run(threads));
    };
    if (!passes(read)) return false;
    given = from_rank_0(cluster_, std::move(given));
    settings_.threads = given.threads;
    settings_.placement = std::move(given.placement);
    return true;
  }

  [[nodiscard]] PlacedRun placed_run(int threads) const { return {model_.name, population_, cluster_.size(), threads}; }

  void open_files() try {
    if (!is_rank_0()) return;
    locks_ = claim_outputs(model_, options_, settings_);
    const fs::path& folder = options_.out_dir;
    for (const fs::path& file : options_.results_files()) OutputFile::check(file);
    if (settings_.timeline) OutputFile::check(options_.timeline_file);
    if (settings_.reports_placement) OutputFile::check(options_.saved_placement_file);
    if (settings_.trace) sink_.open_trace(options_.trace_file);
    if (!folder.empty()) sink_.open_tables(folder, model_.tables);
  } catch (const std::runtime_error& error) {
    throw InputError(error.what());
  }

  void simulate_and_report() {
    const std::string warning = share_host(cluster_, host_, settings_);
    mapped_inputs_.fit_within(settings_.memory_limit_bytes);
    if (!warning.empty()) sink_.warn(warning);
    if (is_rank_0() && settings_.warmup > 0 && settings_.warmup >= settings_.end_time) {
      sink_.warn(
          fmt::format("the warm-up of {} lasts the whole run, which ends at {}", settings_.warmup, settings_.end_time));
    }
    if (is_rank_0() && !options_.quiet) sink_.show_progress(settings_.end_time);
    settings_.watch_shared_data = request_.watch_shared_data || settings_.check;
    settings_.releases_lps = !settings_.watch_shared_data;
    settings_.caller_has_threads = settings_.releases_lps && caller_has_threads_;
    settings_.caller_frame = caller_frame_;
    const TrackPlan tracks = model_.track_plan();
    const bool writes_tables = !options_.out_dir.empty();
    if (!is_program()) values_.emplace(sink_, writes_tables ? 0 : model_.tables.size());
    OutputSink& sink = values_ ? static_cast<OutputSink&>(*values_) : sink_;
    Result result;
    try {
      result = simulate({settings_, population_, model_.count(counter), model_.count(tally),
                         static_cast<std::uint32_t>(model_.tables.size()), writes_tables || !is_program(), cluster_,
                         sink, UserSignals::received(), identity(), model_.tracks != 0 ? &tracks : nullptr});
    } catch (const comm::Unavailable& error) {
      result.status = kStatusBadInput;
      result.message = error.what();
    }
    if (!result.exit_hazard.empty() && is_program()) {
      report_crash_after_run(fmt::format("{}: crashed or hung after the run{}", model_.name, result.exit_hazard));
    }
    sink_.hide_progress();
    warn_of_changed_input();
    error_ = {result.status, result.message};
    if (is_rank_0() && result.status != kStatusBadInput) report(result);
  }

  void warn_of_changed_input() {
    const std::string mine = mapped_inputs_.changed_file();
    const Error first = first_error(cluster_, {mine.empty() ? kStatusDone : kStatusBadInput, mine});
    if (!first || !is_rank_0()) return;
    sink_.warn(
        fmt::format("the input {} was written to during the run, so the answer may be neither that of the old "
                    "file nor that of the new",
                    first.message));
  }

  void report(Result& result) {
    if (!save([&] { sink_.finish(); })) result.outcome = Outcome::failed;
    if (result.outcome != Outcome::failed) warn_of_early_end(result);
    if (const Statistic* series = first_overlong_series(model_, result.end_time)) {
      sink_.warn(fmt::format("the series of '{}' stops after {} periods, before the end of the run", series->name,
                             SeriesTrack::kMostPeriods));
    }
    result.statistics.merge(Statistics(model_.count(counter), model_.count(tally)));
    const Report report{model_, population_, settings_, layout(result), result, sink_.warnings()};
    for (const fs::path& path : options_.results_files()) {
      save_file(path, [&](OutputFile& file) { file.write(results_json(report)); });
    }
    if (settings_.reports_placement) {
      save_file(options_.saved_placement_file, [&](OutputFile& file) {
        file.write(placement_text(placed_run(settings_.threads), result.profile.placement));
      });
    }
    if (settings_.timeline) {
      save_file(options_.timeline_file, [&](OutputFile& file) { write_timeline(report, file); });
      if (std::ranges::count(result.profile.timeline, TimelineRecord::Kind::full, &TimelineRecord::kind) != 0) {
        sink_.warn(
            fmt::format("the timeline stops early, since the workers share {} records; choose others with "
                        "--trace-from, --trace-until or --trace-lps",
                        kMostTimelineRecords));
      }
    }
    if (values_) *request_.values = result_values(report, *values_);
    if (options_.quiet || result.outcome == Outcome::failed) return;
    save([&] { print(fmt::format("{}{}", sink_.in_mid_line() ? "\n" : "", summary(report))); });
  }

  void warn_of_early_end(const Result& result) {
    // A warm-up that lasts to the end time has drawn its warning already, and a saved run will go on.
    if (result.end_time < settings_.warmup && settings_.warmup < settings_.end_time &&
        result.status != kStatusSnapshot) {
      sink_.warn(
          fmt::format("the run ended at time {}, within the warm-up of {}, so its counters and tallies are empty",
                      result.end_time, settings_.warmup));
    }
    if (settings_.snapshot_at && !result.saved && result.status != kStatusSnapshot) {
      sink_.warn(fmt::format("the run ended at time {}, so it was not saved at time {}", result.end_time,
                             *settings_.snapshot_at));
    } else if (!settings_.snapshot_dir.empty() && !settings_.snapshot_at && !result.saved) {
      sink_.warn(
          fmt::format("no snapshot was saved in {}: a run saves on SIGUSR1 or every {} seconds, and not at its end",
                      settings_.snapshot_dir.string(), options_.flag("snapshot-every")));
    }
  }

  void save_file(const fs::path& path, const std::function<void(OutputFile&)>& fill) {
    save([&] {
      OutputFile file(path);
      fill(file);
      file.sync();
      file.publish();
    });
  }

  [[nodiscard]] RunLayout layout(const Result& result) const {
    if (settings_.sync == Sync::sequential) return {1, 1, "sequential", "none", "off", "none", "none", "none"};
    return {cluster_.size(),
            settings_.threads,
            options_.sync,
            cluster_.size() > 1 ? options_.transport : "none",
            options_.preempt,
            result.interrupts.empty() ? "none" : result.interrupts,
            options_.checkpoint,
            settings_.progress == Progress::dedicated ? "dedicated" : "shared",
            cluster_.size() > 1 ? settings_.channels : 0};
  }

  void print(std::string_view text) {
    sink_.write(kStandardOutput, text);
    sink_.flush();
  }

  /// A write that fails ends the run with status 3, unless the model has failed already. Later ones are still tried.
  bool save(const std::function<void()>& write) try {
    write();
    return true;
  } catch (const std::runtime_error& error) {
    if (error_.status != kStatusModelFault) error_.status = kStatusNoResource;
    if (error_.message.find(error.what()) == std::string::npos) {
      error_.message += error_.message.empty() ? error.what() : fmt::format("\n{}: {}", model_.name, error.what());
    }
    return false;
  }

  detail::Declarations& model_;
  const Request& request_;
  comm::Cluster& cluster_;
  std::optional<UserSignals>& signals_;
  const void* caller_frame_;
  EngineOptions options_;
  Settings settings_;
  Host host_;
  bool caller_has_threads_ = false;
  /// They outlast the LPs' arguments, which may point into them.
  MappedInputs mapped_inputs_;
  detail::Population population_;
  std::vector<Fact> inputs_;
  /// They outlast the files of `sink_`.
  std::deque<FolderLock> locks_;
  FileSink sink_;
  std::optional<ValueSink> values_;
  Error error_;
};

/// Release and acquire: a run sees what the last one left in the engine's statics.
constinit std::atomic<bool> run_is_under_way{false};

[[gnu::noinline]] Error join_and_run(detail::Declarations& model, const Request& request,
                                     const std::function<void(Model&)>& build, const void* caller_frame) {
  // Declared first, so that a late signal cannot kill a rank that is only leaving the cluster.
  RunHooks hooks;
  std::optional<UserSignals> signals;
  std::unique_ptr<comm::Cluster> cluster;
  try {
    cluster = request.communicator.has_value() ? comm::join_cluster(request.communicator) : comm::join_cluster();
    hooks.ignore_write_signals();
    return Run(model, request, *cluster, signals, caller_frame).execute(build);
  } catch (...) {
    Error error = error_from_exception();
    // The other ranks are waiting for something that this one will never send.
    const bool ends_job = cluster && cluster->size() > 1;
    if (ends_job || request.values == nullptr) print_error(model.name, error.message);
    if (ends_job) cluster->abort(error.status);
    return error;
  }
}

}  // namespace

RunClaim::RunClaim() : granted_(!run_is_under_way.exchange(true, std::memory_order_acquire)) {}

RunClaim::~RunClaim() {
  if (granted_) run_is_under_way.store(false, std::memory_order_release);
}

Error RunClaim::refusal() const {
  return granted_ ? Error{}
                  : Error{kStatusBadInput, "a run is under way in this process, which can have only one at a time"};
}

// The stack is watched from this frame up. On AArch64 that takes in the frame's own variables, so the run keeps its
// variables in the next frame, and neither function is inlined.
[[gnu::noinline]] Error run_model(detail::Declarations& model, const Request& request,
                                  const std::function<void(Model&)>& build) {
  const ModelHeap::Recording recording{false};
  return join_and_run(model, request, build, __builtin_frame_address(0));
}

int run_program(detail::Declarations& model, const std::vector<std::string>& arguments,
                const std::function<void(Model&)>& build) {
  const RunClaim claim;
  if (const Error refusal = claim.refusal()) {
    print_error(model.name, refusal.message);
    return refusal.status;
  }
  return run_model(model, {[&](EngineOptions& options) { options.parse(arguments); }}, build).status;
}

}  // namespace tw::engine
