#include "tessella/solve/detail/operator/coefficients.hpp"

#include "tessella/solve/detail/lists/kernels.hpp"

namespace tessella::detail::solver {
namespace {

struct Extremes {
  /// A bad cell counts with its place, negated so that the first is the greatest.
  enum { most_k, negated_least_k, most_c, negated_least_c, bad_k, bad_c, bad_fixed, count };
  using Value = Totals<0, count>;
  Coefficients coefficients;
  Array places;  ///< has no cells, but numbers them in the caller's order

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell, Value& totals) const {
    const double k = coefficients.given_conductivity(cell);
    const double c = coefficients.own.contains(cell) ? coefficients.reaction(cell) : 0;
    if (is_bad(k)) totals.add(bad_k, -static_cast<double>(places.offset(cell)));
    if (is_bad(c)) totals.add(bad_c, -static_cast<double>(places.offset(cell)));
    if (coefficients.own.contains(cell) && is_nan(coefficients.fixed(cell)))
      totals.add(bad_fixed, -static_cast<double>(places.offset(cell)));
    const CellKind kind = coefficients.kind(cell);
    if (kind == CellKind::wall) return;
    totals.add(most_k, k);
    totals.add(negated_least_k, -k);
    if (kind == CellKind::fixed) return;
    totals.add(most_c, c);
    totals.add(negated_least_c, -c);
  }
};

/// Collective. `cell` is in memory order.
[[noreturn]] void refuse(const Resources& resources, const Medium& medium, const char* name, const CellValues& values,
                         const Index3& cell, const char* wanted) {
  if (!resources.comm().any(values.cells.data != nullptr)) fail(name, " is ", values.otherwise, "; ", wanted);
  const Vector value = resources.filled(1, 0.0);
  if (values.cells.box.contains(cell))
    copy_cells(resources.space(), values.cells.piece({cell, cell + no_reach.end}), value.array());
  fail(name, " is ", resources.comm().sum(resources.downloaded(value)[0]), " in the cell ",
       shape_text(medium.grid->order().inverse()(cell) + medium.first_index, medium.rank), "; ", wanted);
}

}  // namespace

CoefficientRanges checked_ranges(const Resources& resources, const Medium& medium, const Coefficients& coefficients,
                                 const std::vector<Box3>& boxes) {
  const Order& order = medium.grid->order();
  const Box3 all = grown(Box3{{}, medium.grid->shape()}, 1);
  const Extremes kernel{coefficients, packed_array(nullptr, Type::uint8, 3, all).in_order(order)};
  Extremes::Value own;
  for (const Box3& box : boxes) own.merge(own_totals("tessella::solve::ranges", resources.space(), box, kernel));
  const Extremes::Value found = on_all_ranks(resources.comm(), own);

  const auto require_none = [&](int bad, const char* name, const CellValues& values, const char* wanted) {
    if (!std::isfinite(found.values[bad])) return;
    const Index3 cell = Tiles<3>(all, no_reach.end)[static_cast<Index>(-found.values[bad])].begin;
    refuse(resources, medium, name, values, order(cell), wanted);
  };
  const char* const as_a_number = "it must be finite and not negative";
  const char* const as_a_mask = "a gap is neither inside nor outside, so replace it with where(isnan(...), ...)";
  require_none(Extremes::bad_k, medium.is_mask ? "the input" : "the conductivity", coefficients.conductivity,
               medium.is_mask ? as_a_mask : as_a_number);
  require_none(Extremes::bad_c, "the reaction", coefficients.reaction, as_a_number);
  require_none(Extremes::bad_fixed, "'fixed'", coefficients.fixed, as_a_mask);
  const auto range_at = [&](int most) {
    return std::isfinite(found.values[most]) ? Range{-found.values[most + 1], found.values[most]} : Range{0, 0};
  };
  return {range_at(Extremes::most_k), range_at(Extremes::most_c)};
}

}  // namespace tessella::detail::solver
