// Everything that a snapshot must keep. The snapshots in ../snapshots/ are of this model, so what it simulates must
// never change.
#include <array>
#include <cereal/types/map.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <cstdlib>
#include <map>
#include <string>
#include <tw/tw.hpp>
#include <vector>

#include "support.hpp"

struct Setup {
  tw::LpId lps = 11;
  std::uint64_t rounds = 0;
  tw::Counter letters;
  tw::Tally gap;
  tw::Table<tw::LpId, tw::Time, std::uint64_t> seen;
};

struct Letter {
  std::string text;
  template <class Archive>
  void serialize(Archive& archive) {
    archive(text);
  }
};
struct Parcel {
  std::array<std::uint64_t, 8> words;
};
struct Alarm {};

class Office {
 public:
  using Events = tw::Events<Letter, Parcel, Alarm>;

  Office(tw::Context& ctx, const Setup& setup) : setup_(setup), stream_(ctx.random_stream(1)) {
    ctx.print("{} opens\n", ctx.self());
    ctx.count(setup.letters, 1000);
    ctx.schedule(0, Letter{"first"});
    ctx.schedule(1, Parcel{{ctx.self()}});
    if (ctx.self() == 0) ctx.schedule(1e9, Alarm{});
  }

  void on(tw::Context& ctx, const Letter& letter) {
    hash_ = churn(mix(hash_, letter.text.size() + stream_()), setup_.rounds);
    std::string& file = files_[hash_ % 4];
    file = file.size() > 60 ? "" : file + letter.text.substr(0, 7);
    ctx.count(setup_.letters);
    ctx.observe(setup_.gap, ctx.now() - std::exchange(last_, ctx.now()));
    ctx.cancel(alarm_);
    alarm_ = ctx.schedule(static_cast<tw::Time>(1 + hash_ % 3), Alarm{});
    // Drawn apart, since compilers order the arguments of a call differently.
    const auto letter_delay = static_cast<tw::Time>(ctx.random().below(3));
    ctx.send(anyone(ctx), letter_delay, Letter{file + "x"});
  }

  void on(tw::Context& ctx, Parcel parcel) {
    std::uint64_t& word = parcel.words[hash_ % 8];
    word = hash_ = mix(hash_, word);
    const tw::Time parcel_delay = ctx.random().exponential(2);
    ctx.send(anyone(ctx), parcel_delay, parcel);
  }

  void on(tw::Context& ctx, const Alarm&) { ctx.record(setup_.seen, ctx.self(), ctx.now(), hash_ = mix(hash_, 1)); }

  void finish(tw::Context& ctx) const { ctx.print("{} closes with {:016x} at {}\n", ctx.self(), hash_, ctx.now()); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(hash_, last_, files_, alarm_, stream_);
  }

 private:
  static tw::LpId anyone(tw::Context& ctx) { return static_cast<tw::LpId>(ctx.random().below(ctx.lp_count())); }

  const Setup& setup_;
  std::uint64_t hash_ = 0;
  tw::Time last_ = 0;
  std::map<std::uint64_t, std::string> files_;
  tw::Timer alarm_;
  tw::Random stream_;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"saved", "Offices that exchange post"};
  Setup setup;
  sim.option("--lps", setup.lps, "Number of offices").at_least(1);
  sim.option("--rounds", setup.rounds, "Rounds of work for each letter");
  sim.default_end_time(1000);
  setup.letters = sim.counter("letters", "Letters read");
  setup.gap = sim.tally("gap", "Time between an office's letters");
  setup.seen = sim.table<tw::LpId, tw::Time, std::uint64_t>("seen", {"office", "time", "hash"});
  return sim.run(argc, argv, [&](tw::Model& model) { model.add<Office>(setup.lps, setup); });
}
