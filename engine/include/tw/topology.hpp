// Who is next to whom on a ring, a grid, a torus or a map of hexagons. docs/random.md is the manual.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <tw/random.hpp>
#include <tw/types.hpp>

namespace tw {

/// The places next to one place: each once, and never the place itself.
class Neighbours {
 public:
  [[nodiscard]] const LpId* begin() const { return places_.data(); }
  [[nodiscard]] const LpId* end() const { return places_.data() + size_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] LpId operator[](std::size_t index) const { return places_[index]; }

 private:
  friend class Topology;
  std::array<LpId, 6> places_{};
  std::uint32_t size_ = 0;
};

/// A map of places numbered row by row from 0, so that a block of ids is a compact region. It is a small value and
/// allocates nothing. A map with no place, or with more than an `LpId` can count, throws `InputError`.
///
/// Given only a count, a map is as nearly square as it can be: the last row of a grid or of hexagons may be short,
/// and a torus takes the two closest factors.
class Topology {
 public:
  /// One place alone.
  Topology() = default;

  static Topology ring(LpId count) { return torus(count, 1); }
  /// Up to four neighbours.
  static Topology grid(LpId columns, LpId rows);
  static Topology grid(LpId count);
  /// A grid whose opposite edges are joined.
  static Topology torus(LpId columns, LpId rows);
  static Topology torus(LpId count);
  /// Up to six neighbours. Odd rows lie half a place to the right of even ones.
  static Topology hexagons(LpId columns, LpId rows);
  static Topology hexagons(LpId count);

  [[nodiscard]] LpId size() const { return size_; }
  [[nodiscard]] LpId columns() const { return columns_; }
  [[nodiscard]] LpId rows() const { return (size_ - 1) / columns_ + 1; }

  /// Throws `std::out_of_range` for a place that is not on the map.
  [[nodiscard]] Neighbours neighbours(LpId place) const;

  /// One of the neighbours, each as likely; `place` itself on a map of one place.
  [[nodiscard]] LpId random_neighbour(LpId place, Random& random) const {
    const Neighbours all = neighbours(place);
    return all.empty() ? place : all[random.below(all.size())];
  }

 private:
  enum class Shape : std::uint8_t { grid, torus, hexagons };
  Topology(Shape shape, LpId columns, std::uint64_t size);

  Shape shape_ = Shape::grid;
  LpId columns_ = 1;
  LpId size_ = 1;
};

}  // namespace tw
