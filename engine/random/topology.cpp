#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <tw/topology.hpp>

namespace tw {
namespace {

/// The side of the least square that holds `count` places.
LpId square_side(LpId count) { return static_cast<LpId>(std::ceil(std::sqrt(count))); }

}  // namespace

Topology::Topology(Shape shape, LpId columns, std::uint64_t size)
    : shape_(shape), columns_(columns), size_(static_cast<LpId>(size)) {
  constexpr LpId kMost = std::numeric_limits<LpId>::max();
  if (size == 0 || size > kMost) throw InputError(fmt::format("a topology needs 1 to {} places, not {}", kMost, size));
}

Topology Topology::grid(LpId columns, LpId rows) { return {Shape::grid, columns, std::uint64_t{columns} * rows}; }
Topology Topology::grid(LpId count) { return {Shape::grid, square_side(count), count}; }

Topology Topology::torus(LpId columns, LpId rows) { return {Shape::torus, columns, std::uint64_t{columns} * rows}; }
Topology Topology::torus(LpId count) {
  auto columns = static_cast<LpId>(std::sqrt(count));
  while (columns > 1 && count % columns != 0) --columns;
  return {Shape::torus, columns, count};
}

Topology Topology::hexagons(LpId columns, LpId rows) {
  return {Shape::hexagons, columns, std::uint64_t{columns} * rows};
}
Topology Topology::hexagons(LpId count) { return {Shape::hexagons, square_side(count), count}; }

// The order of the neighbours is fixed: a seeded choice among them must be the same in every release.
Neighbours Topology::neighbours(LpId place) const {
  if (place >= size_) throw std::out_of_range(fmt::format("place {} is not among a topology's {}", place, size_));
  const std::int64_t row = place / columns_;
  const std::int64_t column = place % columns_;
  Neighbours found;
  const auto add = [&](std::int64_t down, std::int64_t right) {
    std::int64_t x = column + right;
    std::int64_t row_start = (row + down) * columns_;
    if (shape_ == Shape::torus) {
      const auto wrap = [](std::int64_t at, std::int64_t period) {
        return at < 0 ? at + period : at == period ? 0 : at;
      };
      x = wrap(x, columns_);
      row_start = wrap(row_start, size_);
    }
    const std::int64_t other = row_start + x;
    if (x < 0 || x >= columns_ || other < 0 || other >= size_ || other == place) return;
    if (std::ranges::find(found, other) == found.end()) found.places_[found.size_++] = static_cast<LpId>(other);
  };
  add(0, -1);
  add(0, 1);
  add(-1, 0);
  add(1, 0);
  if (shape_ == Shape::hexagons) {
    const int lean = row % 2 == 0 ? -1 : 1;
    add(-1, lean);
    add(1, lean);
  }
  return found;
}

}  // namespace tw
