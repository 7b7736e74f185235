#include "tessella/regions/detail/table/columns.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <utility>

#include "tessella/core/detail/text.hpp"
#include "tessella/distributed/detail/messages/route.hpp"
#include "tessella/regions/detail/table/crofton.hpp"
#include "tessella/regions/detail/types.hpp"

namespace tessella::detail {
namespace {

using Matrix = std::array<std::array<double, 3>, 3>;

/// Of a symmetric matrix, by Jacobi's rotations (Golub and Van Loan, Matrix Computations, 8.5). The greatest is first.
std::array<double, 3> eigenvalues_of(Matrix m) {
  for (int rotation = 0; rotation < 18; ++rotation) {
    const int p = rotation % 3, q = (p + 1) % 3, r = (p + 2) % 3;
    if (std::abs(m[p][q]) <= 1e-17 * (m[p][p] + m[q][q])) continue;
    const double tau = (m[q][q] - m[p][p]) / (2 * m[p][q]);
    const double t = std::copysign(1 / (std::abs(tau) + std::hypot(1.0, tau)), tau);
    const double c = 1 / std::hypot(1.0, t);
    m[p][p] -= t * m[p][q];
    m[q][q] += t * m[p][q];
    m[p][q] = m[q][p] = 0;
    const double rp = m[r][p];
    m[r][p] = m[p][r] = c * (rp - t * m[r][q]);
    m[r][q] = m[q][r] = c * (t * rp + m[r][q]);
  }
  std::array values{m[0][0], m[1][1], m[2][2]};
  std::ranges::sort(values, std::greater());
  return values;
}

bool is_whole(Measure measure) {
  using enum Measure;
  return measure == cells || measure == from || measure == to || measure == euler || measure >= touches_low;
}

/// The first of the sums that it needs beside the cells, and their number.
std::vector<std::pair<int, int>> sums_for(Measure measure, int axis) {
  switch (measure) {
    case Measure::centroid: return {{Sum::index + axis, 1}};
    case Measure::from:
    case Measure::touches_low: return {{Sum::negated_first_index + axis, 1}};
    case Measure::to:
    case Measure::touches_high: return {{Sum::last_index + axis, 1}};
    case Measure::sum:
    case Measure::mean: return {{Sum::intensity, 1}};
    case Measure::min: return {{Sum::negated_least, 1}, {Sum::gaps, 1}};
    case Measure::max: return {{Sum::greatest, 1}, {Sum::gaps, 1}};
    case Measure::deviation: return {{Sum::intensity, 1}, {Sum::squares, 2}};
    case Measure::surface: return {{Sum::crossings, 7}};
    case Measure::euler: return {{Sum::euler, 1}};
    case Measure::length: return {{Sum::index, 3}, {Sum::moments, 6}};
    default: return {};
  }
}

std::vector<ColumnKind> column_kinds(int rank) {
  using enum Measure;
  std::vector<ColumnKind> kinds{{"label", label}, {"cells", cells}, {"volume", volume}};
  const auto by_axis = [&](const char* before, const char* after, Measure measure) {
    for (int axis = 3 - rank; axis < 3; ++axis) kinds.push_back({text(before, "zyx"[axis], after), measure, axis});
  };
  by_axis("centroid_", "", centroid);
  by_axis("from_", "", from);
  by_axis("to_", "", to);
  kinds.insert(kinds.end(), {{"sum", sum}, {"mean", mean}, {"min", min}, {"max", max}, {"std", deviation}});
  kinds.insert(kinds.end(), {{"surface", surface}, {"euler", euler}, {"diameter", diameter}});
  for (int place = 0; place < rank; ++place) kinds.push_back({text("length_", place + 1), length, place});
  by_axis("touches_", "_low", touches_low);
  by_axis("touches_", "_high", touches_high);
  kinds.push_back({"size_rank", size_rank});
  return kinds;
}

}  // namespace

std::vector<std::string> column_names(int rank) {
  std::vector<std::string> names;
  std::ranges::transform(column_kinds(rank), std::back_inserter(names), &ColumnKind::name);
  return names;
}

std::vector<ColumnKind> columns_named(const std::vector<std::string>& names, int rank, bool has_intensity) {
  std::vector<ColumnKind> all = column_kinds(rank);
  if (names.empty()) {
    const Measure last = has_intensity ? Measure::deviation : Measure::to;
    std::erase_if(all, [&](const ColumnKind& kind) { return kind.measure > last; });
    return all;
  }
  std::vector<ColumnKind> kinds{all[0]};
  for (const std::string& name : names) {
    bool is_known = false;
    for (const ColumnKind& kind : all) {
      if (kind.name != name && (kind.measure == Measure::size_rank || !kind.name.starts_with(name + "_"))) continue;
      is_known = true;
      if (kind.needs_intensity() && !has_intensity) fail("the column '", name, "' needs an 'intensity'");
      if (std::ranges::count(kinds, kind.name, &ColumnKind::name) == 0) kinds.push_back(kind);
    }
    if (name == "area" || name == "perimeter")
      fail("'", name, "' is no column; in two axes, an area is 'volume', and a perimeter is 'surface'");
    if (!is_known)
      fail("'", name, "' is no column; those of a field of rank ", rank, " are ", joined(column_names(rank)));
  }
  return kinds;
}

ColumnMaker::ColumnMaker(const RegionGrid& grid, Type labels, std::vector<ColumnKind> kinds, const Spacing& spacing,
                         const Spacing& origin)
    : grid_(grid),
      labels_(labels),
      kinds_(std::move(kinds)),
      spacing_(spacing),
      origin_(origin),
      to_memory_(grid.order().inverse()) {
  require_whole(labels, "labels");
  for (const double side : spacing) {
    if (!(side > 0) || std::isinf(side)) fail("a spacing is positive and finite, not ", side);
  }
  if (sums_needed()[Sum::crossings]) crossing_areas_ = crossing_areas(grid, spacing);
}

SumSet ColumnMaker::sums_needed() const {
  SumSet needed;
  needed.set(Sum::cells);
  for (const ColumnKind& kind : kinds_) {
    for (const auto& [first, count] : sums_for(kind.measure, to_memory_.logical[kind.axis]))
      needed |= SumSet((1U << count) - 1) << first;
  }
  return needed;
}

std::uint64_t ColumnMaker::sort_key(std::uint64_t label) const {
  return label ^ (is_signed_integer(labels_) ? std::uint64_t{1} << (8 * size_of(labels_) - 1) : 0);
}

/// The axes of the ellipsoid that has the second moments of the cells' centres.
std::array<double, 3> ColumnMaker::lengths(const RegionSums& sums, std::size_t row) const {
  const double cells = sums.values[Sum::cells][row];
  Matrix covariance{};
  for (int moment = 0; moment < 6; ++moment) {
    const int i = Sum::moment_axis(moment, 0);
    const int j = Sum::moment_axis(moment, 1);
    const double about_mean =
        sums.values[Sum::moments + moment][row] - sums.index_excess(i, row) * sums.index_excess(j, row) / cells;
    const int a = grid_.order().logical[i];
    const int b = grid_.order().logical[j];
    covariance[a][b] = covariance[b][a] = about_mean / cells * (spacing_[a] * spacing_[b]);
  }
  std::array<double, 3> axes = eigenvalues_of(covariance);
  for (double& axis : axes) axis = 2 * std::sqrt((grid_.rank() + 2) * greater(axis, 0.0));
  return axes;
}

[[gnu::always_inline]] inline double ColumnMaker::value(const ColumnKind& kind, const RegionSums& sums,
                                                        std::size_t row) const {
  const auto of = [&](int sum) { return sums.values[sum][row]; };
  const int axis = to_memory_.logical[kind.axis];
  const double cells = of(Sum::cells);
  const double size = cells * (spacing_[0] * spacing_[1] * spacing_[2]);
  switch (kind.measure) {
    case Measure::volume: return size;
    case Measure::centroid: return origin_[kind.axis] + of(Sum::index + axis) / cells * spacing_[kind.axis];
    case Measure::from: return -of(Sum::negated_first_index + axis);
    case Measure::to: return of(Sum::last_index + axis) + 1;
    case Measure::sum: return of(Sum::intensity);
    case Measure::mean: return of(Sum::intensity) / cells;
    // Adding 0 drops the sign of a zero, which depends on the order of the cells.
    case Measure::min: return of(Sum::gaps) > 0 ? not_a_number<double> : -of(Sum::negated_least) + 0.0;
    case Measure::max: return of(Sum::gaps) > 0 ? not_a_number<double> : of(Sum::greatest) + 0.0;
    case Measure::deviation:
      return std::sqrt(greater(of(Sum::squares) - of(Sum::excess) * of(Sum::excess) / cells, 0.0) / cells);
    case Measure::surface: {
      std::array<double, 7> areas = crossing_areas_;
      for (int k = 0; k < 7; ++k) areas[k] *= of(Sum::crossings + k);
      std::ranges::sort(areas);  // an order that the layout has no say in
      return std::accumulate(areas.begin(), areas.end(), 0.0);
    }
    case Measure::euler: return of(Sum::euler);
    case Measure::diameter:
      if (grid_.rank() == 3) return std::cbrt(6 * size / std::numbers::pi);
      return grid_.rank() == 2 ? std::sqrt(4 * size / std::numbers::pi) : size;
    case Measure::length: return lengths(sums, row)[kind.axis];
    case Measure::touches_low: return of(Sum::negated_first_index + axis) == 0 ? 1 : 0;
    case Measure::touches_high: return of(Sum::last_index + axis) + 1 == grid_.block().shape[axis] ? 1 : 0;
    default: return cells;
  }
}

RegionTable::Column ColumnMaker::empty_column(const ColumnKind& kind) const {
  if (kind.measure == Measure::label) return {kind.name, labels_ == Type::uint64 ? Type::uint64 : Type::int64};
  return {kind.name, is_whole(kind.measure) ? Type::int64 : Type::float64};
}

RegionTable::Column ColumnMaker::column(const ColumnKind& kind, const RegionSums& sums) const {
  RegionTable::Column made = empty_column(kind);
  made.bits.reserve(sums.labels.size());
  if (kind.measure == Measure::label) {
    for (const std::uint64_t bits : sums.labels) made.bits.push_back(sort_key(bits) - sort_key(0));  // extends the sign
    return made;
  }
  if (kind.measure == Measure::size_rank) {
    std::vector<Weighted> sizes(sums.labels.size());
    for (std::size_t row = 0; row < sizes.size(); ++row)
      sizes[row] = {{~static_cast<std::uint64_t>(sums.values[Sum::cells][row]), sort_key(sums.labels[row])}, 1};
    for (const Index larger : weights_before(grid_.comm(), sizes)) made.bits.push_back(larger + 1);
    return made;
  }
  for (std::size_t row = 0; row < sums.labels.size(); ++row) {
    const double number = value(kind, sums, row);
    made.bits.push_back(made.type == Type::int64 ? static_cast<Index>(number) : std::bit_cast<Index>(number));
  }
  return made;
}

RegionTable ColumnMaker::header() const {
  std::vector<RegionTable::Column> columns(kinds_.size());
  std::ranges::transform(kinds_, columns.begin(), std::bind_front(&ColumnMaker::empty_column, this));
  return RegionTable(std::move(columns));
}

RegionTable ColumnMaker::table(const RegionSums& sums) const {
  std::vector<RegionTable::Column> columns;
  columns.reserve(kinds_.size());
  for (const ColumnKind& kind : kinds_) columns.push_back(column(kind, sums));
  return RegionTable(std::move(columns));
}

}  // namespace tessella::detail
