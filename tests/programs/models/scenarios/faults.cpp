// Each fault that --variant names, at the --place of a constructor, a handler, `finish`, or speculation alone.
#undef NDEBUG
#include <cassert>
#include <cereal/types/vector.hpp>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <vector>

#include "scenario.hpp"

namespace {

constexpr tw::LpId kCulprit = 3;

struct Permit {
  tw::Timer issuers_timer;
};

struct Cargo {
  std::vector<char> bytes;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(bytes);
  }
};

[[gnu::noinline]] void overflow_in_one_frame() {
  volatile char frame[64 << 20];
  frame[0] = 1;
  // Clang would keep only the bytes that are used.
  asm volatile("" : : "r"(frame) : "memory");
}

/// Slowly issues a permit to the culprit before each of its turns.
class Issuer {
 public:
  using Events = tw::Events<Tick>;

  Issuer(tw::Context& ctx, const Setup& setup) : rounds_(setup.place == "speculation" ? 1'000'000 : 0) {
    ctx.schedule(0.5, Tick{});
  }

  void on(tw::Context& ctx, const Tick& /*tick*/) {
    hash_ = churn(hash_, rounds_);
    ctx.send(kCulprit, 0.25, Permit{ctx.schedule(1, Tick{})});
  }

 private:
  std::uint64_t rounds_;
  std::uint64_t hash_ = 0;
};

/// Announces each of its calls. The culprit among them then goes wrong.
class Saboteur {
 public:
  using Events = tw::Events<Tick, Permit, Cargo>;

  Saboteur(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    act(ctx, "starts", setup.place == "constructor");
    ctx.schedule(1.25, Tick{});
  }

  void on(tw::Context& /*ctx*/, const Permit& permit) {
    ++permits_;
    foreign_timer_ = permit.issuers_timer;
  }

  void on(tw::Context& ctx, const Tick& /*tick*/) {
    const bool unpermitted = ctx.self() == kCulprit && permits_-- == 0;
    act(ctx, "acts", setup_.place == "speculation" ? unpermitted : setup_.place == "handler" && ctx.now() == 2.25);
    ctx.schedule(1, Tick{});
  }

  void on(tw::Context& /*ctx*/, const Cargo& /*cargo*/) {}

  void finish(tw::Context& ctx) { act(ctx, "ends", setup_.place == "finish"); }

 private:
  void act(tw::Context& ctx, std::string_view verb, bool wrongly) {
    ctx.print("{} {} at {:g}\n", ctx.self(), verb, ctx.now());
    if (!wrongly || ctx.self() < kCulprit) return;
    ctx.require(ctx.self() == kCulprit, "a later fault, which the first must hide");
    ctx.count(setup_.counted);
    misuse_engine(ctx, setup_.variant);
    misuse_language(setup_.variant);
    misuse_memory(setup_.variant);
    ctx.print("the fault was let through\n");
  }

  void misuse_engine(tw::Context& ctx, const std::string& fault) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (fault == "input") throw tw::InputError("the map has no roads");
    if (fault == "observe-nan") ctx.observe(setup_.observed, std::nan(""));
    if (fault == "observe-infinity") ctx.observe(setup_.observed, -kInfinity);
    if (fault == "infinite-delay") ctx.schedule(kInfinity, Tick{});
    if (fault == "foreign-timer") ctx.cancel(foreign_timer_);
    if (fault == "no-counter") ctx.count(tw::Counter{});
    if (fault == "bad-draw") ctx.random().exponential(-1);
    if (fault == "send") ctx.send(0, 1, Tick{});
    if (fault == "schedule") ctx.schedule(1, Tick{});
    if (fault == "stop") ctx.stop();
    try {
      if (fault == "require") ctx.require(false, "the ledger does not balance");
      if (fault == "bad-send") ctx.send(UINT32_MAX, 1, Tick{});
      if (fault == "oversize") ctx.schedule(1, Cargo{std::vector<char>(17 << 20)});
    } catch (...) {
      ctx.print("the fault was caught\n");
    }
  }

  void misuse_language(const std::string& fault) {
    if (fault == "throw") throw std::out_of_range("the shelf is empty");
    if (fault == "throw-int") throw 42;
    if (fault == "noexcept") [this]() noexcept { misuse_language("throw"); }();
    assert(fault != "assert" && "the books are cooked");
    if (fault == "exit") std::exit(0);
    if (fault == "abort") std::abort();
    if (fault == "trap") __builtin_trap();
    for (const volatile bool endless = fault == "loop"; endless;) {
    }
  }

  void misuse_memory(const std::string& fault) {
    int* const volatile nowhere = nullptr;
    if (fault == "null") *nowhere = 1;
    if (fault == "printf") std::printf("%s!", reinterpret_cast<const char*>(nowhere) + 1);
    if (fault == "index") hoard_[hoard_.size()] = 1;
    if (fault == "frame") overflow_in_one_frame();
    if (fault == "malloc") block_ = std::malloc((std::size_t{1} << 40) + 1);
    if (fault == "gigabytes") hoard_.assign(std::size_t{3} << 30, 1);
    if (fault == "string") block_ = std::strchr(std::string(setup_.size, 'x').data(), 'y');
    while (fault == "leak") block_ = std::memset(std::malloc(1 << 16), 1, 1 << 16);
  }

  const Setup& setup_;
  int permits_ = 0;
  tw::Timer foreign_timer_;
  std::vector<char> hoard_;
  void* volatile block_ = nullptr;
};

void add_saboteurs(tw::Model& model, const Setup& setup) {
  model.add<Issuer>(1, setup);
  model.add<Saboteur>(4, setup);
}

}  // namespace

Scenarios fault_scenarios() { return {{"fault", add_saboteurs}}; }
