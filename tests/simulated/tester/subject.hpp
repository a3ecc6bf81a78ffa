// A generated model as the engine runs it, and the comparison of what comes out with the right answer.
#pragma once

#include <atomic>
#include <tw/context.hpp>

#include "tests/simulated/tester/oracle.hpp"

namespace tw::simulated {

struct EngineWorld {
  using Context = tw::Context;
  using Timer = tw::Timer;
  using Guard = Unpreemptible;

  /// What this event is to suffer for being doomed, which depends on its step alone.
  [[nodiscard]] Mishap begin(Context& ctx, const Step& step) const;
  void end(const Step& step) const;
  /// Virtual time on a simulated machine, and about as much real time elsewhere.
  static void work(std::int64_t ns);
  void suffer(Context& ctx, Mishap mishap) const;

  const Plan& plan;
  Oracle& oracle;
  Table<LpId, std::uint64_t> table = {};
  Counter counter = {};
  Tally tally = {};
  /// What a glutton asks for.
  std::size_t feast_bytes = 0;
};

/// Adds the plan's LPs.
void populate(detail::Population& population, const EngineWorld& world);

class Subject final : public engine::OutputSink {
 public:
  explicit Subject(Plan plan);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const Answer& answer() const { return answer_; }
  Oracle& oracle() { return oracle_; }

  /// Before each run. Completes `settings` from the plan.
  void prepare(engine::Settings& settings);
  engine::Job job(const engine::Settings& settings, comm::Cluster& cluster, const std::atomic<int>& signal);
  [[nodiscard]] bool has_snapshot() const { return has_snapshot_; }

  /// Both end the process through `fail_run` on any difference. A run that was cut short has written a beginning of
  /// the right output.
  void check_complete(const engine::Result& result) const;
  void check_cut_short() const;

  void write(std::uint32_t stream, std::string_view text) override { streams_.at(stream) += text; }
  void flush() override { stalled = false; }
  [[nodiscard]] std::size_t backlog_bytes() const override { return stalled ? std::size_t{1} << 30 : 0; }
  void progress(const engine::ProgressReport& /*report*/) override {}
  void warn(std::string_view /*message*/) override {}
  std::vector<engine::TableMark> mark_tables() override;
  void continue_tables(const std::vector<engine::TableMark>& marks) override;

  /// Whether the sink pretends to have a backlog.
  bool stalled = false;

 private:
  Plan plan_;
  Answer answer_;
  Oracle oracle_{answer_};
  EngineWorld world_{plan_, oracle_};
  detail::Population population_;
  Streams streams_;
  bool has_snapshot_ = false;
};

}  // namespace tw::simulated
