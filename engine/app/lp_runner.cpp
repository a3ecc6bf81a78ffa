// Runs one LP for LpHarness. It plays the executor's part, for an LP that is never rolled back.
#include <cmath>
#include <map>
#include <tw/detail/lp_runner.hpp>

#include "engine/app/declarations.hpp"
#include "engine/app/run.hpp"
#include "engine/lp/class_versions.hpp"
#include "engine/lp/type_names.hpp"
#include "engine/output/cells.hpp"
#include "engine/output/file_sink.hpp"
#include "engine/queue/payload.hpp"
#include "engine/worker/activation.hpp"
#include "engine/worker/capture.hpp"
#include "engine/worker/rank_state.hpp"

namespace tw::detail {
namespace {

using engine::Activation;

/// The type of every LP but the one under test.
struct OtherLp {};

LpType type_of_other_lps() {
  LpType type{&typeid(OtherLp), sizeof(OtherLp), alignof(OtherLp), {}};
  for (std::size_t event = 0; event < engine::event_types().size(); ++event) {
    type.handlers.push_back({static_cast<std::uint16_t>(event), nullptr});
  }
  return type;
}

Population make_population(const LpRunner::Place& place, const std::function<void(Model&, LpRange)>& add) {
  if (place.self >= place.lp_count) {
    throw std::logic_error(fmt::format("LP {} needs an lp_count above that, not {}", place.self, place.lp_count));
  }
  Population population;
  Model model{population};
  population.reserve(place.lp_count);
  add(model, LpRange{place.self, 1});
  population.add(type_of_other_lps(), LpRange{0, place.self}, {});
  population.add(type_of_other_lps(), LpRange{place.self + 1, place.lp_count - place.self - 1}, {});
  population.close();
  return population;
}

engine::Settings settings_for(const LpRunner::Place& place) {
  engine::Settings settings;
  settings.seed = place.seed;
  settings.warmup = place.warmup;
  settings.sync = engine::Sync::sequential;
  return settings;
}

}  // namespace

class LpRunner::State {
 public:
  State(const Declarations& model, const Place& place, const std::function<void(Model&, LpRange)>& add)
      : self_(place.self),
        settings_(settings_for(place)),
        population_(make_population(place, add)),
        tracks_(model.track_plan()),
        job_{settings_,
             population_,
             model.count(StatisticKind::counter),
             model.count(StatisticKind::tally),
             static_cast<std::uint32_t>(model.tables.size()),
             true,
             *alone_,
             warnings_,
             no_signal_,
             {},
             &tracks_},
        levels_(tracks_.levels.size()) {
    model.check();
    engine::register_default_versions();
    // So a handler may give its test, or a mock, memory that outlasts the harness.
    activation_.uses_system_heap = true;
    clear();
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    for (const Event& event : with_payloads_) engine::release_payload(event, account_);
  }

  void construct() {
    const Population::Block& block = population_.block_of(self_);
    const engine::LpLayout& layout = rank_.lps.layout(block.type);
    std::byte* const state = rank_.space.place(rank_.partition().group_of(self_), layout.block_bytes, layout.alignment);
    if (state == nullptr) throw std::bad_alloc();
    lp() = {engine::LpRecord::kNoEvent, 0, state, 0, block.type, false};
    new (state) Random{settings_.seed, self_, 0};
    call(Activation::Phase::constructor, {last_, self_, 0, 0, 0, {}}, "its constructor",
         [&] { block.construct(object(), Activation::context()); });
  }

  void run_until(Time time) {
    require_running();
    if (!(time >= now)) throw std::logic_error(fmt::format("the LP is at time {}, and cannot go to {}", now, time));
    while (!stopped && !pending_.empty() && pending_.begin()->first.time <= time) {
      handle(pending_.extract(pending_.begin()).mapped());
    }
    // With no end, the time stays at the last event, as in a run that drains.
    if (!stopped && std::isfinite(time)) now = time;
  }

  void deliver(Time time, std::uint16_t type, std::span<const std::byte> payload) {
    if (!std::isfinite(time)) throw std::logic_error(fmt::format("an event cannot be delivered at time {}", time));
    if (!rank_.lps.handles(self_, type)) {
      throw std::logic_error(fmt::format("the LP's Events does not list {}", name_of(type)));
    }
    run_until(time);
    require_running();
    // After all that has run, and before all that is pending.
    const Key key{time, time == last_.time ? last_.depth + 1 : 0, self_, Key::pack(0, Kind::event)};
    Event event{key, self_, 0, type, 0, {}};
    engine::set_payload(event, payload, account_);
    own(event);
    handle(event);
  }

  void finish() {
    require_alive();
    const auto its_finish = type().finish;
    if (its_finish != nullptr) {
      call(Activation::Phase::finish, {{now, 0, self_, 0}, self_, 0, 0, 0, {}}, "finish",
           [&] { its_finish(object(), Activation::context()); });
    }
    ended_ = "has finished";
  }

  void clear() {
    record = {};
    record.counts.resize(job_.counters);
    record.observations.resize(job_.tallies);
    record.tables.resize(job_.tables);
  }

  [[nodiscard]] void* object() const { return lp().state + rank_.lps.layout(lp().type).object_offset; }
  [[nodiscard]] double level(std::uint32_t index) const { return levels_.at(index); }

  Record record;
  Time now = 0;
  bool stopped = false;

 private:
  [[nodiscard]] engine::LpRecord& lp() const { return rank_.lps.record(self_); }
  [[nodiscard]] const LpType& type() const { return population_.types()[lp().type]; }
  static std::string name_of(std::uint16_t event) { return engine::readable_name(*engine::event_types()[event].type); }

  void require_alive() const {
    if (ended_ != nullptr) throw std::logic_error(fmt::format("the LP {}, so it takes no further call", ended_));
  }
  void require_running() const {
    require_alive();
    if (stopped) throw std::logic_error(fmt::format("the LP stopped the run at time {}, so no event follows", now));
  }

  void handle(const Event& event) {
    last_ = event.key;
    now = event.key.time;
    const HandlerFunction handler = std::ranges::find(type().handlers, event.type, &LpType::Handler::event_type)->call;
    call(Activation::Phase::event, event, name_of(event.type),
         [&] { handler(object(), Activation::context(), event); });
  }

  template <class Code>
  void call(Activation::Phase phase, const Event& event, std::string_view where, Code code) {
    const engine::RunClaim claim;
    if (const engine::Error refusal = claim.refusal()) throw std::logic_error(refusal.message);
    activation_.set_phase(phase);
    activation_.load(event);
    auto body = [&] { activation_.call(lp(), code); };
    if (run_with_hooks(body, phase) == preempt::Exit::returned) return collect();
    ended_ = "has failed";
    activation_.discard();
    const engine::Halt halt = activation_.describe(activation_.failure(), event.key, self_, where);
    if (halt.cause == engine::Halt::Cause::bad_input) throw InputError(halt.message);
    throw std::runtime_error(halt.message);
  }

  /// The hooks last only for the call, so that the test's own code, and other harnesses, run without them.
  template <class Body>
  preempt::Exit run_with_hooks(Body& body, Activation::Phase phase) {
    const preempt::FaultCapture faults;
    const engine::StdoutCapture text;
    const engine::VerbatimCells cells;
    const engine::StandardStreamStates callers_streams;
    if (constructors_streams_) constructors_streams_->restore();
    activation_.watch(no_request_);
    const preempt::Exit exit = activation_.run(body);
    if (phase == Activation::Phase::constructor) constructors_streams_.emplace();
    callers_streams.restore();
    return exit;
  }

  void collect() {
    for (const Event& sent : activation_.sends()) take_send(sent);
    activation_.clear_sends();
    for (const Effect& effect : activation_.effects()) take_effect(effect);
    for (std::span<const std::byte> records = activation_.text(); !records.empty();) {
      const engine::OutputRecord head = engine::OutputRecord::at(records);
      take_text(head.stream, {reinterpret_cast<const char*>(records.data()) + sizeof head, head.size});
      records = records.subspan(head.total_bytes());
    }
    stopped = stopped || activation_.stopping();
    activation_.clear_extras();
  }

  void own(const Event& event) {
    if (event.size == Event::kBlob) with_payloads_.push_back(event);
  }

  void take_send(const Event& sent) {
    own(sent);
    if (sent.key.kind() == Kind::cancellation) {
      if (const auto timer = pending_.extract(sent.key.as(Kind::event))) record.cancelled.push_back(timer.mapped());
    } else if (sent.destination == self_) {
      pending_.emplace(sent.key, sent);
      record.scheduled.push_back(sent);
    } else {
      record.sent.push_back(sent);
    }
  }

  void take_effect(const Effect& effect) {
    if (effect.kind == Effect::Kind::count) record.counts[effect.index] += effect.amount;
    if (effect.kind == Effect::Kind::observation) record.observations[effect.index].push_back(effect.value);
    if (effect.kind != Effect::Kind::period_change) return;
    const auto level = std::ranges::find(tracks_.levels, effect.index, &engine::Tracks::whole_run);
    if (level != tracks_.levels.end())
      levels_[static_cast<std::size_t>(level - tracks_.levels.begin())] += effect.value;
  }

  void take_text(std::uint32_t stream, std::string_view text) {
    if (stream > record.tables.size()) return warnings_.warn(text);
    (stream == engine::kStandardOutput ? record.text : record.tables[stream - 1]) += text;
  }

  LpId self_;
  engine::Settings settings_;
  Population population_;
  engine::TrackPlan tracks_;
  std::unique_ptr<comm::Cluster> alone_ = comm::this_process_alone();
  engine::FileSink warnings_{"LpHarness"};
  std::atomic<int> no_signal_{0};
  engine::Job job_;
  nic::SteadyClock clock_;
  engine::RankState rank_{job_, clock_, engine::Placement{}};
  engine::Account account_{rank_.budget};
  std::atomic<std::uint32_t> no_request_{0};
  Activation activation_{job_, rank_.lps, rank_.histories, account_};

  /// Of the last call.
  Key last_{0, 0, self_, 0};
  std::map<Key, Event> pending_;
  std::vector<Event> with_payloads_;
  std::vector<double> levels_;
  /// As in a run, each later call starts from what the constructor left.
  std::optional<engine::StandardStreamStates> constructors_streams_;
  /// Why the LP takes no further call, or null.
  const char* ended_ = nullptr;
};

LpRunner::LpRunner(const Simulation* sim, const Place& place, const std::function<void(Model&, LpRange)>& add)
    : state_(sim != nullptr ? std::make_unique<State>(*sim->declarations_, place, add)
                            : std::make_unique<State>(Declarations{}, place, add)) {
  state_->construct();
}

LpRunner::~LpRunner() = default;

void LpRunner::deliver(Time time, std::uint16_t type, std::span<const std::byte> payload) {
  state_->deliver(time, type, payload);
}
void LpRunner::run_until(Time time) { state_->run_until(time); }
void LpRunner::finish() { state_->finish(); }
void LpRunner::clear() { state_->clear(); }
void* LpRunner::object() const { return state_->object(); }
Time LpRunner::now() const { return state_->now; }
bool LpRunner::stopped() const { return state_->stopped; }
const LpRunner::Record& LpRunner::record() const { return state_->record; }
double LpRunner::level(std::uint32_t index) const { return state_->level(index); }

}  // namespace tw::detail
