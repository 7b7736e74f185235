#pragma once
#include "tessella/morphology/detail/flat/flat.hpp"
#include "tessella/morphology/detail/staircase/padded_keys.hpp"
#include "tessella/morphology/detail/staircase/staircase.hpp"

// What both staircase kernels do: the host goes through the slabs, and a team takes the chords of its tables of levels.
namespace tessella::detail {

/// A warp's spare threads and rows read this far beyond the tables.
inline constexpr int staircase_spare_packs = 32 * staircase_thread_rows;
static_assert(32 * staircase_warps == block_threads && 16 * staircase_table_packs <= team_scratch_bytes);

/// A thread's pack of a running row. The next thread of the warp has the next pack.
template <class Words>
struct RunningPack : PackPeak<Words> {
  using Word = typename Words::Word;
  using PackPeak<Words>::words;
  using PackPeak<Words>::peaks;

  /// Each cell takes in its neighbour on those sides. All threads of the warp call this.
  template <bool Before, bool After>
  KOKKOS_FORCEINLINE_FUNCTION void widen() {
    // Of bytes, `upper` has the odd cells and `lower` the even ones, so that each half has its neighbours in the other.
    const auto leading = [&](int i) { return Words::bits == 8 ? peaks[i].lower : peaks[i].upper; };
    using Step = std::conditional_t<Words::bits == 8, KeyWords<std::uint16_t>, Words>;
    Word previous = Before ? from_thread_before(peaks[words - 1].upper) : 0;
    const Word beyond = After ? from_thread_after(leading(0)) : 0;
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) {
      const auto own = peaks[i];
      const Word before = Before ? Step::straddling(previous, own.upper, Step::lanes - 1) : 0;
      const Word after = After ? Step::straddling(leading(i), i + 1 < words ? leading(i + 1) : beyond, 1) : 0;
      if constexpr (Words::bits == 8) {
        peaks[i] = {max3_uint16s(own.upper, Before ? own.lower : 0, after),
                    max3_uint16s(own.lower, After ? own.upper : 0, before)};
      } else {
        peaks[i].raise(before, after);
      }
      previous = own.upper;
    }
  }
};

template <class Words>
struct TeamChords {
  using Key = typename Words::Key;
  using Word = typename Words::Word;
  using Keys = Pack<Word>;
  static constexpr int thread_rows = staircase_thread_rows;
  using Running = RunningPack<Words>[thread_rows];
  static constexpr int pack_cells = 128 / Words::bits;

  StaircaseTile tile;
  unsigned tiles_across;
  const ChordPair* chord_pairs;
  PackStore<Key> store_cells;

  /// Of a team's tile in the slab, and of a thread's results in the tile.
  struct Place {
    int top, left;  ///< in rows and packs
    int rows;       ///< that the output has
    int warp_row, warp_rows, lane;
    int row, column;  ///< the row is beyond the last if the thread has no results
  };

  KOKKOS_FORCEINLINE_FUNCTION Place place(unsigned number, unsigned thread) const {
    const auto top = static_cast<int>(number / tiles_across) * tile.rows;
    const auto left = static_cast<int>(number % tiles_across) * tile.results();
    const auto rows = static_cast<int>(lesser<Index>(tile.rows, store_cells.out.box.extent(1) - top));
    const int warp_rows = tile.warp_rows();
    const int warp_row = static_cast<int>(thread / 32) * thread_rows * warp_rows;
    const auto row_in_warp = static_cast<int>(thread % 32 / tile.width);
    const int column = static_cast<int>(thread % 32 % tile.width) - tile.before;
    const bool has_results = row_in_warp < warp_rows && column >= 0 && column < tile.results();
    return {top,
            left,
            rows,
            warp_row,
            warp_rows,
            static_cast<int>(thread % 32),
            has_results ? warp_row + row_in_warp : rows,
            column};
  }

  TESSELLA_INLINE int scratch_packs() const { return tile.levels_at_once * tile.table_packs + staircase_spare_packs; }

  KOKKOS_FORCEINLINE_FUNCTION static const Word* shifted(const Keys* keys, unsigned bytes) {
    return reinterpret_cast<const Word*>(reinterpret_cast<const std::byte*>(keys) + bytes);
  }

  template <bool Before, bool After>
  KOKKOS_FORCEINLINE_FUNCTION static void widen(Running& running, int cells) {
    TESSELLA_NO_UNROLL
    for (; cells > 0; --cells) {
      TESSELLA_UNROLL
      for (int row = 0; row < thread_rows; ++row) running[row].template widen<Before, After>();
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void take_chords(const Place& place, int begin, int end, const Keys* tables,
                                               Keys (&results)[thread_rows]) const {
    if (place.warp_row >= place.rows) return;
    const Keys* const mine = tables + place.warp_row * tile.width + place.lane;
    const int row_distance = place.warp_rows * tile.width;
    Running running;
    TESSELLA_NO_UNROLL
    for (int number = begin; number < end; ++number) {
      const ChordPair pair = chord_pairs[number];
      TESSELLA_UNROLL
      for (int row = 0; row < thread_rows; ++row) {
        const auto load = [&](unsigned offset) {
          return *reinterpret_cast<const Keys*>(shifted(mine + row * row_distance, offset));
        };
        running[row].raise(load(pair.one), load(pair.other));
      }
      if ((pair.before | pair.after) == 0) continue;
      widen<true, true>(running, lesser(pair.before, pair.after));
      if (pair.before == pair.after) continue;
      widen<true, false>(running, pair.before - pair.after);
      widen<false, true>(running, pair.after - pair.before);
    }
    TESSELLA_UNROLL
    for (int row = 0; row < thread_rows; ++row) {
      running[row].raise(results[row]);
      results[row] = running[row].keys();
    }
  }

  /// Where a thread's results go.
  struct Target {
    Key* first;
    int room;  ///< the cells of a pack that the output has
  };

  /// `z` counts from the slab's first plane.
  KOKKOS_FORCEINLINE_FUNCTION Target target(const Place& place, int z) const {
    const Array& out = store_cells.out;
    const Index3 cell = out.box.begin + Index3{z, place.top + place.row, Index{place.left + place.column} * pack_cells};
    return {out.template at<Key>(cell), static_cast<int>(lesser<Index>(pack_cells, out.box.end[2] - cell[2]))};
  }

  KOKKOS_FORCEINLINE_FUNCTION void store_pack(Key* first, int room, Keys keys) const {
    if constexpr (Words::bits == 1) {
      TESSELLA_NO_UNROLL
      for (int done = 0; done < room; done += 16) {
        Keys bools;
        TESSELLA_UNROLL
        for (int i = 0; i < 4; ++i) bools[i] = bools_of_bits(keys[0] >> 4 * i & 15);
        store_cells(first + done, bools, room - done);
        TESSELLA_UNROLL
        for (int i = 0; i < 4; ++i) keys[i] = Words::straddling(keys[i], keys[lesser(i + 1, 3)], 16);
      }
    } else {
      store_cells(first, keys, room);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(const Place& place, const Target& target,
                                         const Keys (&results)[thread_rows]) const {
    TESSELLA_UNROLL
    for (int row = 0; row < thread_rows; ++row) {
      if (place.row + row * place.warp_rows < place.rows)
        store_pack(target.first + row * place.warp_rows * store_cells.out.stride[1], target.room, results[row]);
    }
  }
};

template <class Words>
class StaircaseSlabs : public SubtractingOperation {
 public:
  using Key = typename Words::Key;

  StaircaseSlabs(const Pass& pass, Staircase plan)
      : space_(pass.space),
        plan_(std::move(plan)),
        planes_(tables_.add(plan_.planes)),
        batches_(tables_.add(plan_.batches)),
        chords_(tables_.add(plan_.chords)),
        order_(pass.order),
        keys_(key_pass<Key>(pass)) {
    tables_.send(space_);
  }

  void run_subtracting(const Array& in, const Array& out, std::byte* workspace,
                       const Subtraction& subtraction) const final {
    constexpr Index pack_cells = TeamChords<Words>::pack_cells;
    const StaircaseTile& tile = plan_.tile;
    const Array target = out.in_order(order_);
    const Index pitch = 16 * plan_.packs[2];
    for (const Box3 slab : Tiles<3>(target.box, plan_.slab)) {
      const Index3 tiles = Tiles<3>(slab, {1, tile.rows, tile.results() * pack_cells}).counts();
      run_slab({keys_, in.in_order(order_), reached(slab, keys_.reach), workspace,
                slab.begin[2] - tile.before * pack_cells, plan_.packs[1] * pitch, pitch},
               {tile,
                static_cast<unsigned>(tiles[2]),
                tables_.at<ChordPair>(chords_),
                {keys_.code, target.piece(slab), subtraction}},
               tiles);
    }
  }
  std::string algorithm() const final { return shared_chords_name(Words::bits == 1); }
  std::size_t workspace_bytes() const final { return 16 * volume(plan_.packs); }

 protected:
  virtual void run_slab(const Padding<Key>& padding, const TeamChords<Words>& chords, const Index3& tiles) const = 0;

  Space space_;
  Staircase plan_;
  Tables tables_;
  std::size_t planes_, batches_;

 private:
  std::size_t chords_;
  Order order_;
  KeyPass<Key> keys_;
};

}  // namespace tessella::detail
