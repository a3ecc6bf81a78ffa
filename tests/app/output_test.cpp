#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "engine/app/report.hpp"
#include "engine/output/file_sink.hpp"
#include "tests/app/scratch_folder.hpp"

namespace tw::engine {
namespace {

namespace fs = std::filesystem;

std::string cell(std::string_view text) {
  fmt::memory_buffer row;
  detail::append_text_cell(row, text);
  return fmt::to_string(row);
}

TEST(Cells, QuoteWhatWouldBreakTheRow) {
  EXPECT_EQ(cell("plain text"), "plain text");
  EXPECT_EQ(cell("a,b"), "\"a,b\"");
  EXPECT_EQ(cell("say \"hi\"\n"), "\"say \"\"hi\"\"\n\"");
  EXPECT_EQ(cell(""), "\"\"");
}

TEST(Cells, DisarmFormulasButNotNumbers) {
  for (const std::string text : {"=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "-inf", "-"}) {
    EXPECT_EQ(cell(text), "'" + text);
  }
  EXPECT_EQ(cell("=F(1,2)"), "\"'=F(1,2)\"");
  for (const std::string text : {"-5", "+1.5e-3", "-.5", "a=b", " "}) EXPECT_EQ(cell(text), text);
}

TEST(OutputFile, ReplacesTheEarlierFileOnlyWhenPublished) {
  const ScratchFolder folder;
  folder.write("a", "earlier");
  fs::permissions(folder.path / "a", fs::perms::owner_read | fs::perms::owner_write);
  {
    OutputFile dropped(folder.path / "a");
    dropped.write("dropped");
    dropped.sync();
  }
  EXPECT_EQ(folder.read("a"), "earlier");
  EXPECT_EQ(folder.entries(), 1);

  OutputFile file(folder.path / "a");
  file.write("one ");
  file.flush();
  file.publish();
  file.write("two");
  file.flush();
  EXPECT_EQ(folder.read("a"), "one two");
  EXPECT_EQ(file.length(), 7U);
  EXPECT_EQ(fs::status(folder.path / "a").permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(OutputFile, WritesThroughALink) {
  const ScratchFolder folder;
  fs::create_symlink("real", folder.path / "link");
  OutputFile file(folder.path / "link");
  file.write("text");
  file.flush();
  file.publish();
  EXPECT_TRUE(fs::is_symlink(folder.path / "link"));
  EXPECT_EQ(folder.read("real"), "text");
}

TEST(FileSink, KeepsEarlierTablesUntilAnEventCommits) {
  const ScratchFolder folder;
  folder.write("calls.csv", "earlier");
  FileSink sink("test");
  sink.open_tables(folder.path, {{"calls", {"cell", "cause, if any"}}});
  sink.write(1, "1,busy\n");
  sink.progress({0, 0.1, 0, 5});
  EXPECT_EQ(folder.read("calls.csv"), "earlier");
  sink.progress({1, 0.2, 1, 5});
  EXPECT_EQ(folder.read("calls.csv"), "cell,\"cause, if any\"\n1,busy\n");
}

TEST(ProgressLine, SaysOnlyWhatIsKnown) {
  const ProgressReport earlier{100, 1, 1000, 1000};
  const ProgressReport now{250, 3, 9'001'000, 10'001'000};
  EXPECT_EQ(describe_progress(earlier, now, 10000), "time 250 (2%), 4.5 M events/s, 90% efficient, 2 min 10 s left");
  EXPECT_EQ(describe_progress(earlier, now, HUGE_VAL), "time 250, 4.5 M events/s, 90% efficient");
  EXPECT_EQ(describe_progress(earlier, {100, 2, 1000, 1000}, 200), "time 100 (50%), 0 events/s");
  EXPECT_EQ(describe_progress(now, now, 500), "time 250 (50%)");
}

TEST(Report, FitsOneScreenAndDerivesItsRatiosFromThisRun) {
  detail::Declarations model;
  for (std::uint32_t i = 0; i < 100; ++i)
    model.statistics.push_back({fmt::format("s{}", i), "help",
                                i % 2 == 0 ? detail::StatisticKind::tally : detail::StatisticKind::counter, i / 2});
  Result result;
  result.statistics = Statistics(50, 50);
  result.committed = 1500;
  result.committed_before = 1100;
  result.wall_seconds = 2;
  result.counts = {.processed = 500, .rollbacks = 50, .preempted_rollbacks = 10, .revoked = 100};
  const detail::Population population;
  const Settings settings;
  const Report report{model, population, settings, {}, result};

  EXPECT_LE(std::ranges::count(summary(report), '\n'), 24);
  EXPECT_NE(summary(report).find("and 86 more"), std::string::npos);
  const std::string json = results_json(report);
  for (const char* figure : {"\"event_rate\": 200.0,", "\"efficiency\": 0.8,", "\"rollback_frequency\": 0.1,",
                             "\"revoked_per_committed\": 0.25,", "\"preempted_fraction\": 0.2,"}) {
    EXPECT_NE(json.find(figure), std::string::npos) << figure;
  }
}

}  // namespace
}  // namespace tw::engine
