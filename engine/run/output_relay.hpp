// Moves committed text from the workers to rank 0's sink, and reports progress there.
#pragma once

#include "engine/net/remote_router.hpp"
#include "engine/output/progress_line.hpp"
#include "engine/run/status_requests.hpp"
#include "engine/run/user_signals.hpp"

namespace tw::engine {

/// Both calls ride on the GVT rounds, since a round also finds the key below which all text has reached rank 0.
class OutputRelay {
 public:
  OutputRelay(RankState& rank, OrderedWriter& writer, ProgressSeries& series)
      : rank_(rank), is_rank_0_(rank.job.cluster.rank() == 0), writer_(writer), series_(series) {}

  /// Before the first event of each placement. The earlier ones had processed `processed` events over all ranks.
  void start(std::int64_t start_ns, std::uint64_t processed) {
    start_ns_ = last_report_ns_ = start_ns;
    processed_before_ = processed;
  }

  /// Passes on what the workers have left, unless the network is congested. `remote` is null where there is one rank.
  void contribute(RoundSummary& mine, RemoteRouter* remote) {
    if (take_status_request() && status_requests_.asks(rank_.clock.now_ns())) mine.wants_status = 1;
    if (is_rank_0_) {
      if (!rank_.output.empty()) writer_.add(rank_.output.take().records);
    } else if (rank_.output.empty()) {
      return;
    } else if (!remote->congested()) {
      remote->send(rank_.output.take());
    } else {
      lower(mine.output_floor, rank_.output.least());
      mine.still_sending = 1;
    }
    mine.output_backlog =
        (writer_.sink_is_behind() ? kUnwrittenText : 0) | (writer_.holds_too_much() ? kUnorderedText : 0);
  }

  void conclude_round(const RoundSummary& all, bool valid, const Key& gvt, std::int64_t now_ns) {
    if (all.wants_status != 0) status_requests_.note_answer(rank_.clock.now_ns());
    if (!is_rank_0_) return;
    if (valid) writer_.release(std::min(gvt, all.output_floor));
    const ProgressReport report{std::min(gvt.time, rank_.job.settings.end_time),
                                static_cast<double>(now_ns - start_ns_) * 1e-9, all.committed,
                                processed_before_ + all.processed};
    series_.offer(report);
    if (valid && !first_report_) first_report_ = report;
    if (all.wants_status != 0) {
      print_status(describe_status(first_report_.value_or(report), report, rank_.job.settings.end_time));
    }
    if (now_ns - last_report_ns_ < kReportPeriodNs) return;
    last_report_ns_ = now_ns;
    writer_.report(report);
  }

  OrderedWriter& writer() { return writer_; }

 private:
  static constexpr std::int64_t kReportPeriodNs = 100'000'000;

  RankState& rank_;
  bool is_rank_0_;
  OrderedWriter& writer_;
  ProgressSeries& series_;
  std::uint64_t processed_before_ = 0;
  /// A resumed run does not begin at time 0.
  std::optional<ProgressReport> first_report_;
  StatusRequests status_requests_;
  std::int64_t start_ns_ = 0;
  std::int64_t last_report_ns_ = 0;
};

}  // namespace tw::engine
