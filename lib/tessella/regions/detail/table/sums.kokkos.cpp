#include "tessella/regions/detail/table/sums.hpp"

#include <bit>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/regions/detail/table/label_index.hpp"

// Each pass has a rule, which adds a cell to the sums from `first` up to `end`. A thread keeps those in registers for
// as long as it meets one label, and then adds them to that label's row.
namespace tessella::detail {
namespace {

struct Intensity {
  const void* cells;
  Type type;

  KOKKOS_FORCEINLINE_FUNCTION double operator()(Index place) const {
    return cells != nullptr ? load_as<double>(cells, type, place) : 0;
  }
};

struct Totals {
  static constexpr int first = Sum::cells, end = Sum::squares;
  Intensity intensity;

  struct Region {};
  KOKKOS_FORCEINLINE_FUNCTION Region region(Index /*row*/, std::uint64_t /*label*/) const { return {}; }

  KOKKOS_FORCEINLINE_FUNCTION void add(const Region& /*own*/, const Index3& cell, Index place, double* sums) const {
    sums[Sum::cells] += 1;
    TESSELLA_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const auto index = static_cast<double>(cell[axis]);
      sums[Sum::index + axis] += index;
      sums[Sum::last_index + axis] = index;  // a segment rises
      sums[Sum::negated_first_index + axis] = greater(sums[Sum::negated_first_index + axis], -index);
    }
    const double value = intensity(place);
    sums[Sum::intensity] += value;
    sums[Sum::gaps] += is_nan(value) ? 1 : 0;
    sums[Sum::greatest] = greater(sums[Sum::greatest], value);
    sums[Sum::negated_least] = greater(sums[Sum::negated_least], -value);
  }
};

struct Spreads {
  static constexpr int first = Sum::squares, end = Sum::euler;
  Intensity intensity;
  bool is_whole;
  const double* totals[Sum::intensity + 1];

  struct Region {
    double centre[3], intensity;
  };
  KOKKOS_FORCEINLINE_FUNCTION Region region(Index row, std::uint64_t /*label*/) const {
    const auto centre = [&](int sum) {
      if (totals[sum] == nullptr) return 0.0;
      return Sum::centre(totals[sum][row], totals[Sum::cells][row], sum != Sum::intensity || is_whole);
    };
    return {{centre(Sum::index), centre(Sum::index + 1), centre(Sum::index + 2)}, centre(Sum::intensity)};
  }

  KOKKOS_FORCEINLINE_FUNCTION void add(const Region& own, const Index3& cell, Index place, double* sums) const {
    const double excess = intensity(place) - own.intensity;
    sums[Sum::squares] += excess * excess;
    sums[Sum::excess] += excess;
    if (totals[Sum::index] == nullptr) return;
    const auto from_centre = [&](int axis) { return static_cast<double>(cell[axis]) - own.centre[axis]; };
    TESSELLA_UNROLL
    for (int k = 0; k < 6; ++k)
      sums[Sum::moments + k] += from_centre(Sum::moment_axis(k, 0)) * from_centre(Sum::moment_axis(k, 1));
  }
};

/// The neighbours before a cell that share its corner, edge or face in that direction.
TESSELLA_INLINE constexpr NeighbourSet earlier_sharers(int direction) {
  const Index3 to = offset_of(direction);
  NeighbourSet sharers = 0;
  for (int k = 0; k < 13; ++k) {
    const Index3 d = offset_of(k);
    if (d[0] * (d[0] - to[0]) == 0 && d[1] * (d[1] - to[1]) == 0 && d[2] * (d[2] - to[2]) == 0) sharers |= 1U << k;
  }
  return sharers;
}

/// The Euler characteristic of the closed cells is corners - edges + faces - cubes. Each counts for the first cell of
/// the region that has it.
template <int... Direction>
TESSELLA_INLINE int euler_share(NeighbourSet same, std::integer_sequence<int, Direction...> /*all*/) {
  return (((same & std::integral_constant<NeighbourSet, earlier_sharers(Direction)>::value) != 0
               ? 0
               : (axes_crossed(offset_of(Direction)) % 2 == 1 ? 1 : -1)) +
          ...);
}

struct Outlines {
  static constexpr int first = Sum::euler, end = Sum::count;
  RegionBlock block;
  CellBits labels;  ///< padded
  std::uint64_t against;

  struct Region {
    std::uint64_t label;
  };
  KOKKOS_FORCEINLINE_FUNCTION Region region(Index /*row*/, std::uint64_t label) const { return {label}; }

  KOKKOS_FORCEINLINE_FUNCTION void add(const Region& own, const Index3& cell, Index /*place*/, double* sums) const {
    NeighbourSet same = 0;
    int crossings[8] = {};
    // A line that leaves the grid meets the mirror image of the cells, so a surface is whole up to the grid's faces.
    Index steps[3][3] = {};
    TESSELLA_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      steps[axis][0] = cell[axis] > block.padded.begin[axis] ? -block.stride[axis] : 0;
      steps[axis][2] = cell[axis] + 1 < block.padded.end[axis] ? block.stride[axis] : 0;
    }
    labels.with_cells([&](const auto* cells) TESSELLA_INLINE_LAMBDA {
      cells += block.place(cell);
      TESSELLA_UNROLL
      for (int neighbour = 0; neighbour < 27; ++neighbour) {
        const Index3 d = offset_of(neighbour);
        const std::uint64_t other = cells[steps[0][d[0] + 1] + steps[1][d[1] + 1] + steps[2][d[2] + 1]];
        same |= other == own.label ? 1U << neighbour : 0;
        crossings[(d[0] & 1) + 2 * (d[1] & 1) + 4 * (d[2] & 1)] +=
            (against != 0 ? other == against : other != own.label);
      }
    });
    sums[Sum::euler] += euler_share(block.neighbours_of(cell, same), std::make_integer_sequence<int, 27>());
    TESSELLA_UNROLL
    for (int k = 0; k < 7; ++k) sums[Sum::crossings + k] += crossings[k + 1];
  }
};

/// A column holds a maximum as an integer that orders as the number does, since a GPU has an atomic maximum of those.
/// This function turns either into the other.
TESSELLA_INLINE Index reordered(Index bits) { return bits ^ (bits >> 63 & highest<Index>); }

template <class Rule>
struct AddUp {
  Segments segments;
  LabelRows rows;
  Rule rule;
  double* columns[Rule::end - Rule::first];  ///< null for a sum that is not wanted

  KOKKOS_FORCEINLINE_FUNCTION void flush(Index row, const double* sums) const {
    TESSELLA_UNROLL
    for (int sum = Rule::first; sum < Rule::end; ++sum) {
      double* const column = columns[sum - Rule::first];
      if (column == nullptr) continue;
      if (!Sum::is_maximum(sum)) {
        if (sums[sum] != 0) Kokkos::atomic_add(column + row, sums[sum]);
        continue;
      }
      Index bits = 0;
      memcpy(&bits, &sums[sum], sizeof bits);
      auto* const held = reinterpret_cast<Index*>(column) + row;
      // A GPU would wait for the load, and need not wait for the atomic.
      if (!is_host_code || reordered(bits) > *held) Kokkos::atomic_fetch_max(held, reordered(bits));
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& segment) const {
    std::uint64_t held = 0;
    Index row = 0;
    typename Rule::Region region{};
    double sums[Rule::end] = {};
    segments.each_labelled(segment, [&](const Index3& cell, Index place, std::uint64_t label) TESSELLA_INLINE_LAMBDA {
      if (label != held) {
        if (held != 0) flush(row, sums);
        row = rows(held = label);
        region = rule.region(row, label);
        TESSELLA_UNROLL
        for (int sum = Rule::first; sum < Rule::end; ++sum) sums[sum] = Sum::is_maximum(sum) ? lowest<double> : 0;
      }
      rule.add(region, cell, place, sums);
    });
    if (held != 0) flush(row, sums);
  }
};

using Columns = std::array<double*, Sum::count>;

template <class Rule>
void add_up(const Space& space, const Segments& segments, const LabelRows& rows, const Columns& columns,
            const Rule& rule) {
  AddUp<Rule> kernel{segments, rows, rule, {}};
  std::copy(columns.begin() + Rule::first, columns.begin() + Rule::end, kernel.columns);
  if (std::ranges::count(kernel.columns, nullptr) < Rule::end - Rule::first)
    segments.launch("tessella::measure::sums", space, kernel);
}

/// Lays the wanted columns out one after the other, with the maxima last, and gives them their first values.
Columns empty_columns(const Space& space, const SumSet& wanted, Index rows, double* memory) {
  Columns columns{};
  for (const bool maxima : {false, true}) {
    double* const first = memory;
    for (int sum = 0; sum < Sum::count; ++sum) {
      if (wanted[sum] && Sum::is_maximum(sum) == maxima) columns[sum] = std::exchange(memory, memory + rows);
    }
    fill_cells(space, array_of(Line<Index>(reinterpret_cast<Index*>(first), memory - first)),
               maxima ? reordered(std::bit_cast<Index>(lowest<double>)) : 0);
  }
  return columns;
}

struct DropRegions {
  Segments segments;
  LabelRows rows;
  const std::uint8_t* kept;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& segment) const {
    std::uint64_t held = 0;
    bool is_kept = true;
    segments.each_labelled(segment, [&](const Index3& /*cell*/, Index place, std::uint64_t label) {
      if (label != held) is_kept = kept[rows(held = label)] != 0;
      if (!is_kept) segments.labels.store(place, 0);
    });
  }
};

}  // namespace

BlockSums::BlockSums(const RegionGrid& grid, Type labels, const SumSet& wanted, std::uint64_t against)
    : grid_(grid),
      wanted_(wanted),
      against_(against),
      usual_rows_(std::clamp<Index>(std::bit_floor<std::uint64_t>(grid.block().own.size() / 256), 16, 1 << 17)),
      index_(arena_.take(LabelIndex::bytes_for(usual_rows_))),
      sums_(arena_.take(usual_rows_ * wanted.count() * sizeof(double))) {
  if ((wanted >> Sum::euler).none()) return;
  ghosts_.emplace(grid, labels);
  padded_ = arena_.take(grid.has_ghosts() ? grid.padded(labels).bytes() : 0);
}

BlockSums::Found BlockSums::run(const Array& labels, const Array* intensity, std::byte* workspace) const {
  const Space& space = grid_.space();
  const Segments segments(grid_, labels);
  const auto index = std::make_shared<const LabelIndex>(space, segments, usual_rows_, index_.in(workspace));
  const Index rows = std::ssize(index->labels());
  const auto numbers = static_cast<Index>(rows * wanted_.count());
  const Buffer own = space.allocate("tessella::sums", rows > usual_rows_ ? numbers * sizeof(double) : 0);
  auto* const memory = reinterpret_cast<double*>(own ? own.get() : sums_.in(workspace));
  const Columns columns = empty_columns(space, wanted_, rows, memory);

  const Intensity values{intensity != nullptr ? intensity->data : nullptr,
                         intensity != nullptr ? intensity->type : Type{}};
  Segments with_values = segments;
  if (intensity != nullptr) with_values.companion = CellBits(*intensity);
  add_up(space, with_values, index->rows(), columns, Totals{values});
  Spreads spreads{values, !is_float(values.type), {}};
  std::copy_n(columns.begin(), std::size(spreads.totals), spreads.totals);
  if (!wanted_[Sum::moments]) std::fill_n(spreads.totals + Sum::index, 3, nullptr);
  add_up(space, with_values, index->rows(), columns, spreads);
  if (ghosts_) {
    const Array padded = grid_.padded(labels.type, grid_.has_ghosts() ? padded_.in(workspace) : labels.data);
    if (grid_.has_ghosts()) copy_cells(space, grid_.own(labels.type, labels.data), padded.piece(grid_.block().own));
    ghosts_->run(padded.data);
    add_up(space, segments, index->rows(), columns, Outlines{grid_.block(), CellBits(padded), against_});
  }

  Found found{{index->labels(), {}, spreads.is_whole}, index};
  for (int sum = 0; sum < Sum::count; ++sum) {
    if (wanted_[sum]) found.sums.values[sum] = downloaded(space, columns[sum], rows);
    for (double& value : found.sums.values[sum])
      value = Sum::is_maximum(sum) ? std::bit_cast<double>(reordered(std::bit_cast<Index>(value))) : value;
  }
  return found;
}

void BlockSums::keep(const LabelIndex& index, const std::vector<std::uint8_t>& kept, const Array& labels,
                     const Array& out, std::byte* workspace) const {
  const Space& space = grid_.space();
  const Buffer own = space.allocate("tessella::kept", std::ssize(kept) > usual_rows_ ? kept.size() : 0);
  auto* const bytes = reinterpret_cast<std::uint8_t*>(own ? own.get() : sums_.in(workspace));
  space.upload(bytes, kept.data(), kept.size());
  copy_cells(space, labels, out);
  const Segments segments(grid_, out);
  segments.launch("tessella::select", space, DropRegions{segments, index.rows(), bytes});
}

}  // namespace tessella::detail
