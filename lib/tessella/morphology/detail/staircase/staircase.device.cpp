#include "tessella/morphology/detail/staircase/staircase.hpp"

#include "tessella/morphology/detail/flat/flat.hpp"
#include "tessella/morphology/detail/staircase/padded_keys.hpp"

namespace tessella::detail {
namespace {

constexpr int thread_rows = staircase_thread_rows;
/// A warp's spare threads read this far beyond the tables.
constexpr int spare_packs = 32;
static_assert(32 * staircase_warps == block_threads && 16 * staircase_table_packs <= team_scratch_bytes);

/// A thread's pack of a running row. The next thread of the warp has the next pack.
template <class Words>
struct RunningPack {
  using Word = typename Words::Word;
  static constexpr int words = 16 / sizeof(Word);
  typename Words::Peak peaks[words];

  KOKKOS_FORCEINLINE_FUNCTION void raise(const Pack<Word>& one, const Pack<Word>& other) {
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) peaks[i].raise(one[i], other[i]);
  }
  KOKKOS_FORCEINLINE_FUNCTION void raise(const Pack<Word>& keys) {
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) peaks[i].raise(keys[i]);
  }
  KOKKOS_FORCEINLINE_FUNCTION Pack<Word> keys() const {
    Pack<Word> pack;
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) pack[i] = peaks[i].word();
    return pack;
  }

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
struct StaircaseKernel {
  using Key = typename Words::Key;
  using Word = typename Words::Word;
  using Keys = Pack<Word>;
  using Running = RunningPack<Words>[thread_rows];
  using Packs = CellPacks<Key>;
  static constexpr int words = Packs::words;
  static constexpr int pack_cells = 128 / Words::bits;

  StaircaseTile tile;
  const Keys* padded;
  int padded_rows, pitch;
  unsigned planes, tiles_across;
  const PlanePair* plane_pairs;
  const ChordPair* chord_pairs;
  const LevelBatch* batches;
  int batch_count;
  KeyCode<Key> code;
  Array out;
  Subtraction subtraction;

  KOKKOS_FORCEINLINE_FUNCTION static const Word* shifted(const Keys* keys, unsigned bytes) {
    return reinterpret_cast<const Word*>(reinterpret_cast<const std::byte*>(keys) + bytes);
  }

  /// `corner` is the tile's first padded pack, and `count` of its packs exist.
  KOKKOS_FORCEINLINE_FUNCTION void make_levels(unsigned thread, int begin, int end, const Keys* corner, unsigned count,
                                               Keys* tables) const {
    for (unsigned place = thread % 32 + thread / 32 * 32 * thread_rows; place < count;
         place += thread_rows * block_threads) {
      unsigned sources[thread_rows];
      Running running;
      TESSELLA_UNROLL
      for (int row = 0; row < thread_rows; ++row) {
        const unsigned own = place + 32 * row < count ? place + 32 * row : place;
        sources[row] = 16 * (own + own / tile.width * (pitch - tile.width));
        if (begin > 0) running[row].raise(Keys(tables[(tile.levels_at_once - 1) * tile.table_packs + own]));
      }
      Keys* table = tables + place;
      TESSELLA_NO_UNROLL
      for (int number = begin; number < end; ++number) {
        const PlanePair pair = plane_pairs[number];
        Keys loaded[thread_rows][2];
        TESSELLA_UNROLL
        for (int i = 0; i < 2 * thread_rows; ++i)
          loaded[i / 2][i % 2] =
              load_pack<words>(shifted(corner, sources[i / 2] + (i % 2 == 0 ? pair.one : pair.other)));
        TESSELLA_UNROLL
        for (int row = 0; row < thread_rows; ++row) {
          running[row].raise(loaded[row][0], loaded[row][1]);
          if (pair.ends_level != 0 && place + 32 * row < count) table[32 * row] = running[row].keys();
        }
        table += pair.ends_level * tile.table_packs;
      }
    }
  }

  template <bool Before, bool After>
  KOKKOS_FORCEINLINE_FUNCTION static void widen(Running& running, int cells) {
    TESSELLA_NO_UNROLL
    for (; cells > 0; --cells) {
      TESSELLA_UNROLL
      for (int row = 0; row < thread_rows; ++row) running[row].template widen<Before, After>();
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void take_chords(int begin, int end, const Keys* mine, int row_distance,
                                               Keys (&results)[thread_rows]) const {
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
      widen<true, false>(running, pair.before - pair.after);
      widen<false, true>(running, pair.after - pair.before);
    }
    TESSELLA_UNROLL
    for (int row = 0; row < thread_rows; ++row) {
      running[row].raise(results[row]);
      results[row] = running[row].keys();
    }
  }

  /// Stores at most `room` cells.
  KOKKOS_FORCEINLINE_FUNCTION void store_cells(Key* first, typename Packs::Row row, Index room) const {
    using Cells = KeyWords<Key>;
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) row[i] = Cells::decode(code, row[i]);
    if (room >= Packs::cells) {
      if (subtraction) Packs::template subtract<false>(subtraction, first, row);
      if (reinterpret_cast<std::uintptr_t>(first) % 16 == 0) return Packs::template store<true>(first, row);
      return Packs::template store<false>(first, row);
    }
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) {
      TESSELLA_NO_UNROLL
      for (int lane = 0; lane < lesser<Index>(Cells::lanes, room - i * Cells::lanes); ++lane) {
        Key* const cell = first + i * Cells::lanes + lane;
        const Key result = Cells::lane_of(row[i], lane);
        *cell = subtraction ? subtraction(result, load_constant(cell + subtraction.distance)) : result;
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(const Index3& cell, Keys keys) const {
    Key* const first = out.template at<Key>(cell);
    const Index room = out.box.end[2] - cell[2];
    if constexpr (Words::bits == 1) {
      TESSELLA_NO_UNROLL
      for (int done = 0; done < lesser<Index>(pack_cells, room); done += 16) {
        typename Packs::Row bools;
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

  /// Teams that follow each other take one tile in the planes that follow each other, and so share their reads.
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    Keys* const tables = team_scratch<Keys>(team, tile.levels_at_once * tile.table_packs + spare_packs);
    const auto z = static_cast<int>(team.league_rank() % planes);
    const auto top = static_cast<int>(team.league_rank() / planes / tiles_across) * tile.rows;
    const auto left = static_cast<int>(team.league_rank() / planes % tiles_across) * tile.results();
    const unsigned lane = team.team_rank() % 32;
    const int warp_rows = tile.warp_rows();
    const int first_row = team.team_rank() / 32 * thread_rows * warp_rows;
    const Index rows_left = out.box.extent(1) - top;

    Keys results[thread_rows]{};
    for (int number = 0; number < batch_count; ++number) {
      const LevelBatch begin = batches[number];
      const LevelBatch end = batches[number + 1];
      if (number > 0) team.team_barrier();
      make_levels(team.team_rank(), begin.planes, end.planes, padded + ((z * padded_rows + top) * pitch + left),
                  lesser(tile.table_packs, (padded_rows - top) * tile.width), tables);
      team.team_barrier();
      if (first_row < rows_left)
        take_chords(begin.chords, end.chords, tables + first_row * tile.width + lane, warp_rows * tile.width, results);
    }

    const auto row_in_warp = static_cast<int>(lane / tile.width);
    const int column = static_cast<int>(lane % tile.width) - tile.before;
    if (row_in_warp >= warp_rows || column < 0 || column >= tile.results()) return;
    TESSELLA_UNROLL
    for (int row = 0; row < thread_rows; ++row) {
      const int y = first_row + row * warp_rows + row_in_warp;
      if (y < rows_left) store(out.box.begin + Index3{z, top + y, Index{left + column} * pack_cells}, results[row]);
    }
  }
};

template <class Words>
class DeviceStaircase final : public SubtractingOperation {
  using Key = typename Words::Key;
  using Kernel = StaircaseKernel<Words>;

 public:
  DeviceStaircase(const Pass& pass, Staircase plan)
      : space_(pass.space),
        order_(pass.order),
        keys_(key_pass<Key>(pass)),
        plan_(std::move(plan)),
        planes_(tables_.add(plan_.planes)),
        chords_(tables_.add(plan_.chords)),
        batches_(tables_.add(plan_.batches)) {
    tables_.send(space_);
  }

  void run_subtracting(const Array& in, const Array& out, std::byte* workspace,
                       const Subtraction& subtraction) const override {
    const Array target = out.in_order(order_);
    const Index pitch = 16 * plan_.packs[2];
    for (const Box3 slab : Tiles<3>(target.box, plan_.slab)) {
      pad_keys<Words>(
          space_, Padding<Key>{keys_, in.in_order(order_), reached(slab, keys_.reach), plan_.run, workspace,
                               slab.begin[2] - plan_.tile.before * Kernel::pack_cells, plan_.packs[1] * pitch, pitch});
      launch(target.piece(slab), workspace, subtraction);
    }
  }
  std::string algorithm() const override { return shared_chords_name(Words::bits == 1); }
  std::size_t workspace_bytes() const override { return 16 * volume(plan_.packs); }

 private:
  void launch(const Array& out, const std::byte* padded, const Subtraction& subtraction) const {
    const StaircaseTile& tile = plan_.tile;
    const Index3 teams = Tiles<3>(out.box, {1, tile.rows, tile.results() * Kernel::pack_cells}).counts();
    const Kernel kernel{tile,
                        reinterpret_cast<const typename Kernel::Keys*>(padded),
                        static_cast<int>(plan_.packs[1]),
                        static_cast<int>(plan_.packs[2]),
                        static_cast<unsigned>(teams[0]),
                        static_cast<unsigned>(teams[2]),
                        tables_.at<PlanePair>(planes_),
                        tables_.at<ChordPair>(chords_),
                        tables_.at<LevelBatch>(batches_),
                        static_cast<int>(plan_.batches.size()) - 1,
                        keys_.code,
                        out,
                        subtraction};
    launch_teams<block_threads, 4>("tessella::morphology::staircase", device_of(space_), volume(teams), block_threads,
                                   16 * Index{tile.levels_at_once * tile.table_packs + spare_packs}, kernel);
  }

  Space space_;
  Order order_;
  KeyPass<Key> keys_;
  Staircase plan_;
  Tables tables_;
  std::size_t planes_, chords_, batches_;
};

}  // namespace

OperationPtr plan_staircase_on_device(const Pass& pass, const Staircase& staircase) {
  if (pass.in_type == Type::boolean) return std::make_shared<DeviceStaircase<BitWords>>(pass, staircase);
  return visit_size(size_of(pass.in_type), [&]<class Key>(Key) -> OperationPtr {
    return std::make_shared<DeviceStaircase<KeyWords<Key>>>(pass, staircase);
  });
}

}  // namespace tessella::detail
