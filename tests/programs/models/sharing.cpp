// Handlers that use data outside their LPs. --idiom picks the way: some are sound, and the others must be named.
#include <tw/tw.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <functional>
#include <iostream>
#include <locale>
#include <map>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <shared_mutex>
#include <sstream>
#include <thread>
#include <vector>

#include "preempt/thread_state.hpp"
#include "support.hpp"

namespace {

using Word = std::uint64_t;
/// What an LP does in each event, and how its constructor makes that.
using Step = std::function<Word(tw::Context&, Word)>;
using Idiom = std::function<Step(tw::Context&)>;
using Idioms = std::map<std::string, std::function<Idiom()>>;

struct Job {
  Word value;
};

/// With --idiom registry, filled by the constructors and by `finish`, with no lock.
std::map<tw::LpId, std::string> registry;
std::vector<Word> final_sums;

class Node {
 public:
  using Events = tw::Events<Job>;

  Node(tw::Context& ctx, const Idiom* idiom) : step_((*idiom)(ctx)) {
    ctx.schedule(1 + ctx.self() / 64.0, Job{ctx.self()});
  }

  void on(tw::Context& ctx, const Job& job) {
    sum_ = mix(sum_, step_(ctx, job.value));
    ctx.send(static_cast<tw::LpId>(ctx.random().below(ctx.lp_count())), ctx.random().exponential(1), Job{sum_});
  }

  void finish(tw::Context& ctx) const {
    ctx.print("{:016x}\n", sum_);
    if (!registry.empty()) final_sums.push_back(sum_);
  }

 private:
  Step step_;
  Word sum_ = 0;
};

Idiom always(Step step) {
  return [step = std::move(step)](tw::Context&) { return step; };
}

struct Config : std::enable_shared_from_this<Config> {
  Config() = default;
  Config(const Config&) = delete;
  ~Config() {
    // So that a use after destruction shows.
    for (volatile Word& entry : table) entry = 0;
  }
  std::vector<Word> table = std::vector<Word>(1000, 7);
};
using SharedConfig = std::shared_ptr<const Config>;
SharedConfig config;

/// Each LP drops many references and takes new ones.
Idiom juggle(SharedConfig made) {
  config = std::move(made);
  return [](tw::Context&) -> Step {
    return [held = std::deque(100, config), weak = std::weak_ptr{config}](tw::Context&, Word value) mutable {
      if (held.size() > 1) held.pop_back();
      if (value % 8 == 0) held.push_back(held.front()->shared_from_this());
      if (value % 8 == 1) weak = held.back();
      return weak.lock()->table[value % 1000];
    };
  };
}

struct Commas : std::numpunct<char> {
  [[nodiscard]] std::string do_grouping() const override { return "\3"; }
};

std::atomic<Word> calls = 0;
std::vector<Word> squares;
std::once_flag squares_flag;

Idioms sound_idioms() {
  static std::pmr::monotonic_buffer_resource pool;
  return {
      {"make-shared", [] { return juggle(std::make_shared<const Config>()); }},
      {"new-shared", [] { return juggle(SharedConfig{new Config}); }},
      {"deleter",
       [] {
         return juggle(SharedConfig{new Config, [](const Config* each) { delete each; }});
       }},
      {"allocate-shared",
       [] { return juggle(std::allocate_shared<Config>(std::pmr::polymorphic_allocator<>{&pool})); }},
      {"static-shared",
       [] {
         return always([held = SharedConfig{}](tw::Context&, Word value) mutable {
           static const SharedConfig made = std::make_shared<const Config>();
           held = value % 2 == 0 ? made : nullptr;
           return made->table[value % 1000];
         });
       }},
      {"statics",
       [] {
         return always([](tw::Context&, Word value) {
           static const std::map<Word, std::string> names{{0, std::string(40, 'a')}, {1, "b"}};
           std::call_once(squares_flag, [] { squares.assign(100, 49); });
           return names.at(value % 2).size() + squares[value % 100] + static_cast<Word>(std::lgamma(value % 9 + 1));
         });
       }},
      {"locks",
       [] {
         return always([mutex = std::make_shared<std::shared_mutex>()](tw::Context&, Word value) {
           static std::mutex plain;
           const std::scoped_lock held{plain, *mutex};
           return value;
         });
       }},
      {"scratch",
       [] {
         return always([kept = std::vector<Word>(4, 9)](tw::Context&, Word value) {
           const tw::Unpreemptible unpreemptible;
           static thread_local std::array<const Word* volatile, 4> scratch;
           scratch[value % 4] = &kept[value % 4];
           return *scratch[value % 4];
         });
       }},
      {"own-pool",
       [] {
         return always([](tw::Context&, Word value) {
           std::pmr::unsynchronized_pool_resource own;
           return std::pmr::vector<Word>(10, value, &own).back();
         });
       }},
      {"locale",
       [] {
         return always([commas = std::locale{std::locale{}, new Commas}](tw::Context&, Word value) {
           std::ostringstream text;
           text.imbue(commas);
           text << value << 0.5;
           return Word{text.str().size()};
         });
       }},
      {"unsynced-streams",
       [] {
         std::ios::sync_with_stdio(false);
         return always([](tw::Context& ctx, Word value) {
           if (ctx.now() == 1) std::cerr << "started\n";
           return value;
         });
       }},
      {"on-purpose",
       [] {
         const auto by_lp = std::make_shared<std::vector<std::atomic<int>>>(64);
         tw::shared_on_purpose(calls);
         tw::shared_on_purpose(*by_lp);
         return always([by_lp](tw::Context& ctx, Word value) {
           static std::atomic<int> late = 0;
           tw::shared_on_purpose(late);
           return ++calls, ++late, ++(*by_lp)[ctx.self()], value;
         });
       }},
      {"registry",
       []() -> Idiom {
         return [](tw::Context& ctx) -> Step {
           static std::atomic<int> inside = 0;
           ctx.require(++inside == 1, "two constructors fill the registry at once");
           registry[ctx.self()] = std::string(50, 'r');
           std::this_thread::sleep_for(std::chrono::microseconds{500});
           --inside;
           return [](tw::Context& own, Word) { return Word{registry.at(own.self()).size()}; };
         };
       }},
  };
}

std::atomic<Word> next_id = 0;
std::atomic<Word> grand_total = 0;
std::atomic<bool> toggled = false;

/// Does `action` in one event of the last LP, which lies on the last rank.
Idiom once(std::function<void()> action) {
  return always([action = std::move(action)](tw::Context& ctx, Word value) {
    if (ctx.now() == 1 + (ctx.lp_count() - 1) / 64.0) action();
    return value;
  });
}

/// The compiler cannot tell that this never changes.
volatile bool forever = true;

Idioms unsound_idioms(Word& local) {
  static std::mutex mutex;
  static std::vector<Word> history;
  static std::pmr::synchronized_pool_resource pool;
  return {
      {"globals", [] { return always([](tw::Context&, Word value) { return ++next_id, grand_total += 2, value; }); }},
      {"toggle", [] { return once([] { toggled = !toggled; }); }},
      {"stack", [&local] { return once([&local] { ++local; }); }},
      {"heap",
       [] {
         squares.resize(64);
         return once([] { ++squares[5]; });
       }},
      {"malloc", [] { return once([block = static_cast<char*>(std::calloc(4096, 1))] { ++block[4000]; }); }},
      {"large",
       [] {
         squares.resize(Word{16} << 20, 1);
         return once([] { ++squares[squares.size() / 2]; });
       }},
      {"static-vector",
       [] {
         return once([] {
           static std::vector<Word> histogram(100);
           ++histogram[7];
         });
       }},
      {"memo",
       [] {
         return always([](tw::Context&, Word value) {
           static std::map<Word, Word> lookup_cache;
           const std::scoped_lock held{mutex};
           return lookup_cache.try_emplace(value % 5000, mix(0, value % 5000)).first->second;
         });
       }},
      {"pool",
       []() -> Idiom {
         return [](tw::Context&) -> Step {
           return [kept = std::make_shared<std::pmr::deque<Word>>(&pool)](tw::Context&, Word value) {
             kept->resize(value % 500 + 1, value);
             return kept->back();
           };
         };
       }},
      {"thread-local",
       [] {
         return always([](tw::Context&, Word value) {
           static thread_local const Config constants;
           return constants.table[value % 1000];
         });
       }},
      {"file",
       []() -> Idiom {
         return [](tw::Context&) -> Step {
           return [log = std::make_shared<std::ofstream>("log.txt")](tw::Context&, Word value) { return value; };
         };
       }},
      // The rest do on purpose what a broken container would do by chance.
      {"fault-under-lock",
       [] {
         return once([] {
           const std::scoped_lock held{mutex};
           ++next_id;
           std::raise(SIGSEGV);
         });
       }},
      {"fault-in-engine",
       [] {
         return once([] {
           ++next_id;
           const tw::preempt::PlatformScope as_if_in_the_engine;
           std::raise(SIGSEGV);
         });
       }},
      {"fault-at-exit",
       [] {
         std::atexit([] { std::raise(SIGSEGV); });
         return once([] { history.resize(100); });
       }},
      {"hang",
       [] {
         return once([] {
           history.resize(100);
           while (forever) continue;
         });
       }},
      {"hang-under-lock",
       [] {
         return once([] {
           const std::scoped_lock held{mutex};
           history.resize(100);
           while (forever) continue;
         });
       }},
  };
}

}  // namespace

int main(int argc, char** argv) {
  tw::Simulation sim{"sharing", "Handlers that use data outside their LPs"};
  std::string name;
  bool epilogue = false;
  sim.option("--idiom", name, "Which way");
  sim.option("--epilogue", epilogue, "Whether to show, after the run, what is left of the shared data");
  sim.default_end_time(300);
  Word local = 0;
  Idioms idioms = sound_idioms();
  idioms.merge(unsound_idioms(local));
  Idiom idiom;
  const int status = sim.run(argc, argv, [&](tw::Model& model) {
    idiom = idioms.at(name)();
    model.add<Node>(16, &idiom);
  });
  if (epilogue) {
    std::size_t letters = 0;
    for (const auto& [lp, text] : registry) letters += std::ranges::count(text, 'r');
    std::printf("owners %ld, letters %zu, sums %zu\n", config.use_count(), letters, final_sums.size());
  }
  return status;
}
