#include "tests/simulated/tester/reference.hpp"

#include <fmt/format.h>

#include <deque>
#include <map>
#include <tuple>
#include <variant>

#include "tests/simulated/tester/actor.hpp"

namespace tw::simulated {
namespace {

/// Time, depth, sender, serial.
using PlainKey = std::tuple<Time, std::uint32_t, LpId, std::uint64_t>;

struct PlainMessage {
  LpId to;
  std::variant<Nudge, Ping, Letter, Parcel> content;

  [[nodiscard]] std::size_t bytes() const {
    const auto* parcel = std::get_if<Parcel>(&content);
    return 256 + (parcel != nullptr ? parcel->words.size() * sizeof(std::uint64_t) : 0);
  }
};

struct PlainFault {};

/// The Context of every LP, and the simulator's state.
struct PlainContext {
  [[nodiscard]] Time now() const { return std::get<0>(key); }
  [[nodiscard]] LpId self() const { return lp; }
  [[nodiscard]] LpId lp_count() const { return static_cast<LpId>(plan.lps.size()); }
  Random& random() { return generators[lp]; }
  void poll() {}

  template <class E>
  PlainKey send(LpId to, Time delay, const E& content) {
    const Time time = now() + delay;
    const PlainKey sent{time, time == now() ? std::get<1>(key) + 1 : 0, lp, serials[lp]++};
    pending_bytes += pending.emplace(sent, PlainMessage{to, content}).first->second.bytes();
    answer.peak_pending_bytes = std::max(answer.peak_pending_bytes, pending_bytes);
    return sent;
  }
  template <class E>
  std::optional<PlainKey> schedule(Time delay, const E& content) {
    return send(lp, delay, content);
  }
  void cancel(const std::optional<PlainKey>& timer) {
    if (timer) pending.erase(*timer);
  }

  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    text[0] += fmt::format(format, std::forward<Args>(args)...);
  }
  void record(int /*table*/, LpId id, std::uint64_t hash) { text[1] += fmt::format("{},{}\n", id, hash); }
  void count(int /*counter*/, std::int64_t amount) { counts.push_back(amount); }
  void observe(int /*tally*/, double value) { observations.push_back(value); }

  /// Runs `code` as `id`. What it wrote and counted stands only if it does not fail.
  template <class Code>
  bool attempt(LpId id, Code code) {
    lp = id;
    text = {};
    counts.clear();
    observations.clear();
    try {
      code();
    } catch (const PlainFault&) {
      answer.outcome = engine::Outcome::failed;
      answer.failed_lp = lp;
      answer.failed_at = now();
      return false;
    }
    for (std::size_t stream = 0; stream < text.size(); ++stream) answer.streams[stream] += text[stream];
    if (now() < plan.warmup) return true;
    for (const std::int64_t amount : counts) answer.statistics.count(0, amount);
    for (const double value : observations) answer.statistics.observe(0, value);
    return true;
  }

  [[nodiscard]] engine::Key engine_key() const {
    const auto [time, depth, sender, serial] = key;
    return {time, depth, sender, engine::Key::pack(serial, engine::Kind::event)};
  }

  const Plan& plan;
  Answer& answer;
  std::map<PlainKey, PlainMessage> pending = {};
  std::size_t pending_bytes = 0;
  std::vector<Random> generators = {};
  std::vector<std::uint64_t> serials = {};

  // Of the running event.
  PlainKey key = {};
  LpId lp = 0;
  Streams text = {};
  std::vector<std::int64_t> counts = {};
  std::vector<double> observations = {};
  bool stopping = false;
};

struct PlainWorld {
  using Context = PlainContext;
  using Timer = std::optional<PlainKey>;
  struct Guard {};

  static Mishap begin(Context& ctx, const Step& step) {
    ctx.answer.events_of_lp[step.lp].push_back(ctx.answer.events.size());
    ctx.answer.events.push_back({ctx.engine_key(), step.hash});
    return Mishap::none;
  }
  static void end(const Step& /*step*/) {}
  static void work(std::int64_t /*ns*/) {}
  static void suffer(Context& ctx, Mishap mishap) {
    if (mishap != Mishap::stop) throw PlainFault{};
    ctx.stopping = true;
  }

  int table = 0;
  int counter = 0;
  int tally = 0;
};

using PlainActors = std::deque<std::variant<Actor<PlainWorld, kNarrowWords>, Actor<PlainWorld, kWideWords>>>;

bool run_events(PlainContext& ctx, PlainActors& actors) {
  Answer& answer = ctx.answer;
  while (!ctx.stopping && !ctx.pending.empty() && std::get<0>(ctx.pending.begin()->first) < ctx.plan.end_time) {
    const auto next = ctx.pending.extract(ctx.pending.begin());
    const PlainMessage& message = next.mapped();
    ctx.key = next.key();
    ctx.pending_bytes -= message.bytes();
    const auto deliver = [&](auto& actor, const auto& content) { actor.on(ctx, content); };
    if (!ctx.attempt(message.to, [&] { std::visit(deliver, actors[message.to], message.content); })) return false;
    ++answer.committed;
    answer.digest += engine::digest_of(ctx.engine_key(), message.to);
    answer.end_time = ctx.now();
  }
  if (ctx.stopping) {
    answer.outcome = engine::Outcome::stopped;
  } else if (!ctx.pending.empty()) {
    answer.outcome = engine::Outcome::end_time;
    answer.end_time = ctx.plan.end_time;
  }
  return true;
}

}  // namespace

Answer run_reference(const Plan& plan) {
  Answer answer;
  answer.events_of_lp.resize(plan.lps.size());
  const PlainWorld world;
  PlainContext ctx{plan, answer};
  PlainActors actors;
  ctx.serials.resize(plan.lps.size());
  for (LpId lp = 0; lp < plan.lps.size(); ++lp) {
    ctx.generators.emplace_back(plan.seed, lp, 0);
    const auto construct = [&] {
      plan.lps[lp].wide ? actors.emplace_back(std::in_place_index<1>, ctx, &plan, &world)
                        : actors.emplace_back(std::in_place_index<0>, ctx, &plan, &world);
    };
    if (!ctx.attempt(lp, construct)) return answer;
  }
  if (!run_events(ctx, actors)) return answer;

  ctx.key = {answer.end_time, 0, 0, 0};
  for (LpId lp = 0; lp < plan.lps.size(); ++lp) {
    if (!ctx.attempt(lp, [&] { std::visit([&](auto& actor) { actor.finish(ctx); }, actors[lp]); })) break;
  }
  return answer;
}

}  // namespace tw::simulated
