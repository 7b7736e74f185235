#pragma once

#include <cmath>

#include "tessella/core/tiles.hpp"
#include "tessella/solve/detail/diffusion.hpp"
#include "tessella/solve/detail/lists/lists.hpp"

namespace tessella::detail::solver {

inline CellValues in_order(const CellValues& values, const Order& order) {
  return {values.cells.in_order(order), values.otherwise};
}

TESSELLA_INLINE bool is_bad(double coefficient) { return !(coefficient >= 0 && coefficient < highest<double>); }

enum class CellKind { wall, fixed, unknown };

/// A medium's arrays in memory order. Powers of two bring the greatest conductivity and the least spacing near 1, so
/// that nothing depends on the problem's units.
struct Coefficients {
  CellValues conductivity, reaction, fixed;
  bool is_mask;
  Box3 own;  ///< the others are a host program's ghosts
  int conductivity_exponent = 0;
  int volume_exponent = 0;  ///< for a reaction or a source

  TESSELLA_INLINE double given_conductivity(const Index3& cell) const {
    const double k = conductivity(cell);
    return is_mask && std::abs(k) > 0 ? 1 : k;
  }
  TESSELLA_INLINE CellKind kind(const Index3& cell) const {
    const bool conducts = given_conductivity(cell) > 0;
    if (!own.contains(cell)) return conducts ? CellKind::fixed : CellKind::wall;
    if (fixed(cell) != 0) return CellKind::fixed;
    return conducts || reaction(cell) > 0 ? CellKind::unknown : CellKind::wall;
  }
  TESSELLA_INLINE double resistance_at(double k) const { return 0.5 / std::ldexp(k, conductivity_exponent); }
  /// From the cell's centre to a face. A fixed cell without a conductivity conducts perfectly.
  TESSELLA_INLINE double resistance(const Index3& cell) const {
    const double k = given_conductivity(cell);
    if (k > 0) return resistance_at(k);
    return kind(cell) == CellKind::fixed ? 0 : highest<double>;
  }
  TESSELLA_INLINE double scaled_reaction(const Index3& cell) const {
    return std::ldexp(reaction(cell), volume_exponent);
  }
};

/// Finds the first cell that has a fault, as the maximum of the marks of all that have it.
class CellMarks {
 public:
  explicit CellMarks(const Medium& medium)
      : order_(medium.grid->order()),
        places_(
            packed_array(nullptr, Type::uint8, medium.rank, grown(Box3{{}, medium.grid->shape()}, 1)).in_order(order_)),
        first_index_(medium.first_index) {}

  TESSELLA_INLINE double operator()(const Index3& cell) const { return -static_cast<double>(places_.offset(cell)); }
  /// Whether the maximum has met any mark.
  static bool is_mark(double maximum) { return std::isfinite(maximum); }
  Index3 cell(double mark) const {
    return order_(Tiles<3>(order_.inverse()(places_.box), no_reach.end)[static_cast<Index>(-mark)].begin);
  }
  /// With the caller's indices.
  std::string text(double mark) const {
    return "the cell " + shape_text(order_.inverse()(cell(mark)) + first_index_, places_.rank);
  }

 private:
  Order order_;
  Array places_;  ///< has no cells, but numbers them in the caller's order
  Index3 first_index_;
};

struct Range {
  double least, most;

  bool is_one_value() const { return !(least < most); }
};

/// Of the given values, over the cells of the whole grid that are no walls.
struct CoefficientRanges {
  Range conductivity;
  Range reaction;  ///< where it is not fixed
};

/// Collective. Throws, with its cell, for a coefficient that is negative or not finite.
CoefficientRanges checked_ranges(const Resources& resources, const CellMarks& marks, const Coefficients& coefficients,
                                 const std::vector<Box3>& boxes);

}  // namespace tessella::detail::solver
