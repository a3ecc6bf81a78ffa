// Very many processes at once, to see what memory they take.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "setup.hpp"

/// `size` processes that all sleep at once, again and again.
class Dormitory {
 public:
  using Events = tw::Events<>;

  Dormitory(tw::Context& ctx, const Setup& setup) {
    for (std::uint64_t i = 0; i < setup.size; ++i) ctx.start(sleeper(ctx, setup));
  }

 private:
  static tw::Process sleeper(tw::Context& ctx, const Setup& setup) {
    ctx.count(setup.arrived);
    while (true) co_await ctx.wait(setup.delay + ctx.random().exponential(1));
  }
};

/// `size` processes that wait for ever. It prints how far apart neighbouring frames lie.
class Vault {
 public:
  using Events = tw::Events<>;

  Vault(tw::Context& ctx, const Setup& setup) {
    for (std::uint64_t i = 0; i < setup.size; ++i) ctx.start(idler(ctx));
    ctx.print("{}\n", spacing_);
  }

 private:
  tw::Process idler(tw::Context& ctx) {
    std::uintptr_t place = 0;
    place = reinterpret_cast<std::uintptr_t>(&place);
    spacing_ = std::min(spacing_, place - last_place_);
    last_place_ = place;
    co_await ctx.wait(std::numeric_limits<tw::Time>::infinity());
  }

  std::uintptr_t last_place_ = 0;
  std::uintptr_t spacing_ = UINTPTR_MAX;
};
