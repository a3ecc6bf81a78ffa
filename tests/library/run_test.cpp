// Runs from settings, in one process.
#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <fstream>
#include <iostream>
#include <numeric>
#include <sstream>
#include <thread>

#include "tests/app/scratch_folder.hpp"
#include "tests/heap_in_use.hpp"
#include "tests/library/relay.hpp"

namespace {

namespace fs = std::filesystem;
using Outcome = tw::RunResult::Outcome;
using relay::kSequential;
using relay::Race;

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

std::string contents(const fs::path& file) { return (std::ostringstream{} << std::ifstream{file}.rdbuf()).str(); }

struct Tick {};

/// Calls the test's own code in its one event, or in `finish`.
class Caller {
 public:
  using Events = tw::Events<Tick>;
  using Code = std::function<void(tw::Context&)>;

  Caller(tw::Context& ctx, const Code& in_event, const Code& in_finish) : in_event_(in_event), in_finish_(in_finish) {
    ctx.schedule(1, Tick{});
  }
  void on(tw::Context& ctx, const Tick& /*tick*/) const {
    if (in_event_) in_event_(ctx);
  }
  void finish(tw::Context& ctx) const {
    if (in_finish_) in_finish_(ctx);
  }

 private:
  const Code& in_event_;
  const Code& in_finish_;
};

tw::RunResult run_code(const tw::RunSettings& settings, const Caller::Code& in_event,
                       const Caller::Code& in_finish = {}) {
  tw::Simulation sim{"caller", "Calls the test"};
  return sim.run(settings, [&](tw::Model& model) { model.add<Caller>(1, in_event, in_finish); });
}

TEST(Library, GivesWhatTheCommandLineGives) {
  const ScratchFolder folder;
  const std::string file = folder.path / "results.json";
  const std::vector<const char*> words{"relay", "--quiet",  "--sync", "sequential", "--seed", "7",      "--end-time",
                                       "30",    "--warmup", "5",      "--pace",     "2",      "--json", file.c_str()};
  Race program;
  testing::internal::CaptureStdout();
  const int status =
      program.sim.run(static_cast<int>(words.size()), words.data(), [&](tw::Model& model) { program.build(model); });
  const std::string text = testing::internal::GetCapturedStdout();
  ASSERT_EQ(status, 0);

  testing::internal::CaptureStdout();
  const tw::RunResult result =
      Race{}.run({.end_time = 30, .warmup = 5, .seed = 7, .threads = 2, .options = {{"--pace", "2"}}});
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  const auto answer_in = [](const std::string& json) { return json.substr(0, json.find("\"layout\"")); };
  EXPECT_EQ(answer_in(result.json), answer_in(contents(file)));
  EXPECT_EQ(result.text, text);
  EXPECT_EQ(result.outcome, Outcome::end_time);
  EXPECT_EQ(result.end_time, 30);
  EXPECT_CONTAINS(result.json, fmt::format("\"digest\": \"{:016x}\"", result.digest));
  EXPECT_CONTAINS(result.json, fmt::format("\"passes\": {},", result["passes"].count));
  EXPECT_CONTAINS(result.json, fmt::format("\"stddev\": {},", result["leg"].stddev));
  EXPECT_CONTAINS(result.json, fmt::format("\"p90\": {},", result["leg"].percentiles.at(90)));
}

TEST(Library, GivesEveryKindOfFigure) {
  const tw::RunResult result = Race{}.run(kSequential);
  const auto& passes = result["passes"];
  const auto& leg = result["leg"];
  EXPECT_NEAR(passes.value, 4 * 19, 10);
  EXPECT_EQ(leg.count, passes.count);
  EXPECT_NEAR(leg.value, 1, 0.1);
  EXPECT_TRUE(0.5 <= leg.min && leg.min < leg.max && leg.max < 1.5);
  ASSERT_EQ(leg.bins.size(), 2U);
  EXPECT_EQ(leg.bins[0] + leg.bins[1], leg.count);
  ASSERT_EQ(passes.series.size(), 2U);
  EXPECT_EQ(passes.series[0].count + passes.series[1].count, passes.count);
  EXPECT_EQ(result["running"].value, 4);
  EXPECT_EQ(result["running"].final, 4);
  EXPECT_EQ(result["share"].value, passes.value / 4);
  EXPECT_TRUE(std::isnan(passes.stddev));
  EXPECT_TRUE(std::isnan(Race{}.run({.end_time = 0.5})["leg"].value));
  EXPECT_THROW(static_cast<void>(result["lap"]), std::out_of_range);
}

TEST(Library, GivesRowsExactlyAsTheyWereRecorded) {
  Race race;
  race.setup.runners = 1;
  const auto rows = race.run({.threads = 2}).rows(race.setup.log);
  ASSERT_GT(rows.size(), relay::kRemarks.size());
  tw::Random random{1, 0, 0};
  double time = 1;
  for (std::size_t lap = 0; lap < rows.size(); time += random.uniform(0.5, 1.5), ++lap) {
    EXPECT_EQ(rows[lap], std::tuple(time, 0U, relay::kRemarks[lap % relay::kRemarks.size()], lap % 2 == 0));
  }
}

TEST(Library, WithAFolderWritesTablesForASpreadsheet) {
  const ScratchFolder folder;
  Race race;
  race.setup.runners = 1;
  const tw::RunResult result = race.run({.options = {{"--out", folder.path}}});
  EXPECT_CONTAINS(contents(folder.path / "log.csv"), ",0,'=1+1,false\n");
  EXPECT_EQ(contents(folder.path / "results.json"), result.json);
  EXPECT_THROW(static_cast<void>(result.rows(race.setup.log)), std::out_of_range);
}

TEST(Library, EachRunBeginsAsTheFirstDid) {
  Race race;
  std::vector<bool> given;
  const auto run = [&](const tw::RunSettings& settings) {
    return race.sim.run(settings, [&](tw::Model& model) {
      given.push_back(race.sim.given("--pace"));
      race.sim.counter("late", "Declared by the build function");
      if (given.back()) race.sim.default_end_time(5);
      if (given.back()) race.sim.counter("late", "A mistake");
      race.build(model);
    });
  };
  const tw::RunResult first = run({});
  EXPECT_CONTAINS(run({.seed = 2, .options = {{"--pace", "3"}}}).message, "'late' is already in use");
  const tw::RunResult third = run({});
  EXPECT_EQ(given, std::vector({false, true, false}));
  EXPECT_EQ(race.setup.pace, 1);
  EXPECT_EQ(third.digest, first.digest);
  EXPECT_EQ(third["late"].count, 0);
}

TEST(Library, RefusesBadSettingsByName) {
  const std::vector<std::pair<tw::RunSettings, const char*>> cases{
      {{.threads = 0}, "--threads must be from 1"},
      {{.end_time = NAN}, "--end-time must be a number"},
      {{.options = {{"--pase", "1"}}}, "did you mean --pace?"},
      {{.options = {{"--pace", "-1"}}}, "--pace must be above 0"},
      {{.seed = 1, .options = {{"--seed", "2"}}}, "--seed is set twice"},
      {{.options = {{"--help", "true"}}}, "--help belongs on a command line"},
      {{.communicator = 5.0}, "not an MPI_Comm"}};
  for (const auto& [settings, cause] : cases) {
    const tw::RunResult result = Race{}.run(settings);
    EXPECT_EQ(result.outcome, Outcome::failed);
    EXPECT_EQ(result.status, 2);
    EXPECT_CONTAINS(result.message, cause);
  }
}

TEST(Library, AFailedRunGivesItsCauseAndNoFigures) {
  Race race;
  const tw::RunResult result = race.run({.threads = 2, .options = {{"--fails-at", "1"}}});
  EXPECT_EQ(result.outcome, Outcome::failed);
  EXPECT_EQ(result.status, 1);
  EXPECT_CONTAINS(result.message, "LP 0 (relay::Runner) failed at time 1");
  EXPECT_THROW(static_cast<void>(result["passes"]), std::runtime_error);
  EXPECT_THROW(static_cast<void>(result.rows(race.setup.log)), std::runtime_error);
  EXPECT_EQ(race.run({.threads = 2}).status, 0);
  EXPECT_EQ(run_code({}, [](tw::Context& ctx) { ctx.stop(); }).outcome, Outcome::stopped);
  EXPECT_EQ(run_code({}, {}).outcome, Outcome::drained);
}

TEST(Library, RefusesARunWithinARun) {
  Race race;
  const tw::RunResult outer = race.sim.run({}, [&](tw::Model& model) {
    EXPECT_CONTAINS(race.run({}).message, "only one at a time");
    race.build(model);
  });
  EXPECT_EQ(outer.digest, race.run({}).digest);
}

// What a run leaves behind.

/// Holds a reference from its constructor on, and takes and drops another in its events.
class Holder {
 public:
  using Events = tw::Events<Tick>;

  Holder(tw::Context& ctx, const std::shared_ptr<int>& shared) : kept_(shared) { ctx.schedule(1, Tick{}); }
  void on(tw::Context& ctx, const Tick& tick) {
    passing_ = passing_ ? nullptr : kept_;
    ctx.require(kept_.use_count() > 1'000'000, "the count is not pinned");
    ctx.send((ctx.self() + 1) % ctx.lp_count(), ctx.random().exponential(1), tick);
  }

 private:
  std::shared_ptr<int> kept_;
  std::shared_ptr<int> passing_;
};

std::map<std::string, std::int64_t> resources() {
  const auto entries = [](const char* folder) { return std::distance(fs::directory_iterator{folder}, {}); };
  const std::string timers = contents("/proc/self/timers");
  std::int64_t mapped_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages;
  const auto heap = tw::tests::heap_in_use();
  return {{"descriptors", entries("/proc/self/fd")},
          {"timers", std::ranges::count(timers, '\n')},
          {"heap bytes", heap.small_bytes + heap.mapped_bytes},
          // The C library reserves address space for a thread's heap in steps of 64 MiB, whenever it sees fit.
          {"mapped pages", (mapped_pages - static_cast<std::int64_t>(heap.arena_bytes / 4096)) % (16 << 10)}};
}

TEST(Library, AThousandRunsLeakNothing) {
  if (std::getenv("GLIBC_TUNABLES") == nullptr) GTEST_SKIP() << "it needs the environment that CTest gives it";
  Race race;
  const std::uint64_t digest = race.run(kSequential).digest;
  const auto run_many = [&](int runs) {
    for (int run = 1; run <= runs; ++run) {
      const bool fails = run % 10 == 0;
      const tw::RunResult result = race.run({.threads = 2, .options = {{"--fails-at", fails ? "1" : "-1"}}});
      ASSERT_EQ(result.status, fails ? 1 : 0);
      ASSERT_TRUE(fails || result.digest == digest);
    }
  };
  run_many(20);
  const auto before = resources();
  run_many(1000);
  const auto after = resources();
  EXPECT_EQ(after.at("descriptors"), before.at("descriptors"));
  EXPECT_EQ(after.at("timers"), before.at("timers"));
  // The least leak, of one block in each run that fails, would be 3200 bytes.
  EXPECT_LT(after.at("heap bytes") - before.at("heap bytes"), 3000);
  EXPECT_LT(after.at("mapped pages") - before.at("mapped pages"), 1000);
}

/// Another thread of the caller's, which does `work` over and over.
std::jthread keep_doing(std::function<void()> work) {
  return std::jthread{[work = std::move(work)](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::yield()) work();
  }};
}

TEST(Library, TheLpsReferencesEndWithTheRun) {
  for (const bool has_thread : {false, true}) {
    const std::jthread other = has_thread ? keep_doing([] {}) : std::jthread{};
    std::weak_ptr<int> made;
    tw::Simulation sim{"holders", "Hold references"};
    const tw::RunResult result = sim.run({.end_time = 50, .threads = 2}, [&](tw::Model& model) {
      const auto shared = std::make_shared<int>(1);
      made = shared;
      model.add<Holder>(8, shared);
    });
    EXPECT_EQ(result.message, "");
    EXPECT_TRUE(made.expired());
  }
}

TEST(Library, AnotherThreadsReferencesAreLeftAlone) {
  auto dropped = std::make_shared<int>(1);
  const std::weak_ptr<int> watcher = dropped;
  const auto copied = std::make_shared<int>(2);
  std::shared_ptr<int> copy;
  std::atomic<int> step{0};
  const std::jthread other = keep_doing([&] {
    if (step != 1) return;
    dropped.reset();
    copy = copied;
    step = 2;
  });
  const tw::RunResult result = run_code({}, [&](tw::Context& /*ctx*/) {
    for (step = 1; step != 2;) std::this_thread::yield();
  });
  EXPECT_EQ(result.warnings, std::vector<std::string>{});
  EXPECT_TRUE(watcher.expired());
  EXPECT_EQ(copied.use_count(), 2);
}

TEST(Library, AnotherThreadMayAllocateAndPrint) {
  Race race;
  const tw::RunResult alone = race.run(kSequential);
  std::size_t lines = 0;
  testing::internal::CaptureStdout();
  {
    std::vector<std::shared_ptr<std::string>> texts(64);
    const std::jthread other = keep_doing([&] {
      texts[lines % texts.size()] = std::make_shared<std::string>(lines % 7 == 0 ? 1 << 20 : 100, 'x');
      std::printf("%zu\n", lines++);
    });
    for (int run = 0; run < 50; ++run) EXPECT_EQ(race.run({.threads = 2}).text, alone.text);
  }
  EXPECT_EQ(std::ranges::count(testing::internal::GetCapturedStdout(), '\n'), lines);
}

int written_by_a_handler = 0;

TEST(Library, LooksForChangedSharedDataOnlyOnRequest) {
  const auto write = [](tw::Context& /*ctx*/) { ++written_by_a_handler; };
  EXPECT_EQ(run_code({}, write).warnings, std::vector<std::string>{});
  EXPECT_CONTAINS(run_code({.watch_shared_data = true}, write).warnings.at(0), "`written_by_a_handler`");
  EXPECT_CONTAINS(run_code({.options = {{"--check", "true"}}}, write).message, "`written_by_a_handler`");
  EXPECT_EQ(Race{}.run({.threads = 2, .watch_shared_data = true}).warnings, std::vector<std::string>{});
}

TEST(Library, FinishMayFillTheCallersContainers) {
  std::vector<int> numbers;
  EXPECT_EQ(run_code({}, {}, [&](tw::Context& /*ctx*/) { numbers.assign(1000, 2); }).status, 0);
  numbers.resize(5000, 1);
  EXPECT_EQ(std::reduce(numbers.begin(), numbers.end()), 6000);
}

std::atomic<int> signals_caught{0};

TEST(Library, TheUsersSignalsStayTheCallers) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
    const auto before = std::signal(signal, [](int /*signal*/) { ++signals_caught; });
    EXPECT_EQ(run_code({}, [&](tw::Context& /*ctx*/) { std::raise(signal); }).outcome, Outcome::drained);
    static_cast<void>(std::signal(signal, before));
  }
  EXPECT_EQ(signals_caught, 5);
}

struct Formatter {
  using Events = tw::Events<Tick>;
  explicit Formatter(tw::Context& ctx) {
    std::cout << std::hex;
    ctx.schedule(1, Tick{});
  }
  static void on(tw::Context& /*ctx*/, const Tick& /*tick*/) { std::cout << 255; }
};

TEST(Library, AConstructorsStreamStateEndsWithTheRun) {
  const auto flags = std::cout.flags();
  tw::Simulation sim{"formatter", "Prints in hex"};
  EXPECT_EQ(sim.run({}, [](tw::Model& model) { model.add<Formatter>(1); }).text, "ff");
  EXPECT_EQ(std::cout.flags(), flags);
}

// Large inputs.

struct Town {
  using Events = tw::Events<>;
  Town(tw::Context& /*ctx*/, const std::vector<char>& /*map*/) {}
};

TEST(LargeInputs, ManyLargeCopiesDrawAWarning) {
  const auto warnings = [](const std::function<void(tw::Model&)>& build) {
    return tw::Simulation{"towns", "Share a map"}.run(kSequential, build).warnings;
  };
  const std::vector<char> map(1 << 20);
  const auto one_at_a_time = [&](const auto& argument) {
    return warnings([&](tw::Model& model) {
      for (int town = 0; town < 70; ++town) model.add<Town>(1, argument);
    });
  };
  EXPECT_CONTAINS(one_at_a_time(map).at(0), "70 calls of add<Town> have copied 70 MiB");
  EXPECT_TRUE(one_at_a_time(std::cref(map)).empty());
  EXPECT_TRUE(warnings([&](tw::Model& model) {
                for (int town = 0; town < 70; ++town) model.add<Town>(1, std::vector<char>(map));
              }).empty())
      << "what is moved is not copied";
  const std::vector<char> world(70 << 20);
  EXPECT_TRUE(warnings([&](tw::Model& model) { model.add<Town>(70, world); }).empty());
}

class MappedInput : public testing::Test {
 protected:
  tw::RunResult run(const fs::path& path, const tw::RunSettings& settings, const Caller::Code& in_event = {}) {
    return sim.run(settings, [&](tw::Model& model) {
      bytes = sim.map_input(path);
      model.add<Caller>(1, in_event, Caller::Code{});
    });
  }

  void SetUp() override { folder.write("input.txt", std::string(10'000, 'x')); }

  ScratchFolder folder;
  fs::path file = folder.path / "input.txt";
  tw::Simulation sim{"mapped", "Reads a file"};
  std::string_view bytes;
};

TEST_F(MappedInput, IsSharedAndReadOnlyAndEndsWithTheRun) {
  const auto print_maps = [&](tw::Context& ctx) { ctx.print("{}\n{}", bytes.size(), contents("/proc/self/maps")); };
  const std::string maps = run(file, {}, print_maps).text;
  EXPECT_TRUE(maps.starts_with("10000\n"));
  const std::size_t name = maps.find(file.string());
  ASSERT_NE(name, std::string::npos);
  EXPECT_CONTAINS(maps.substr(maps.rfind('\n', name), 40), " r--s ");
  EXPECT_EQ(contents("/proc/self/maps").find(file.string()), std::string::npos);

  const auto write = [&](tw::Context& /*ctx*/) { *const_cast<volatile char*>(bytes.data()) = 'y'; };
  EXPECT_CONTAINS(run(file, {}, write).message, "segmentation fault");
}

TEST_F(MappedInput, IsRefusedWithItsCause) {
  EXPECT_CONTAINS(run(folder.path / "none", {}).message, "none: No such file");
  EXPECT_CONTAINS(run(folder.path, {}).message, "must be a regular file");
  EXPECT_CONTAINS(run(file, {.options = {{"--json", file}}}).message, "is the file of the model's input");
  EXPECT_THROW(static_cast<void>(sim.map_input(file)), std::logic_error);
  folder.write("input.txt", "");
  EXPECT_EQ(run(file, {}).status, 0);
  EXPECT_EQ(bytes, "");
}

TEST_F(MappedInput, AChangeDuringTheRunIsReported) {
  const tw::RunResult result = run(file, {}, [&](tw::Context& ctx) {
    fs::resize_file(file, 10);
    ctx.print("{}", bytes.back());
  });
  EXPECT_CONTAINS(result.message, "bus error");
  EXPECT_CONTAINS(result.warnings.at(0), "input.txt was written to during the run");
}

}  // namespace
