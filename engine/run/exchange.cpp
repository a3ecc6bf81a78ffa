#include "engine/run/exchange.hpp"

#include <csignal>

#include "engine/lp/type_names.hpp"

namespace tw::engine {
namespace {

constexpr std::int64_t kPatienceNs = 40'000'000;
/// Where no event can be doomed, the watchdog only lets output and warnings through.
constexpr std::int64_t kSoloPatienceNs = 500'000'000;
constexpr std::int64_t kPausePatienceNs = 200'000;
/// Each round takes cache lines from every worker.
constexpr std::int64_t kPolledRoundNs = 5'000;
constexpr std::int64_t kReportNs = 100'000'000;
constexpr std::size_t kCongestedBytes = std::size_t{1} << 20;
constexpr std::size_t kFullInboxEvents = 65536;

}  // namespace

Exchange::Exchange(RankState& rank_state, comm::Transport* transport, const nic::Escalation& escalation)
    : rank_state_(rank_state),
      transport_(transport),
      outbox_(rank_state.mailboxes.back()),
      pool_(rank_state.pools.back()),
      rank_(rank_state.job.cluster.rank()),
      ranks_(rank_state.job.cluster.size()),
      event_types_(event_types().size()),
      card_(rank_state.clock, transport, *this, rank_state.job.settings.threads, escalation),
      account_(rank_state.budget),
      reduction_(rank_, ranks_),
      arrivals_(static_cast<std::size_t>(rank_state.job.settings.threads)),
      writer_(rank_state.job.sink) {
  if (transport != nullptr) links_.emplace(*transport, ranks_, in_flight_, account_, escalation.doorbells);
}

Exchange::~Exchange() {
  for (const Chunk* chunk = outbox_.take(); chunk != nullptr; chunk = chunk->next) {
    for (const Event& event : chunk->events()) release_payload(event, account_);
  }
}

void Exchange::resume() {
  if (start_ns_ == 0) start_ns_ = last_report_ns_ = rank_state_.clock.now_ns();
  in_flight_.forget();
  gvt_at_resume_.reset();
  requests_.store(0, std::memory_order_relaxed);
  rank_state_.paused_workers.store(0, std::memory_order_relaxed);
  // An event that found no memory runs again, though GVT had passed it.
  verdict_ = {};
  rank_state_.gvt_result.post(verdict_);
  phase_.store(Phase::running, std::memory_order_relaxed);
}

std::int64_t Exchange::patience_ns() const {
  const bool can_leave_events =
      rank_state_.mode == ExecutionMode::optimistic || rank_state_.ending_now.load(std::memory_order_relaxed);
  if (phase_.load(std::memory_order_relaxed) != Phase::running && can_leave_events) return kPausePatienceNs;
  return rank_state_.mode == ExecutionMode::sequential ? kSoloPatienceNs : kPatienceNs;
}

void Exchange::receive(int /*rank*/, std::span<const std::byte> packet) {
  comm::PacketReader reader{packet};
  if (reader.tag() != Links::kNoColour) in_flight_.packet_received(reader.tag());
  while (!reader.done()) {
    const comm::Message message = reader.next();
    if (message.kind == kEventMessage) {
      const Event event = decode_event(message, rank_state_.lps.ids(), event_types_, account_);
      const int worker = rank_state_.lps.owner_of(event.destination);
      Batch& batch = arrivals_[static_cast<std::size_t>(worker)];
      if (batch.empty()) undelivered_.push_back(worker);
      batch.add(event, pool_);
    } else if (message.kind == kOutputMessage) {
      writer_.add({message.body.begin(), message.body.end()});
    } else if (message.kind != kTokenMessage || !reduction_.receive(decode_token(message))) {
      throw comm::NetworkError("another rank sent a message out of turn");
    }
  }
}

void Exchange::deliver() {
  for (const int worker : undelivered_) {
    // The earliest message of a batch decides for all.
    const Key earliest = arrivals_[static_cast<std::size_t>(worker)].least();
    rank_state_.mailboxes[static_cast<std::size_t>(worker)].push(arrivals_[static_cast<std::size_t>(worker)]);
    card_.peek(worker, &earliest);
  }
  undelivered_.clear();
}

bool Exchange::take_outbox() {
  if (outbox_.empty()) return false;
  Chunk* const chunks = outbox_.take();
  const LpId lps = rank_state_.job.population.size();
  for (const Chunk* chunk = chunks; chunk != nullptr; chunk = chunk->next) {
    for (const Event& event : chunk->events()) {
      links_->send(rank_of(event.destination, lps, ranks_), event);
      release_payload(event, account_);
    }
  }
  ChunkPool::send_home(chunks);
  outbox_.publish({});
  return true;
}

bool Exchange::advance(nic::Caller caller) {
  if (phase_.load(std::memory_order_relaxed) == Phase::paused) return false;
  deliver();
  bool moved = take_outbox();
  const bool was_waiting = reduction_.waiting();
  moved = conclude_round() || moved;
  // A worker that has just learnt a result runs events first, so that its next word is news.
  const bool too_soon = was_waiting && caller == nic::Caller::worker && verdict_.pause == 0;
  if (!reduction_.waiting() && !too_soon && phase_.load(std::memory_order_relaxed) != Phase::paused &&
      round_is_due(caller)) {
    reduction_.contribute(survey());
    moved = conclude_round() || moved;
  }
  return (links_ && links_->flush()) || moved;
}

bool Exchange::round_is_due(nic::Caller caller) {
  if (caller == nic::Caller::progress_thread) {
    const std::int64_t now_ns = rank_state_.clock.now_ns();
    if (now_ns - last_round_ns_ < kPolledRoundNs) return false;
    last_round_ns_ = now_ns;
    return true;
  }
  if (ranks_ > 1) return true;
  std::uint32_t versions = 0;
  for (const Mailbox& mailbox : rank_state_.mailboxes) versions += mailbox.version();
  return std::exchange(versions_seen_, versions) != versions;
}

RoundSummary Exchange::survey() {
  RoundSummary summary;
  // Read first: whatever these workers sent is then in the outbox or the post.
  summary.still_sending =
      rank_state_.paused_workers.load(std::memory_order_acquire) < rank_state_.active_workers ? 1 : 0;

  const std::size_t scanned = rank_state_.mailboxes.size() - (links_ ? 0 : 1);
  for (std::size_t i = 0; i < scanned; ++i) rank_state_.mailboxes[i].begin_scan();
  bool inbox_full = false;
  for (std::size_t i = 0; i < scanned; ++i) {
    const LocalMinimum minimum = rank_state_.mailboxes[i].end_scan();
    lower(summary.floor, minimum.floor);
    lower(summary.halt, minimum.halt);
    lower(summary.output_floor, minimum.output_floor);
    summary.committed += minimum.committed;
    summary.processed += minimum.processed;
    inbox_full = inbox_full || rank_state_.mailboxes[i].waiting() > kFullInboxEvents;
  }
  summary.horizon = summary.floor.time;
  committed_here_.store(summary.committed, std::memory_order_relaxed);

  relay_output(summary);
  if (!outbox_.empty()) summary.still_sending = 1;
  summary.requests = own_requests();
  summary.short_of_memory = short_of_memory() ? 1 : 0;
  if (links_) {
    // A worker that has paused reads no mail, and the pause must still drain.
    transport_->withhold_credit(inbox_full && phase_.load(std::memory_order_relaxed) == Phase::running);
    in_flight_.contribute(summary);
  }
  return summary;
}

void Exchange::relay_output(RoundSummary& summary) {
  if (rank_state_.output.empty()) return;
  if (rank_ == 0) {
    writer_.add(rank_state_.output.take().records);
  } else if (links_->waiting_bytes() < kCongestedBytes) {
    links_->send(rank_state_.output.take());
  } else {
    lower(summary.output_floor, rank_state_.output.least());
    summary.still_sending = 1;
  }
}

bool Exchange::short_of_memory() const { return rank_state_.budget.used() > rank_state_.budget.limit() / 16 * 15; }

std::uint32_t Exchange::own_requests() const {
  std::uint32_t requests = requests_.load(std::memory_order_relaxed);
  if (const int signal = rank_state_.job.signal.load(std::memory_order_relaxed); signal != 0) {
    requests |= signal == SIGUSR1 ? kSaveAndEnd : kEndNow;
  }
  if (!writer_.failure().empty()) requests |= kEndNow;
  if (rank_state_.budget.used() > rank_state_.budget.limit()) requests |= kReclaim;
  return requests;
}

bool Exchange::conclude_round() {
  const std::optional<RoundSummary> result =
      reduction_.advance([&](int rank, const Token& token) { links_->send(rank, token); });
  if (!result) return false;
  const GvtResult before = verdict_;
  const bool valid = in_flight_.conclude(*result);
  if ((result->requests & kEndNow) != 0) rank_state_.ending_now.store(true, std::memory_order_relaxed);

  if (phase_.load(std::memory_order_relaxed) == Phase::running) {
    judge(*result, valid);
  } else if (result->still_sending == 0 && result->balance == 0) {
    granted_ |= result->requests & kEndNow;
    writer_.release(kLastKey);
    phase_.store(Phase::paused, std::memory_order_release);
    return true;
  }

  if (rank_ == 0) {
    if (valid) writer_.release(std::min(verdict_.gvt, result->output_floor));
    const ProgressReport report{std::min(verdict_.gvt.time, rank_state_.job.settings.end_time),
                                static_cast<double>(last_round_ns_ - start_ns_) * 1e-9, result->committed,
                                result->processed};
    series_.offer(report);
    if (last_round_ns_ - last_report_ns_ >= kReportNs) {
      last_report_ns_ = last_round_ns_;
      writer_.report(report);
    }
  }
  return before.gvt < verdict_.gvt || before.horizon < verdict_.horizon;
}

void Exchange::judge(const RoundSummary& result, bool valid) {
  if (valid) {
    verdict_.gvt = std::max(verdict_.gvt, result.floor);
    if (!gvt_at_resume_) gvt_at_resume_ = verdict_.gvt;
  }
  verdict_.horizon = result.horizon;
  verdict_.short_of_memory = result.short_of_memory;
  verdict_.congested = links_ && links_->waiting_bytes() > kCongestedBytes ? 1 : 0;

  const bool advanced = gvt_at_resume_ && *gvt_at_resume_ < verdict_.gvt;
  granted_ = advanced ? result.requests : result.requests & (kEndNow | kSaveAndEnd | kReclaim);
  const bool over = result.halt < verdict_.gvt || verdict_.gvt.time >= rank_state_.job.settings.end_time;
  if (over || granted_ != 0) {
    verdict_.pause = 1;
    phase_.store(Phase::draining, std::memory_order_relaxed);
  }
  rank_state_.gvt_result.post(verdict_);
}

}  // namespace tw::engine
