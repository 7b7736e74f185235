#include "tessella/morphology/detail/staircase/team_chords.hpp"

// A team makes the levels of one plane's tile from the padded slab.
namespace tessella::detail {
namespace {

constexpr int thread_rows = staircase_thread_rows;

template <class Words>
struct StaircaseKernel {
  using Keys = Pack<typename Words::Word>;
  static constexpr int words = PackPeak<Words>::words;

  TeamChords<Words> chords;
  const Keys* padded;
  int padded_rows, pitch;
  unsigned planes;
  const PlanePair* plane_pairs;
  const LevelBatch* batches;
  int batch_count;

  /// `corner` is the tile's first padded pack, and `count` of its packs exist.
  KOKKOS_FORCEINLINE_FUNCTION void make_levels(unsigned thread, int begin, int end, const Keys* corner, unsigned count,
                                               Keys* tables) const {
    const StaircaseTile& tile = chords.tile;
    for (unsigned place = thread % 32 + thread / 32 * 32 * thread_rows; place < count;
         place += thread_rows * block_threads) {
      unsigned sources[thread_rows];
      PackPeak<Words> running[thread_rows];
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
              load_pack<words>(chords.shifted(corner, sources[i / 2] + (i % 2 == 0 ? pair.one : pair.other)));
        TESSELLA_UNROLL
        for (int row = 0; row < thread_rows; ++row) {
          running[row].raise(loaded[row][0], loaded[row][1]);
          if (pair.ends_level != 0 && place + 32 * row < count) table[32 * row] = running[row].keys();
        }
        table += pair.ends_level * tile.table_packs;
      }
    }
  }

  /// Teams that follow each other take one tile in the planes that follow each other, and so share their reads.
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    Keys* const tables = team_scratch<Keys>(team, chords.scratch_packs());
    const auto z = static_cast<int>(team.league_rank() % planes);
    const auto place = chords.place(team.league_rank() / planes, team.team_rank());
    Keys results[thread_rows]{};
    for (int number = 0; number < batch_count; ++number) {
      const LevelBatch begin = batches[number];
      const LevelBatch end = batches[number + 1];
      if (number > 0) team.team_barrier();
      make_levels(team.team_rank(), begin.planes, end.planes,
                  padded + ((z * padded_rows + place.top) * pitch + place.left),
                  lesser(chords.tile.table_packs, (padded_rows - place.top) * chords.tile.width), tables);
      team.team_barrier();
      chords.take_chords(place, begin.chords, end.chords, tables, results);
    }
    chords.store(place, chords.target(place, z), results);
  }
};

template <class Words>
class PaddedStaircase final : public StaircaseSlabs<Words> {
  using Slabs = StaircaseSlabs<Words>;
  using Slabs::plan_;
  using Slabs::space_;
  using Slabs::tables_;

 public:
  using Slabs::Slabs;

 private:
  void run_slab(const Padding<typename Words::Key>& padding, const TeamChords<Words>& chords,
                const Index3& tiles) const override {
    pad_keys<Words>(space_, padding);
    const StaircaseKernel<Words> kernel{chords,
                                        reinterpret_cast<const Pack<typename Words::Word>*>(padding.keys),
                                        static_cast<int>(plan_.packs[1]),
                                        static_cast<int>(plan_.packs[2]),
                                        static_cast<unsigned>(tiles[0]),
                                        tables_.template at<PlanePair>(Slabs::planes_),
                                        tables_.template at<LevelBatch>(Slabs::batches_),
                                        static_cast<int>(plan_.batches.size()) - 1};
    launch_teams<block_threads, 4>("tessella::morphology::staircase", device_of(space_), volume(tiles), block_threads,
                                   16 * Index{chords.scratch_packs()}, kernel);
  }
};

}  // namespace

OperationPtr plan_staircase_on_device(const Pass& pass, const Staircase& staircase) {
  if (pass.in_type == Type::boolean) return std::make_shared<PaddedStaircase<BitWords>>(pass, staircase);
  return visit_size(size_of(pass.in_type), [&]<class Key>(Key) -> OperationPtr {
    return std::make_shared<PaddedStaircase<KeyWords<Key>>>(pass, staircase);
  });
}

}  // namespace tessella::detail
