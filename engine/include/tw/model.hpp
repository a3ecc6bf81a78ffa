// The set of LPs to simulate.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <tuple>
#include <tw/detail/lp_type.hpp>
#include <utility>

namespace tw {

namespace detail {
class Population;
using Constructor = std::function<void(void* place, Context& ctx)>;
/// All that build functions have allocated on this thread, whether or not they have freed it since.
std::size_t bytes_allocated_by_build();
}  // namespace detail

/// Given to the build function of `Simulation::run`, which must add the same LPs on every rank.
class Model {
 public:
  explicit Model(detail::Population& population) : population_(population) {}
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  /// Adds `count` LPs with consecutive ids and returns the first. `args` are copied once and outlive the run; each
  /// LP is built as `Lp(ctx, args...)` from const references to the copies. Each call makes its own, so where there
  /// are many calls, pass large data as `std::cref(data)`, and keep it alive until the run has ended.
  template <class Lp, class... Args>
  LpId add(std::uint64_t count, Args&&... args) {
    return add<Lp>(reserve(count), std::forward<Args>(args)...);
  }

  /// Sets the next `count` ids aside, so that LPs which are added sooner can be told of them.
  [[nodiscard]] LpRange reserve(std::uint64_t count);

  /// Adds LPs with ids that were reserved. Each such id must be given an LP once, before the build function returns.
  template <class Lp, class... Args>
  LpId add(LpRange reserved, Args&&... args) {
    static_assert(
        requires { typename Lp::Events; }, "an LP class needs `using Events = tw::Events<...>;`");
    static_assert(
        requires(Context & ctx, const std::decay_t<Args>&... copies) { ::new Lp(ctx, copies...); },
        "the LP has no public constructor that takes tw::Context& and then these arguments, as const");
    const std::size_t bytes_before = detail::bytes_allocated_by_build();
    auto copies = std::make_shared<const std::tuple<std::decay_t<Args>...>>(std::forward<Args>(args)...);
    note_copies(typeid(Lp), detail::bytes_allocated_by_build() - bytes_before);
    const auto construct = [copies](void* place, Context& ctx) {
      std::apply([&](const auto&... each) { ::new (place) Lp(ctx, each...); }, *copies);
    };
    add_block(detail::describe_lp<Lp>(typename Lp::Events{}), reserved, detail::with_processes<Lp>(construct));
    return reserved.first;
  }

  /// A hint, which no answer depends on: LPs for which `number` gives the same are kept on one worker, and those with
  /// near numbers near. It is called at once for the LPs added so far, and by each later `add` for its own.
  void group_by(std::function<double(LpId)> number);

 private:
  void note_copies(const std::type_info& lp_type, std::size_t bytes);
  void add_block(detail::LpType type, LpRange ids, detail::Constructor construct);

  detail::Population& population_;
};

}  // namespace tw
