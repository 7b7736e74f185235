#pragma once
#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/gpu/packs.hpp"
#include "tessella/core/detail/grid/edges.hpp"

// A device's filter along one axis. A team stages parts of several lines in shared memory, and each thread then makes a
// run of results from one of them, so that a cell is read from the array once and from shared memory a few times.
namespace tessella::detail {

/// Odd, so that threads which follow each other in a row read different banks.
inline constexpr int run_cells = 17;

/// Lines are the rows, with a warp for each; or they run along axis 1, with neighbouring lines in a warp.
template <bool InRows, class Word>
struct LineShape {
  static constexpr int axis = InRows ? 2 : 1;
  static constexpr int team = block_threads * 4 / sizeof(Word);
  static constexpr int threads = InRows ? 32 : block_threads / 32;  ///< of a line
  static constexpr int lines = team / threads;
  static constexpr int longest = threads * run_cells;
  static constexpr int step = InRows ? 1 : lines;  ///< between a line's words in shared memory
  static constexpr Index longest_window = team_scratch_bytes / Index{sizeof(Word)} / lines - longest;
};

template <class Filter>
inline constexpr bool subtracts = requires {
  &Filter::subtraction;
};

/// A Filter has the types Cell, Staged and Word, of which a Word holds `lanes` Staged values from as many lines, and:
///   length, first                  the staged window, and the offset of its first cell
///   skipped                        cells that every window of a part holds; they are merged into others
///   staged(cell), outside(line, i) a cell inside the grid or not, as it is staged
///   merged(a, b), run<Step>(words, results), cell(word, lane)
/// If it has a `subtraction` too, that is applied to each result.
template <bool InRows, class Filter>
struct LineKernel {
  using Shape = LineShape<InRows, typename Filter::Word>;
  using Cell = typename Filter::Cell;
  using Staged = typename Filter::Staged;
  using Word = typename Filter::Word;
  static constexpr int axis = Shape::axis;

  Filter filter;
  Array in, out;
  Tiles<3> parts;
  Index grid_length;

  /// Its box is empty if there is none.
  KOKKOS_FORCEINLINE_FUNCTION Box3 part(int team, int line, int lane) const {
    const Index number =
        InRows ? (Index{team} * Filter::lanes + lane) * Shape::lines + line : Index{team} * Filter::lanes + lane;
    if (number >= parts.size()) return {};
    Box3 box = parts[number];
    if (!InRows) box.begin[2] += line;
    return box;
  }

  KOKKOS_FORCEINLINE_FUNCTION Staged fetch(const Cell* cells, Index at) const {
    const Index stride = InRows ? 1 : in.stride[1];
    return at >= 0 && at < grid_length ? filter.staged(load_constant(cells + at * stride))
                                       : filter.outside(cells, stride, at);
  }

  KOKKOS_FORCEINLINE_FUNCTION void stage(const Box3& box, int thread, Staged* staged) const {
    constexpr int step = Shape::step * Filter::lanes;
    constexpr int batch = 10;
    const Index stride = InRows ? 1 : in.stride[1];
    const Index first = box.begin[axis] + filter.first;
    const int count = static_cast<int>(box.extent(axis)) + filter.length - 1;
    const Cell* cells = in.at<Cell>(box.begin) - box.begin[axis] * stride;
    if (filter.skipped > 0) {
      constexpr int merging = Shape::longest + Shape::threads;
      for (int i = thread; i < count; i += Shape::threads)
        staged[i * step] = fetch(cells, first + i + (i < merging ? 0 : filter.skipped));
      Staged& into = staged[(Shape::longest + thread) * step];
      Staged merged = into;
      for (Index i = thread; i < filter.skipped; i += Shape::threads)
        merged = filter.merged(merged, fetch(cells, first + merging + i));
      into = merged;
      return;
    }

    const auto low = static_cast<int>(lesser<Index>(count, greater<Index>(0, -first)));
    const auto high = static_cast<int>(greater<Index>(low, lesser<Index>(count, grid_length - first)));
    for (int i = low + thread; i < high; i += batch * Shape::threads) {
      const Cell* from = cells + (first + i) * stride;
      Cell loaded[batch];
      TESSELLA_UNROLL
      for (int n = 0; n < batch; ++n)
        loaded[n] = i + n * Shape::threads < high ? load_constant(from + n * Shape::threads * stride) : Cell{};
      TESSELLA_UNROLL
      for (int n = 0; n < batch; ++n) {
        if (i + n * Shape::threads < high) staged[(i + n * Shape::threads) * step] = filter.staged(loaded[n]);
      }
    }
    for (int n = thread; n < low + count - high; n += Shape::threads) {
      const int i = n < low ? n : n + high - low;
      staged[i * step] = filter.outside(cells, stride, first + i);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    const int pitch = Shape::longest + filter.length;
    const int line = InRows ? team.team_rank() / Shape::threads : team.team_rank() % Shape::lines;
    const int thread = InRows ? team.team_rank() % Shape::threads : team.team_rank() / Shape::lines;
    Word* words = team_scratch<Word>(team, Shape::lines * pitch) + (InRows ? line * pitch : line);
    Cell* targets[Filter::lanes];
    int counts[Filter::lanes];
    TESSELLA_UNROLL
    for (int lane = 0; lane < Filter::lanes; ++lane) {
      const Box3 box = part(team.league_rank(), line, lane);
      targets[lane] = out.at<Cell>(box.begin);
      counts[lane] = box.end[2] > box.begin[2] ? static_cast<int>(box.extent(axis)) : 0;
      if (counts[lane] > 0) stage(box, thread, reinterpret_cast<Staged*>(words) + lane);
    }
    team.team_barrier();

    Word results[run_cells];
    filter.template run<Shape::step>(words + thread * run_cells * Shape::step, results);
    if constexpr (InRows) {  // so that neighbouring threads write neighbouring cells
      team.team_barrier();
      TESSELLA_UNROLL
      for (int i = 0; i < run_cells; ++i) words[thread * run_cells + i] = results[i];
      team.team_barrier();
      TESSELLA_UNROLL
      for (int i = 0; i < run_cells; ++i) results[i] = words[thread + i * Shape::threads];
    }
    TESSELLA_UNROLL
    for (int lane = 0; lane < Filter::lanes; ++lane) {
      const int first = InRows ? thread : thread * run_cells;
      Cell* target = targets[lane] + first * (InRows ? 1 : out.stride[1]);
      const Index step = InRows ? Shape::threads : out.stride[1];
      const auto exists = [&](int i) { return first + i * (InRows ? Shape::threads : 1) < counts[lane]; };
      [[maybe_unused]] Cell others[run_cells];
      if constexpr (subtracts<Filter>) {
        const Cell* other = target + filter.subtraction.distance;
        TESSELLA_UNROLL
        for (int i = 0; i < run_cells; ++i, other += step) others[i] = exists(i) ? load_constant(other) : Cell{};
      }
      TESSELLA_UNROLL
      for (int i = 0; i < run_cells; ++i, target += step) {
        Cell cell = filter.cell(results[i], lane);
        if constexpr (subtracts<Filter>) cell = filter.subtraction(cell, others[i]);
        if (exists(i)) *target = cell;
      }
    }
  }
};

/// Arrays are in an order in which the lines' axis is LineShape's.
template <bool InRows, class Filter>
void filter_lines(const char* label, const Space& space, const Array& in, const Array& out, Index grid_length,
                  const Filter& filter) {
  using Shape = LineShape<InRows, typename Filter::Word>;
  const Index length = even_length(out.box.extent(Shape::axis), Shape::longest);
  const Tiles<3> parts(out.box, InRows ? Index3{1, 1, lesser<Index>(round_up(length, 32), Shape::longest)}
                                       : Index3{1, length, Shape::lines});
  const Index teams = ceil_div(parts.size(), Filter::lanes * (InRows ? Shape::lines : 1));
  launch_teams<block_threads, sizeof(typename Filter::Word) == 4 && Filter::lanes == 1 ? 5 : 3>(
      label, device_of(space), teams, Shape::team,
      Shape::lines * (Shape::longest + filter.length) * Index{sizeof(typename Filter::Word)},
      LineKernel<InRows, Filter>{filter, in, out, parts, grid_length});
}

}  // namespace tessella::detail
