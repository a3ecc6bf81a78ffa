// A ring of LPs. From time 5 on, LP 2 shows one habit: a bad one that --check must catch, or a harmless one.
#include <tw/tw.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

struct Setup {
  std::string source = "nothing";
  std::string sink = "state";
  bool serialized = false;
  bool laggard = false;
  tw::Tally seen;
};

struct Tick {};
/// Mostly padding.
struct Note {
  char flag;
  std::uint64_t value;
  std::array<std::optional<std::uint32_t>, 3> options;
  char last;
};

template <class E>
constexpr bool kSendable = tw::detail::Sendable<E>;
struct Named {
  Named() = default;
  explicit(false) Named(const char* name) : initial(*name) {}
  char initial = 0;
};
struct Harmless {
  bool flag;
  Named name;
  std::optional<Named> alias;
  tw::Timer timer;
  std::array<double, 1000> samples;
};
struct Nested {
  int number;
  struct {
    std::array<double, 3> place;
    const int* pointer;
  } inner;
};
struct Viewing {
  bool flag;
  std::string_view text;
};
static_assert(kSendable<Tick> && kSendable<Note> && kSendable<Harmless> && kSendable<int>);
static_assert(!kSendable<Nested> && !kSendable<Viewing> && !kSendable<int*> && !kSendable<std::array<int*, 2>>);

std::uint64_t global = 0;

/// Leaves on the stack what differs from call to call, though no result depends on it.
[[gnu::noinline]] void litter() {
  std::array<std::int64_t, 64> junk{};
  junk.fill(std::chrono::steady_clock::now().time_since_epoch().count());
  asm volatile("" : : "r"(junk.data()) : "memory");
}

class Member {
 public:
  using Events = tw::Events<Tick, Note>;

  Member(tw::Context& ctx, const Setup& setup) : setup_(setup) { ctx.schedule(1, Tick{}); }

  void on(tw::Context& ctx, const Tick& /*tick*/) {
    ctx.schedule(1, Tick{});
    const std::uint64_t value = ctx.self() == 2 && ctx.now() >= 5 ? read_source() : 0;
    const std::string& sink = setup_.sink;
    if (sink == "state") sum_ += value;
    if (sink == "heap") history_.push_back(value);
    if (sink == "tally") ctx.observe(setup_.seen, static_cast<double>(value % 1000003));
    if (sink == "text") ctx.print("{}\n", value);
    if (sink == "delay") ctx.schedule(static_cast<double>(value % 1000003), Note{});
    if (sink == "sends" && value == 1) ctx.schedule(1, Note{});
    if (sink == "stop" && value == 1) ctx.stop();
    if (sink == "draws" && value == 1) ctx.random()();
    if (sink == "require") ctx.require(value < 2, "too many");
    pass_on(ctx, sink == "contents" ? value : 0);
  }

  void on(tw::Context& /*ctx*/, const Note& note) { notes_.push_back(note); }

 protected:
  std::uint64_t sum_ = 0;
  std::vector<std::uint64_t> history_;

 private:
  [[nodiscard]] std::uint64_t read_source() const {
    const std::string& source = setup_.source;
    if (source == "global") return ++global;
    if (source == "clock")
      return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
    if (source == "rand") return static_cast<std::uint64_t>(std::rand());  // NOLINT(concurrency-mt-unsafe,cert-*)
    if (source == "static") {
      static const std::vector<std::uint64_t> kTable = (litter(), std::vector<std::uint64_t>(1000, 7));
      return kTable.back();
    }
    return 0;
  }

  [[gnu::noinline]] static void pass_on(tw::Context& ctx, std::uint64_t value) {
    Note note;  // NOLINT(cppcoreguidelines-pro-type-member-init): its padding is to stay as it is found
    note.flag = note.last = 'x';
    note.value = value;
    for (auto& each : note.options) each = value % 2 == 0 ? 1 : 2;
    ctx.send((ctx.self() + 1) % ctx.lp_count(), 0.5, note);
  }

  const Setup& setup_;
  std::vector<Note> notes_;
};

struct SerializedMember : Member {
  using Member::Member;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(sum_);
  }
};

/// Nothing is ever sent to it, so it can only cause rollbacks.
struct Laggard {
  using Events = tw::Events<Tick>;

  explicit Laggard(tw::Context& ctx) { ctx.schedule(1, Tick{}); }

  static void on(tw::Context& ctx, const Tick& tick) {
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
    ctx.schedule(1, tick);
    ctx.send(1, 0, Note{});
  }
};

struct Runner {
  using Events = tw::Events<Tick, Note>;

  explicit Runner(tw::Context& ctx) { ctx.schedule(1, Tick{}); }

  static void on(tw::Context& ctx, const Tick& tick) { ctx.schedule(1, tick); }
  static void on(tw::Context& /*ctx*/, const Note& /*note*/) {}
};

}  // namespace

int main(int argc, char** argv) {
  tw::Simulation sim{"habits", "Handlers with good and bad habits"};
  Setup setup;
  sim.option("--source", setup.source, "Where LP 2 gets a value: global, clock, rand or static");
  sim.option("--sink", setup.sink, "Where the value goes");
  sim.option("--serialized", setup.serialized, "Whether the LPs have a serialize");
  sim.option("--laggard", setup.laggard, "Instead of the ring, one slow LP that writes to a quick one");
  sim.default_end_time(100);
  setup.seen = sim.tally("seen", "The values");
  return sim.run(argc, argv, [&](tw::Model& model) {
    if (setup.laggard) {
      model.add<Laggard>(1);
      model.add<Runner>(1);
    } else if (setup.serialized) {
      model.add<SerializedMember>(4, setup);
    } else {
      model.add<Member>(4, setup);
    }
  });
}
