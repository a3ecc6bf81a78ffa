// Stations that use every kind of statistic, phases, multicasts and reserved ids. With --journal they print all that
// they measure, so that a test can work out the results on its own.
#include <cereal/types/vector.hpp>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <tw/tw.hpp>
#include <vector>

#include "support.hpp"

struct Setup {
  tw::LpId stations = 12;
  tw::Time period = 10;
  bool journal = false;
  bool loops = false;
  std::string mistake;
  tw::LpRange towers;
  tw::LpRange all_stations;
  tw::Keyed<tw::Counter> visits;
  tw::Keyed<tw::Tally> stay;
  tw::Keyed<tw::Level> present;
  tw::Level stock;
  tw::Counter heard;
};

struct Arrival {};
struct Departure {
  tw::Time arrived;
  int size;
};
/// It has from 0 to 7 words, so some copies fit in an event and some do not.
struct News {
  int phase = 0;
  std::vector<std::uint64_t> words;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(phase, words);
  }
};
struct Round {};

/// Serves every visitor at once, for one unit of time on average.
class Station {
 public:
  using Events = tw::Events<Arrival, Departure, News>;
  static constexpr bool movable = true;

  Station(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    adjust(ctx, "stock", setup.stock, 0.1);
    ctx.schedule(ctx.random().exponential(0.5), Arrival{});
  }

  void on(tw::Context& ctx, const Arrival&) {
    const int size = ctx.random().chance(0.25) ? 1 : 0;
    ctx.count(setup_.visits[size]);
    note(ctx, size == 0 ? "visits.small" : "visits.large", 1);
    adjust(ctx, size == 0 ? "present.small" : "present.large", setup_.present[size], +1);
    // The sizes are far apart, so that a rounded sum would depend on its order.
    adjust(ctx, "stock", setup_.stock, std::ldexp(ctx.random().uniform() - 0.5, static_cast<int>(hash_ % 80) - 40));
    ctx.schedule(ctx.random().exponential(1), Departure{ctx.now(), size});
    ctx.schedule(ctx.random().exponential(0.5), Arrival{});
    if (ctx.random().chance(0.1)) ctx.send(setup_.towers.first + ctx.self() % 2, 0.01, News{0, {hash_}});
  }

  void on(tw::Context& ctx, const Departure& departure) {
    ctx.observe(setup_.stay[departure.size], ctx.now() - departure.arrived);
    note(ctx, departure.size == 0 ? "stay.small" : "stay.large", ctx.now() - departure.arrived);
    adjust(ctx, departure.size == 0 ? "present.small" : "present.large", setup_.present[departure.size], -1);
  }

  void on(tw::Context& ctx, const News& news) {
    ctx.require(ctx.now() != last_news_ || news.phase >= last_phase_, "phases go in order");
    last_news_ = ctx.now();
    last_phase_ = news.phase;
    for (const std::uint64_t word : news.words) hash_ = mix(hash_, word);
    ctx.count(setup_.heard);
    note(ctx, "heard", 1);
  }

  void finish(tw::Context& ctx) const {
    adjust(ctx, "stock", setup_.stock, 3);
    ctx.count(setup_.heard, 1000);
    note(ctx, "heard", 1000);
    ctx.print("# {} ends with {:016x} after a warm-up of {}\n", ctx.self(), hash_, ctx.warmup());
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(hash_, last_news_, last_phase_);
  }

 private:
  void note(tw::Context& ctx, const char* name, double value) const {
    if (setup_.journal) ctx.print("{} {} {}\n", name, ctx.now(), value);
  }
  void adjust(tw::Context& ctx, const char* name, tw::Level level, double change) const {
    ctx.adjust(level, change);
    note(ctx, name, change);
  }

  const Setup& setup_;
  std::uint64_t hash_ = 0;
  tw::Time last_news_ = -1;
  int last_phase_ = 0;
};

/// At each whole time, tells the stations what it has heard.
class Tower {
 public:
  using Events = tw::Events<Round, News>;
  static constexpr bool movable = true;

  Tower(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    // The first tower would go first, if its phase were not the later one.
    ctx.schedule(1, Round{}, tw::Phase{ctx.self() == setup.towers.first ? 255 : 0});
    ctx.cancel(ctx.schedule(0.5, Round{}, tw::Phase{7}));
  }

  void on(tw::Context&, const News& news) { hash_ = mix(hash_, news.words.at(0)); }

  void on(tw::Context& ctx, const Round&) {
    if (ctx.now() == 1) ctx.print("# tower {} begins\n", ctx.self());
    if (ctx.now() == 3 && ctx.self() == setup_.towers.first) make_mistake(ctx);
    ctx.schedule(1, Round{});
    const tw::LpRange all = setup_.all_stations;
    std::vector<tw::LpId> some(5);
    for (tw::LpId& each : some) each = all.first + static_cast<tw::LpId>(ctx.random().below(all.count));
    const News to_all = draw_news(ctx);
    const News to_some = draw_news(ctx);
    if (setup_.loops) {
      for (std::size_t i = 0; i < all.count; ++i) ctx.send(all.first + i, 1, to_all, tw::Phase{to_all.phase});
      for (const tw::LpId each : some) ctx.send(each, 1, to_some, tw::Phase{to_some.phase});
    } else {
      ctx.multicast(all, 1, to_all, tw::Phase{to_all.phase});
      ctx.multicast(some, 1, to_some, tw::Phase{to_some.phase});
      ctx.multicast(tw::LpRange{}, 1, to_all);
    }
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(hash_);
  }

 private:
  News draw_news(tw::Context& ctx) {
    hash_ = mix(hash_, ctx.random()());
    return {static_cast<int>(hash_ % 4) * 85, std::vector<std::uint64_t>(hash_ / 4 % 8, hash_)};
  }

  void make_mistake(tw::Context& ctx) const {
    const std::string& which = setup_.mistake;
    if (which == "stop") ctx.stop();
    if (which == "high-key") ctx.count(setup_.visits[2]);
    if (which == "negative-key") ctx.observe(setup_.stay[-1], 1);
    if (which == "kept-key") ctx.adjust(setup_.stock, 1);
    if (which == "no-keys") ctx.count(tw::Keyed<tw::Counter>{}[0]);
    if (which == "no-level") ctx.adjust(tw::Level{}, 1);
    if (which == "nan-change") ctx.adjust(setup_.stock, std::nan(""));
    if (which == "high-phase") ctx.schedule(1, Round{}, tw::Phase{256});
    if (which == "negative-phase") ctx.multicast(setup_.towers, 1, Round{}, tw::Phase{-1});
    if (which == "wide-id") ctx.send(std::int64_t{1} << 32, 1, Round{}, tw::Phase{1});
    if (which == "long-range") ctx.multicast(tw::LpRange{2, std::numeric_limits<tw::LpId>::max()}, 1, News{});
    if (which == "deaf-receiver") ctx.multicast(std::vector<tw::LpId>{0, 5}, 1, Round{});
  }

  const Setup& setup_;
  std::uint64_t hash_ = 0;
};

void declare_wrongly(tw::Simulation& sim, const Setup& setup) {
  const std::string& which = setup.mistake;
  if (which == "empty-list") sim.level("a", "", std::vector<std::string>{});
  if (which == "empty-key") sim.level("a", "", {"b", ""});
  if (which == "same-key") sim.counter("a", "", {"b", "b"});
  if (which == "odd-key") sim.tally("a", "", {"=b"});
  if (which == "no-edges") sim.histogram(sim.tally("a", ""), {});
  if (which == "same-edge") sim.histogram(sim.tally("a", ""), {1, 1});
  if (which == "nan-edge") sim.histogram(sim.tally("a", ""), {std::nan("")});
  if (which == "two-histograms") sim.histogram(setup.stay[0], {1});
  if (which == "no-period") sim.series(sim.counter("a", ""), 0);
  if (which == "two-series") sim.series(setup.stock, 1);
  if (which == "ratio-key") sim.ratio("a", "", setup.visits[2], setup.heard);
  if (which == "undeclared") sim.series(tw::Keyed<tw::Level>{}, 1);
}

int main(int argc, char** argv) {
  tw::Simulation sim{"measured", "Stations that measure everything"};
  Setup setup;
  sim.option("--stations", setup.stations, "Number of stations").at_least(2);
  sim.option("--period", setup.period, "Of the series").positive();
  sim.option("--journal", setup.journal, "Print each change to a statistic");
  sim.option("--loops", setup.loops, "Send to each station in turn, with no multicast");
  sim.option("--mistake", setup.mistake, "What to do wrongly");
  setup.visits = sim.counter("visits", "Visitors who came", {"small", "large"});
  setup.stay = sim.tally("stay", "How long they stayed", {"small", "large"});
  setup.present = sim.level("present", "Visitors at all stations", {"small", "large"});
  setup.stock = sim.level("stock", "A sum of changes of all sizes");
  setup.heard = sim.counter("heard", "News received");
  sim.histogram(setup.stay, {0.5, 1, 2});
  const tw::Ratio mix = sim.ratio("mix", "Large visits for each small one", setup.visits[1], setup.visits[0]);
  sim.ratio("rate", "Arrivals in a unit of time, by Little's law", setup.present[0], setup.stay[0]);
  sim.ratio("void", "Has nothing to divide by", setup.heard, sim.counter("never", ""));

  return sim.run(argc, argv, [&](tw::Model& model) {
    sim.series(setup.visits[0], setup.period);
    sim.series(setup.stay, setup.period);
    sim.series(setup.present, setup.period);
    sim.series(setup.stock, setup.period);
    sim.series(setup.heard, setup.period);
    sim.series(mix, 3 * setup.period);
    declare_wrongly(sim, setup);

    // The towers have the lower ids, but are added between two parts of the stations.
    setup.towers = model.reserve(2);
    const tw::LpRange all = setup.all_stations = model.reserve(setup.stations);
    model.add<Station>(tw::LpRange{all.first + 1, all.count - 1}, setup);
    Setup for_towers = setup;
    if (setup.mistake == "kept-key") for_towers.stock = setup.present[2];
    model.add<Tower>(setup.towers, for_towers);
    model.group_by([](tw::LpId lp) { return lp % 5; });
    if (setup.mistake != "unused-id") model.add<Station>(tw::LpRange{all.first, 1}, setup);
    if (setup.mistake == "id-used-twice") model.add<Tower>(setup.towers, setup);
    if (setup.mistake == "id-not-reserved") model.add<Tower>(tw::LpRange{all.first + all.count, 1}, setup);
  });
}
