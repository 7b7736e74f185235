#pragma once

#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/gpu/packs.hpp"
#include "tessella/core/detail/gpu/team_walk.hpp"
#include "tessella/morphology/detail/nonflat/height_chunks.hpp"

// The device's non-flat kernel. A team stages a tile in shared memory; a thread keeps a run of outputs in registers.
namespace tessella::detail {

/// Odd, so that the threads of a warp read different banks.
inline constexpr int thread_outputs = 9;
/// The dense kernel slides over this many taps at a time; each run's heights are padded to a multiple of it.
inline constexpr int slide_taps = thread_outputs - 1;

/// It fetches heights this far ahead; their table has as many spare ones.
inline constexpr int heights_ahead = 64;

template <class T>
struct RealLanes {
  using Real = T;
  using Word = T;
  using Cell = T;
  static constexpr int tiles = 1;

  static Word word(Real height) { return height; }
  KOKKOS_FORCEINLINE_FUNCTION static Word start(bool used, bool /*second*/) { return used ? lowest<T> : highest<T>; }
  KOKKOS_FORCEINLINE_FUNCTION static Real least(Word word) { return word; }
  KOKKOS_FORCEINLINE_FUNCTION static Word min(Word a, Word b) { return std::fmin(a, b); }
  template <bool Saturates>
  KOKKOS_FORCEINLINE_FUNCTION static Word raise(Word best, Word lane, Word height) {
    return std::fmax(best, lane + height);
  }
};

/// A word holds one lane from each of two tiles, so that no tap's offset splits it.
struct PairLanes {
  using Real = float;
  using Word = std::uint32_t;
  using Cell = std::int16_t;
  static constexpr int tiles = 2;

  KOKKOS_FORCEINLINE_FUNCTION static Word twice(int lane) { return (static_cast<Word>(lane) & 0xffffU) * 0x10001U; }
  static Word word(Real height) { return twice(static_cast<int>(height)); }
  KOKKOS_FORCEINLINE_FUNCTION static Word start(bool used, bool second) {
    return (used ? 0x8000U : 0x7fffU) | (second ? 0x8000U : 0x7fffU) << 16;
  }
  KOKKOS_FORCEINLINE_FUNCTION static Real least(Word word) {
    return lesser(static_cast<Cell>(word), static_cast<Cell>(word >> 16));
  }
  KOKKOS_FORCEINLINE_FUNCTION static Word min(Word a, Word b) { return min_int16s(a, b); }
  template <bool Saturates>
  KOKKOS_FORCEINLINE_FUNCTION static Word raise(Word best, Word lane, Word height) {
    if constexpr (Saturates) {  // the packed sum wraps, so keep the lane where it cannot
      const int step = static_cast<Cell>(height);
      lane = min_int16s(max_int16s(lane, twice(-32768 - lesser(step, 0))), twice(32767 - greater(step, 0)));
    }
    return add_max_int16s(lane, height, best);
  }
};

/// Neighbouring taps of one row.
struct alignas(16) TapRun {
  int offset;
  int length;
  int first_height;
};

template <class Real>
struct DeviceChunk {
  Box3 reach;
  int first_run, runs;
  int first_ranked, first_bound, batches, probe;
  Real lowest_height;
};

template <class Lanes>
struct HeightKernel {
  using Real = typename Lanes::Real;
  using Word = typename Lanes::Word;
  using Cell = typename Lanes::Cell;
  using Best = Word[thread_outputs];
  using Heights = Pack<Word>;
  static constexpr bool paired = Lanes::tiles == 2;

  Direct<Real> direct;
  Array out;
  LaneCode<Real> code;
  Tiles<3> tiles;
  int row_threads, rows, planes;  ///< the team's shape; it may have spare threads to fill its last warp
  int threads;
  int pitch, plane, words;
  int chunk_count;
  const DeviceChunk<Real>* chunks;
  const TapRun* runs;
  const Word* heights;
  const Tap<Word>* ranked;
  const Real* bounds;

  struct Range {
    Real top = lowest<Real>;
    Real bottom = highest<Real>;
    unsigned seen = 0;
  };

  KOKKOS_FORCEINLINE_FUNCTION Cell lane_of(Real value, Range& range) const {
    const Real lane = greater<Real>(code.encode(value, range.seen), lowest<Cell>);
    range.top = greater(range.top, lane);
    range.bottom = lesser(range.bottom, lane);
    return static_cast<Cell>(lane);
  }

  /// A part of one row that needs no boundary, which is most of what a long element on a signal reads.
  template <class From>
  KOKKOS_FORCEINLINE_FUNCTION void stage_row(const From* cells, int first, int count, Cell* staged,
                                             Range& range) const {
    constexpr int batch = 8;
    for (; first < count; first += batch * threads) {
      From loaded[batch];
      TESSELLA_UNROLL
      for (int i = 0; i < batch; ++i) loaded[i] = load_constant(cells + lesser(first + i * threads, count - 1));
      TESSELLA_UNROLL
      for (int i = 0; i < batch; ++i) {
        const Cell lane = lane_of(static_cast<Real>(loaded[i]), range);
        if (first + i * threads < count) staged[(first + i * threads) * Lanes::tiles] = lane;
      }
    }
  }

  template <class From>
  KOKKOS_FORCEINLINE_FUNCTION void stage_cells(const Box3& cells, TeamWalk walk, Cell* staged, Range& range) const {
    constexpr int batch = 4;
    const Box3 inside = intersection(cells, direct.surround.edges.box());
    const bool all_inside = inside == cells;
    const From* corner = static_cast<const From*>(direct.in.data) + direct.in.offset(cells.begin);
    if (all_inside && cells.extent(0) * cells.extent(1) == 1 && cells.extent(2) >= threads)
      return stage_row(corner, walk.x, static_cast<int>(cells.extent(2)), staged, range);
    while (walk.valid()) {
      From loaded[batch];
      int faces[batch];
      int places[batch];
      TESSELLA_UNROLL
      for (int i = 0; i < batch; ++i, walk.next()) {
        places[i] = walk.valid() ? walk.z * plane + walk.y * pitch + walk.x : -1;
        const From* source = corner + walk.z * direct.in.stride[0] + walk.y * direct.in.stride[1] + walk.x;
        faces[i] = -1;
        if (Index3 cell = cells.begin + walk.cell(); !all_inside && walk.valid() && !inside.contains(cell)) {
          faces[i] = direct.surround.resolve(cell);
          source = direct.in.template at<From>(cell);
        }
        loaded[i] = places[i] >= 0 && faces[i] < 0 ? load_constant(source) : From{};
      }
      TESSELLA_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (places[i] < 0) continue;
        const Real value = faces[i] < 0 ? static_cast<Real>(loaded[i]) : direct.surround.face_value(faces[i]);
        staged[places[i] * Lanes::tiles] = lane_of(value, range);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void stage(const Box3& cells, const TeamWalk& walk, Cell* staged, Range& range) const {
    const Type type = direct.in.type;
    if constexpr (std::is_same_v<Real, double>) {
      if (type == Type::float64) return stage_cells<double>(cells, walk, staged, range);
      if (type == Type::int32) return stage_cells<std::int32_t>(cells, walk, staged, range);
      if (type == Type::uint32) return stage_cells<std::uint32_t>(cells, walk, staged, range);
    } else if constexpr (!paired) {
      if (type == Type::float32) return stage_cells<float>(cells, walk, staged, range);
    }
    if (type == Type::uint16) return stage_cells<std::uint16_t>(cells, walk, staged, range);
    if (type == Type::int16) return stage_cells<std::int16_t>(cells, walk, staged, range);
    if (type == Type::int8) return stage_cells<std::int8_t>(cells, walk, staged, range);
    stage_cells<std::uint8_t>(cells, walk, staged, range);
  }

  /// Takes up to `slide_taps` taps. `near` holds the first lanes under the outputs, and `far` receives the next.
  template <bool Saturates, bool Partial>
  KOKKOS_FORCEINLINE_FUNCTION static void slide(Best& best, const Word (&near)[slide_taps], Word (&far)[slide_taps],
                                                const Word* lanes, const Word* weights, int taps) {
    constexpr int in_pack = sizeof(Heights) / sizeof(Word);
    Heights pack{};
    TESSELLA_UNROLL
    for (int tap = 0; tap < slide_taps; ++tap) {
      if (Partial && tap >= taps) break;
      if (tap % in_pack == 0) pack = *reinterpret_cast<const Heights*>(weights + tap);
      far[tap] = lanes[slide_taps + tap];
      TESSELLA_UNROLL
      for (int i = 0; i < thread_outputs; ++i) {
        const Word lane = i + tap < slide_taps ? near[(i + tap) % slide_taps] : far[(i + tap) % slide_taps];
        best[i] = Lanes::template raise<Saturates>(best[i], lane, pack[tap % in_pack]);
      }
    }
  }

  /// The same with the heights at hand, two taps at a time: for pairs, and for float outputs that are all positive.
  template <bool Saturates>
  KOKKOS_FORCEINLINE_FUNCTION static void slide_loaded(Best& best, const Word (&near)[slide_taps],
                                                       Word (&far)[slide_taps], const Word* lanes,
                                                       const Heights (&weights)[2]) {
    const auto lane = [&](int i) { return i < slide_taps ? near[i % slide_taps] : far[i % slide_taps]; };
    TESSELLA_UNROLL
    for (int tap = 0; tap < slide_taps; tap += 2) {
      const Word first = weights[tap / 4][tap % 4];
      const Word second = weights[tap / 4][tap % 4 + 1];
      far[tap] = lanes[slide_taps + tap];
      far[tap + 1] = lanes[slide_taps + tap + 1];
      TESSELLA_UNROLL
      for (int i = 0; i < thread_outputs; ++i) {
        if constexpr (paired) {
          best[i] = Lanes::template raise<Saturates>(best[i], lane(i + tap), first);
          best[i] = Lanes::template raise<Saturates>(best[i], lane(i + tap + 1), second);
        } else {
          best[i] = greatest_from_positive(best[i], lane(i + tap) + first, lane(i + tap + 1) + second);
        }
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static Real least(const Best& best) {
    Word worst = best[0];
    TESSELLA_UNROLL
    for (int i = 1; i < thread_outputs; ++i) worst = Lanes::min(worst, best[i]);
    return Lanes::least(worst);
  }

  template <bool Saturates>
  KOKKOS_FORCEINLINE_FUNCTION void dense(Best& best, const Word* mine, const DeviceChunk<Real>& chunk) const {
    for (int number = 0; number < chunk.runs; ++number) {
      const TapRun run = runs[chunk.first_run + number];
      const Word* lanes = mine + run.offset;
      const Word* weights = heights + run.first_height;
      Word a[slide_taps];
      Word b[slide_taps];
      TESSELLA_UNROLL
      for (int i = 0; i < slide_taps; ++i) a[i] = lanes[i];
      int left = run.length;
      if constexpr (sizeof(Word) == 4) {
        if (left >= 2 * slide_taps && (paired || !any_in_warp(!(least(best) > 0)))) {
          // Heights are loaded one slide before their use.
          Heights even[2] = {load_pack<4>(weights), load_pack<4>(weights + 4)};
#ifdef __CUDA_ARCH__
#pragma unroll 2
#endif
          for (; left >= 2 * slide_taps; left -= 2 * slide_taps, lanes += 2 * slide_taps) {
            prefetch_on_device(weights + heights_ahead);
            const Heights odd[2] = {load_pack<4>(weights + 8), load_pack<4>(weights + 12)};
            slide_loaded<Saturates>(best, a, b, lanes, even);
            weights += 2 * slide_taps;
            even[0] = load_pack<4>(weights);
            even[1] = load_pack<4>(weights + 4);
            slide_loaded<Saturates>(best, b, a, lanes + slide_taps, odd);
          }
        }
      }
      for (; left >= 2 * slide_taps; left -= 2 * slide_taps, lanes += 2 * slide_taps, weights += 2 * slide_taps) {
        prefetch_on_device(weights + heights_ahead);
        slide<Saturates, false>(best, a, b, lanes, weights, 0);
        slide<Saturates, false>(best, b, a, lanes + slide_taps, weights + slide_taps, 0);
      }
      slide<Saturates, true>(best, a, b, lanes, weights, left);
      if (left > slide_taps)
        slide<Saturates, true>(best, b, a, lanes + slide_taps, weights + slide_taps, left - slide_taps);
    }
  }

  /// Returns whether the bound ended the chunk for the whole warp.
  template <bool Saturates>
  KOKKOS_FORCEINLINE_FUNCTION bool prune(Best& best, const Word* mine, const DeviceChunk<Real>& chunk, Real top,
                                         int probe) const {
    const Real* bound = bounds + chunk.first_bound;
    const Real last_ceiling = lesser<Real>(top + bound[chunk.batches], highest<Cell>);
    const Tap<Word>* taps = ranked + chunk.first_ranked;
    for (int batch = 0;; ++batch, taps += batch_taps) {
      const Real worst = least(best);
      if (!any_in_warp(worst < lesser<Real>(top + bound[batch], highest<Cell>))) return true;
      if (batch >= probe && any_in_warp(worst < last_ceiling)) return false;
      TESSELLA_UNROLL
      for (int number = 0; number < batch_taps; ++number) {
        const Tap<Word> tap = taps[number];
        TESSELLA_UNROLL
        for (int i = 0; i < thread_outputs; ++i) {
          best[i] = Lanes::template raise<Saturates>(best[i], mine[tap.offset + i], tap.height);
        }
      }
    }
  }

  template <bool Saturates>
  KOKKOS_FORCEINLINE_FUNCTION void raise(volatile Best& parked, const Word* mine, const DeviceChunk<Real>& chunk,
                                         Real top, bool& went_dense) const {
    Best best;
    TESSELLA_UNROLL
    for (int i = 0; i < thread_outputs; ++i) best[i] = parked[i];
    went_dense = chunk.batches == 0 || !prune<Saturates>(best, mine, chunk, top, went_dense ? 0 : chunk.probe);
    if (went_dense) dense<Saturates>(best, mine, chunk);
    TESSELLA_UNROLL
    for (int i = 0; i < thread_outputs; ++i) parked[i] = best[i];
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    Word* staged = team_scratch<Word>(team, words);
    const int thread = team.team_rank();
    const Index first_tile = Index{team.league_rank()} * Lanes::tiles;
    const auto halves = static_cast<int>(lesser<Index>(Lanes::tiles, tiles.size() - first_tile));
    const int x = thread % row_threads * thread_outputs;
    const int y = thread / row_threads % rows;
    const int z = thread / (row_threads * rows);
    Word* mine = staged + (z < planes ? z * plane + y * pitch + x : 0);

    // Outputs beyond the tile start out highest, so that whatever they read never holds pruning back.
    // Staging needs their registers. Left to itself, the compiler would then spill them within the sums' loops too.
    volatile Best best;
    const Box3 used{{}, tiles[first_tile].extents()};
    const Box3 second{{}, halves == 2 ? tiles[first_tile + 1].extents() : Index3{}};
    TESSELLA_UNROLL
    for (int i = 0; i < thread_outputs; ++i)
      best[i] = Lanes::start(used.contains({z, y, x + i}), second.contains({z, y, x + i}));

    unsigned seen = 0;
    bool went_dense = false;
    for (int number = 0; number < chunk_count; ++number) {
      const DeviceChunk<Real>& chunk = chunks[number];
      Range range;
      for (int half = 0; half < halves; ++half) {
        const Box3 cells = reached(tiles[first_tile + half], chunk.reach);
        stage(cells, TeamWalk(cells.extents(), thread, team.team_size()), reinterpret_cast<Cell*>(staged) + half,
              range);
      }
      seen |= range.seen;
      if (paired || chunk.batches > 0) team.team_reduce(Kokkos::Max<Real>(range.top));
      if (paired) team.team_reduce(Kokkos::Min<Real>(range.bottom));
      team.team_barrier();
      if (paired && (range.top + bounds[chunk.first_bound] > highest<Cell> ||
                     range.bottom + chunk.lowest_height < lowest<Cell>)) {
        raise<paired>(best, mine, chunk, range.top, went_dense);
      } else {
        raise<false>(best, mine, chunk, range.top, went_dense);
      }
      team.team_barrier();
    }

    // Results leave through shared memory, so that neighbouring threads write neighbouring cells.
    TESSELLA_UNROLL
    for (int i = 0; i < thread_outputs; ++i) {
      if (z < planes) mine[i] = best[i];
    }
    if (!paired) team.team_reduce(Kokkos::BOr<unsigned>(seen));
    team.team_barrier();
    for (int half = 0; half < halves; ++half) {
      const Box3 tile = tiles[first_tile + half];
      for (TeamWalk walk(tile.extents(), thread, team.team_size()); walk.valid(); walk.next()) {
        const Real lane = reinterpret_cast<const Cell*>(staged + walk.z * plane + walk.y * pitch + walk.x)[half];
        const Index3 cell = tile.begin + walk.cell();
        store_sum(out, out.offset(cell), paired ? code.decode(lane) : code.result(lane, seen, direct, cell));
      }
    }
  }
};

}  // namespace tessella::detail
