#include "tessella/morphology/detail/staircase/team_chords.hpp"

// A team marches through the planes of a tile. Each thread keeps its packs of the planes in reach in registers, and
// makes their levels from those. Only the ends of the rows are padded; the rest is read where it lies.
namespace tessella::detail {
namespace {

constexpr int thread_rows = staircase_thread_rows;
constexpr int resident_teams = 2;  ///< of a multiprocessor
constexpr Index longest_march = 64;

template <class Key, int Depth>
struct MarchingKernel {
  using Words = KeyWords<Key>;
  using Packs = CellPacks<Key>;
  using Keys = typename Packs::Row;
  static constexpr int planes = 2 * Depth + 1;

  TeamChords<Words> chords;
  Padding<Key> padding;
  Index inner_begin, inner_end;
  bool whole;  ///< whether the input's packs are aligned
  unsigned levels;
  int chord_count;
  unsigned tiles;  ///< of a plane
  int march;

  /// The packs that lie one behind the other in the planes.
  struct Column {
    static constexpr int padded = -2;
    const std::byte* first;  ///< in the padded slab, or in the input's plane 0
    int side;                ///< of the face that decides its row, -1 for none, or `padded`
  };

  /// Rows and packs count from the padded slab's first.
  KOKKOS_FORCEINLINE_FUNCTION Column column_at(int row, int pack) const {
    const Index x = padding.first_x + Index{pack} * Packs::cells;
    const Index own_row = lesser<Index>(row, padding.needed.extent(1) - 1);
    if (x < inner_begin || x >= inner_end) {
      const Index byte = 16 * (pack - (x < inner_begin ? 0 : (inner_end - inner_begin) / Packs::cells));
      return {padding.keys + own_row * padding.pitch + lesser(byte, padding.pitch - 16), Column::padded};
    }
    const Folded y = padding.pass.surround.edges.axes[1].fold(padding.needed.begin[1] + own_row);
    return {reinterpret_cast<const std::byte*>(padding.in.template at<Key>({0, y.index, x})), y.side};
  }

  /// Where a plane of the march lies. Distances count bytes.
  struct alignas(16) Plane {
    Index in_input;
    unsigned in_slab;
    int side;  ///< of the face that decides it, or -1
  };
  static_assert(sizeof(Plane) == sizeof(Keys));

  KOKKOS_FORCEINLINE_FUNCTION Plane plane_at(int number) const {
    const Folded z = padding.pass.surround.edges.axes[0].fold(padding.needed.begin[0] + number);
    return {z.index * padding.in.stride[0] * Index{sizeof(Key)}, static_cast<unsigned>(number * padding.plane), z.side};
  }

  /// Keys from the padded slab, and otherwise cells.
  KOKKOS_FORCEINLINE_FUNCTION void fetch(const Column (&columns)[thread_rows], const Plane z,
                                         Keys (&packs)[thread_rows]) const {
    const Edges& edges = padding.pass.surround.edges;
    TESSELLA_UNROLL
    for (int i = 0; i < thread_rows; ++i) {
      const bool is_padded = columns[i].side == Column::padded;
      const auto* cells = reinterpret_cast<const Key*>(columns[i].first + (is_padded ? z.in_slab : z.in_input));
      if (is_padded || (z.side & columns[i].side) < 0) {
        // NOLINTNEXTLINE(misc-redundant-expression): the template arguments differ
        packs[i] = whole ? Packs::template load<true>(cells) : Packs::template load<false>(cells);
      } else {
        packs[i] = padding.face_pack(edges.deciding_face(Folded{0, z.side}, Folded{0, columns[i].side}, Folded{0, -1}));
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void make_levels(const Keys (&reach)[planes], Keys* table) const {
    if ((levels & 1) != 0) {
      *table = reach[Depth];
      table += chords.tile.table_packs;
    }
    PackPeak<Words> peak;
    peak.raise(reach[Depth]);
    TESSELLA_UNROLL
    for (int distance = 1; distance <= Depth; ++distance) {
      peak.raise(reach[Depth - distance], reach[Depth + distance]);
      if ((levels >> distance & 1) == 0) continue;
      *table = peak.keys();
      table += chords.tile.table_packs;
    }
  }

  /// Teams that follow each other take neighbouring tiles, and so share their halos.
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    const StaircaseTile& tile = chords.tile;
    Keys* const tables = team_scratch<Keys>(team, chords.scratch_packs() + march + planes);
    auto* const sources = reinterpret_cast<Plane*>(tables + chords.scratch_packs());
    const auto place = chords.place(team.league_rank() % tiles, team.team_rank());
    const int begin = static_cast<int>(team.league_rank() / tiles) * march;
    const auto count = static_cast<int>(lesser<Index>(march + planes - 1, padding.needed.extent(0) - begin));
    if (team.team_rank() < count) sources[team.team_rank()] = plane_at(begin + team.team_rank());
    team.team_barrier();
    auto target = chords.target(place, begin);
    Column columns[thread_rows];
    TESSELLA_UNROLL
    for (int i = 0; i < thread_rows; ++i) {
      const unsigned own = lesser(team.team_rank() + i * block_threads, tile.table_packs - 1);
      columns[i] = column_at(place.top + own / tile.width, place.left + own % tile.width);
    }

    Keys reach[thread_rows][planes]{};
    Keys next[thread_rows];
    fetch(columns, sources[0], next);
    TESSELLA_NO_UNROLL
    for (int newest = 0; newest < count; ++newest) {
      TESSELLA_UNROLL
      for (int i = 0; i < thread_rows; ++i) {
        TESSELLA_UNROLL
        for (int z = 0; z + 1 < planes; ++z) reach[i][z] = reach[i][z + 1];
        reach[i][planes - 1] = columns[i].side == Column::padded ? next[i] : encoded(padding.pass.code, next[i]);
      }
      if (newest + 1 < count) fetch(columns, sources[newest + 1], next);
      if (newest < planes - 1) continue;

      team.team_barrier();
      TESSELLA_UNROLL
      for (int i = 0; i < thread_rows; ++i) {
        const int own = team.team_rank() + i * block_threads;
        if (own < tile.table_packs) make_levels(reach[i], tables + own);
      }
      team.team_barrier();
      Keys results[thread_rows]{};
      chords.take_chords(place, 0, chord_count, tables, results);
      chords.store(place, target, results);
      target.first += chords.store_cells.out.stride[0];
    }
  }
};

/// The length with which the busiest multiprocessor is done first. Starting a march costs about two of its planes.
Index march_length(Index planes, Index tiles, Index teams_at_once) {
  const auto time = [&](Index march) { return ceil_div(tiles * ceil_div(planes, march), teams_at_once) * (march + 2); };
  Index best = 1;
  for (Index march = 2; march <= lesser(planes, longest_march); ++march) best = time(march) < time(best) ? march : best;
  return best;
}

template <class Key>
class MarchingStaircase final : public StaircaseSlabs<KeyWords<Key>> {
  using Words = KeyWords<Key>;
  using Slabs = StaircaseSlabs<Words>;
  using Slabs::plan_;
  using Slabs::space_;

 public:
  using Slabs::Slabs;

 private:
  void run_slab(const Padding<Key>& padding, const TeamChords<Words>& chords, const Index3& tiles) const override {
    pad_row_ends<Words>(space_, padding, false);
    launch<shallowest_march>(padding, chords, tiles);
  }

  template <int Depth>
  void launch(const Padding<Key>& padding, const TeamChords<Words>& chords, const Index3& tiles) const {
    if constexpr (Depth < deepest_march) {
      if (plan_.marching_levels >> Depth > 1) return launch<Depth + 1>(padding, chords, tiles);
    }
    const auto [inner_begin, inner_end] = padding.inner_cells();
    const Index march = march_length(tiles[0], tiles[1] * tiles[2], resident_teams * space_.workers());
    const MarchingKernel<Key, Depth> kernel{chords,
                                            padding,
                                            inner_begin,
                                            inner_end,
                                            has_packs_at(padding.in, inner_begin),
                                            plan_.marching_levels,
                                            static_cast<int>(plan_.chords.size()),
                                            static_cast<unsigned>(tiles[1] * tiles[2]),
                                            static_cast<int>(march)};
    launch_teams<block_threads, resident_teams>("tessella::morphology::staircase", device_of(space_),
                                                kernel.tiles * ceil_div(tiles[0], march), block_threads,
                                                16 * (chords.scratch_packs() + march + kernel.planes), kernel);
  }
};

}  // namespace

OperationPtr plan_marching_staircase(const Pass& pass, const Staircase& staircase) {
  return visit_size(size_of(pass.in_type), [&]<class Key>(Key) -> OperationPtr {
    return std::make_shared<MarchingStaircase<Key>>(pass, staircase);
  });
}

}  // namespace tessella::detail
