// Waiting for the first, or for all, of several waits and processes.
#pragma once

#include <array>
#include <optional>
#include <tuple>
#include <tw/process.hpp>
#include <type_traits>
#include <utility>
#include <variant>

namespace tw {
namespace detail {

template <class Thing>
using Awaited = decltype(std::declval<Thing&>().outcome());

template <class Thing>
struct OutcomeOf {
  using Type = std::monostate;
};
template <class Thing>
requires(!std::is_void_v<Awaited<Thing>>) struct OutcomeOf<Thing> {
  using Type = Awaited<Thing>;
};
template <class Thing>
using Outcome = typename OutcomeOf<Thing>::Type;

template <class Thing>
Process branch(Thing thing, std::optional<Outcome<Thing>>* result) {
  if constexpr (std::is_void_v<Awaited<Thing>>) {
    co_await std::move(thing);
    result->emplace();
  } else {
    Outcome<Thing> value = co_await std::move(thing);
    result->emplace(std::move(value));
  }
}

/// Owns the branches of one combined wait.
template <std::size_t Count>
class Branches {
 public:
  class Enough : public Wait {
   public:
    Enough(Branches& branches, std::size_t needed) : branches_(&branches), needed_(needed) {}
    bool must_wait() { return Scheduler::running().start_branches(frame(), branches_->frames_, needed_); }
    void outcome() const { throw_if_interrupted(); }

   private:
    Branches* branches_;
    std::size_t needed_;
  };

  template <class Results, std::size_t... Index, class... Things>
  Branches(Results& results, std::index_sequence<Index...> /*indices*/, Things&... things)
      : frames_{&branch(std::move(things), &std::get<Index>(results)).release()...} {}
  Branches(const Branches&) = delete;
  Branches& operator=(const Branches&) = delete;
  ~Branches() { Scheduler::running().drop_branches(frames_); }

  Enough until_ended(std::size_t needed) { return {*this, needed}; }

 private:
  std::array<Frame*, Count> frames_;
};

template <class Variant, std::size_t Index = 0, class Results>
Variant only_result(Results& results) {
  if constexpr (Index + 1 < std::tuple_size_v<Results>) {
    if (!std::get<Index>(results)) return only_result<Variant, Index + 1>(results);
  }
  return Variant{std::in_place_index<Index>, std::move(*std::get<Index>(results))};
}

template <class... Things>
inline constexpr bool kCombinable = sizeof...(Things) >= 1 && sizeof...(Things) <= 255 && (kAwaitable<Things> && ...);

}  // namespace detail

/// Begins each in turn, and goes on when one ends. Gives a variant whose `index()` tells which, and which holds its
/// value. The others are withdrawn before anything else runs, so they get nothing; a process among them is destroyed.
template <class... Things>
ProcessOf<std::variant<detail::Outcome<Things>...>> first_of(Things... things) {
  static_assert(detail::kCombinable<Things...>, "tw::first_of takes from 1 to 255 things that a process can co_await");
  std::tuple<std::optional<detail::Outcome<Things>>...> results;
  if constexpr (detail::kCombinable<Things...>) {
    detail::Branches<sizeof...(Things)> branches{results, std::index_sequence_for<Things...>{}, things...};
    co_await branches.until_ended(1);
  }
  co_return detail::only_result<std::variant<detail::Outcome<Things>...>>(results);
}

/// Begins each in turn, and goes on when all have ended. Gives a tuple of their values. If one throws, or the process
/// is interrupted, the others are withdrawn and the values so far are destroyed.
template <class... Things>
ProcessOf<std::tuple<detail::Outcome<Things>...>> all_of(Things... things) {
  static_assert(detail::kCombinable<Things...>, "tw::all_of takes from 1 to 255 things that a process can co_await");
  std::tuple<std::optional<detail::Outcome<Things>>...> results;
  if constexpr (detail::kCombinable<Things...>) {
    detail::Branches<sizeof...(Things)> branches{results, std::index_sequence_for<Things...>{}, things...};
    co_await branches.until_ended(sizeof...(Things));
  }
  co_return std::apply([](auto&... each) { return std::tuple<detail::Outcome<Things>...>{std::move(*each)...}; },
                       results);
}

}  // namespace tw
