#include "tessella/solve/detail/operator/coefficients.hpp"

#include "tessella/solve/detail/lists/kernels.hpp"

namespace tessella::detail::solver {
namespace {

struct Extremes {
  enum { most_k, negated_least_k, most_c, negated_least_c, bad_k, bad_c, bad_fixed, count };
  using Value = Totals<0, count>;
  Coefficients coefficients;
  CellMarks marks;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell, Value& totals) const {
    const double k = coefficients.given_conductivity(cell);
    const double c = coefficients.own.contains(cell) ? coefficients.reaction(cell) : 0;
    if (is_bad(k)) totals.add(bad_k, marks(cell));
    if (is_bad(c)) totals.add(bad_c, marks(cell));
    if (coefficients.own.contains(cell) && is_nan(coefficients.fixed(cell))) totals.add(bad_fixed, marks(cell));
    const CellKind kind = coefficients.kind(cell);
    if (kind == CellKind::wall) return;
    totals.add(most_k, k);
    totals.add(negated_least_k, -k);
    if (kind == CellKind::fixed) return;
    totals.add(most_c, c);
    totals.add(negated_least_c, -c);
  }
};

/// Collective.
double value_at(const Resources& resources, const CellValues& values, const Index3& cell) {
  const Vector value = resources.filled(1, 0.0);
  if (values.cells.box.contains(cell))
    copy_cells(resources.space(), values.cells.piece({cell, cell + no_reach.end}), value.array());
  const bool has_cells = resources.comm().any(values.cells.data != nullptr);
  return has_cells ? resources.comm().sum(resources.downloaded(value)[0]) : values.otherwise;
}

}  // namespace

CoefficientRanges checked_ranges(const Resources& resources, const CellMarks& marks, const Coefficients& coefficients,
                                 const std::vector<Box3>& boxes) {
  const Extremes kernel{coefficients, marks};
  Extremes::Value own;
  for (const Box3& box : boxes) own.merge(own_totals("tessella::solve::ranges", resources.space(), box, kernel));
  const Extremes::Value found = on_all_ranks(resources.comm(), own);

  const auto require_none = [&](int bad, const char* name, const CellValues& values, const char* wanted) {
    if (const double mark = found.values[bad]; CellMarks::is_mark(mark))
      fail(name, " is ", value_at(resources, values, marks.cell(mark)), " in ", marks.text(mark), "; ", wanted);
  };
  const char* const as_a_number = "it must be finite and not negative";
  const char* const as_a_mask = "a gap is neither inside nor outside, so replace it with where(isnan(...), ...)";
  require_none(Extremes::bad_k, coefficients.is_mask ? "the input" : "the conductivity", coefficients.conductivity,
               coefficients.is_mask ? as_a_mask : as_a_number);
  require_none(Extremes::bad_c, "the reaction", coefficients.reaction, as_a_number);
  require_none(Extremes::bad_fixed, "'fixed'", coefficients.fixed, as_a_mask);
  const auto range_at = [&](int most) {
    return std::isfinite(found.values[most]) ? Range{-found.values[most + 1], found.values[most]} : Range{0, 0};
  };
  return {range_at(Extremes::most_k), range_at(Extremes::most_c)};
}

}  // namespace tessella::detail::solver
