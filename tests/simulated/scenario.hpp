// Runs a small, scripted model on the simulated cluster.
#pragma once

#include <gtest/gtest.h>

#include "tests/engine/null_sink.hpp"
#include "tests/simulated/machine/machine.hpp"
#include "tests/simulated/machine/node.hpp"

namespace tw::simulated {

struct Tick {};
struct Parcel {
  std::array<std::byte, 20'000> bytes;
};

/// What the LPs of a scenario do: `start` in the constructor, `tick` for each Tick, and `finish` at the end.
struct Script {
  std::function<void(Context&)> start;
  std::function<void(Context&)> tick;
  std::function<void(Context&)> finish = [](Context& /*ctx*/) {};
};

template <bool Movable>
struct Scripted {
  using Events = tw::Events<Tick, Parcel>;
  static constexpr bool movable = Movable;
  Scripted(Context& ctx, const Script* its_script) : script(its_script) { script->start(ctx); }
  void on(Context& ctx, const Tick& /*event*/) const { script->tick(ctx); }
  static void on(Context& /*ctx*/, const Parcel& /*event*/) {}
  void finish(Context& ctx) const { script->finish(ctx); }
  template <class Archive>
  void serialize(Archive& /*archive*/) {}

  const Script* script;
};

inline void tick_soon(Context& ctx) { ctx.schedule(ctx.random().exponential(1), Tick{}); }

class Scenario : public testing::Test, public engine::test::NullSink {
 protected:
  Scenario() {
    machine_.most_turns = 20'000'000;
    machine_.costs.idle_ns = 2'000;
    settings_.threads = 2;
    settings_.load_sharing = false;
  }

  engine::Result run(LpId lps, const Script& script) {
    detail::Population population;
    Model model{population};
    movable_ ? model.add<Scripted<true>>(lps, &script) : model.add<Scripted<false>>(lps, &script);
    const auto job_for = [&](comm::Cluster& cluster) {
      return engine::Job{settings_, population, 0, 0, 0, false, cluster, *this, signal_};
    };
    report_ = run_machine(machine_, job_for, probes_);
    const engine::Result& result = report_.ranks.front().result;
    EXPECT_EQ(result.status, expected_status_) << result.message;
    return result;
  }

  /// The share of the run for which `reason` held one worker back.
  static double held(const engine::Result& result, std::size_t worker, engine::HoldReason reason) {
    return static_cast<double>(result.profile.workers.at(worker).held_back(reason)) * 1e-9 / result.wall_seconds;
  }

  void write(std::uint32_t /*stream*/, std::string_view text) override { on_write_(text); }
  [[nodiscard]] std::size_t backlog_bytes() const override { return backlog_bytes_; }

  Machine machine_;
  /// Of the last run.
  MachineReport report_;
  engine::Settings settings_;
  bool movable_ = false;
  int expected_status_ = 0;
  std::atomic<int> signal_{0};
  Probes probes_;
  std::function<void(std::string_view)> on_write_ = [](std::string_view /*text*/) {};
  std::size_t backlog_bytes_ = 0;
};

}  // namespace tw::simulated
