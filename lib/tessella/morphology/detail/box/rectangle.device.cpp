#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/morphology/detail/box/box.hpp"
#include "tessella/morphology/detail/flat/key_packs.hpp"

// A box on the two inner axes, in one pass. Threads take running maxima down columns of packs, from the input into the
// team's fast memory; then along the rows there, in steps of a word; and last among the cells that one word spans.
namespace tessella::detail {
namespace {

constexpr int thread_rows = 8;
/// Odd, so that the threads of a warp read different banks.
constexpr int thread_words = 19;
constexpr int tile_packs = thread_words * block_threads / 2;
constexpr Index longest_side = 256;

/// Lengths along the rows count 16-byte packs.
struct RectangleTile {
  int before;   ///< the halo at the start of a row
  int results;  ///< of a row; each has a thread
  int width;    ///< with the halo
  int rows;
};

RectangleTile rectangle_tile(const Index3& shape, const Box3& reach, Index pack_cells, Index workers) {
  const Index before = ceil_div(-reach.begin[2], pack_cells);
  const Index halo = before + ceil_div(reach.end[2] - 1, pack_cells);
  const Index row = ceil_div(shape[2], pack_cells);
  // A tall tile reads less of its input twice, but the halo of a whole row takes no threads.
  const Index all_groups = ceil_div(shape[1], thread_rows);
  const Index narrowest = greater<Index>(greater<Index>(halo < 4 ? 32 : 64, 4 * halo), block_threads / all_groups);
  const Index widest = row <= 128 && reach.extent(2) > 1 ? 128 : narrowest - halo;
  const Index results = even_length(row, std::min<Index>({widest, tile_packs / thread_rows - halo, block_threads}));
  const Index loaded = results == row ? row : results + halo;
  Index groups =
      std::clamp<Index>(block_threads / greater<Index>(loaded, 8), 1, tile_packs / thread_rows / (results + halo));
  while (groups > 1 && shape[0] * ceil_div(shape[1], groups * thread_rows) * ceil_div(row, results) < workers)
    groups /= 2;
  groups = even_length(all_groups, groups);
  return {static_cast<int>(before), static_cast<int>(results), static_cast<int>(results + halo),
          static_cast<int>(groups * thread_rows)};
}

/// A row that a team reads. Beyond a constant or ignored face it is the last one, which each window that reaches so far
/// holds anyway; the constant joins the results as they are stored.
using RowOffset = Index;

template <class Key, bool Whole>
struct RectangleKernel {
  using Words = KeyWords<Key>;
  using Word = typename Words::Word;
  using Peak = typename Words::Peak;
  using Packs = CellPacks<Key>;
  using Keys = typename Packs::Row;
  static constexpr int words = Packs::words;
  static constexpr int cells = Packs::cells;
  /// The last threads read this far.
  static constexpr int staged_packs = tile_packs + longest_side / words + 2;

  KeyPass<Key> pass;
  Array in;
  PackStore<Key> store;
  RectangleTile tile;
  unsigned tiles_down, tiles_across;
  int height, length;  ///< of the box

  struct Team {
    unsigned thread;
    Index3 corner;     ///< its first result
    Index first_x;     ///< of the staged rows
    int low, high;     ///< the packs of a row that the input holds side by side
    const Key* plane;  ///< at index 0 of its first row
    RowOffset* rows;
    Keys* staged;
  };

  /// A pack holds two RowOffsets.
  TESSELLA_INLINE int scratch_packs() const { return staged_packs + (tile.rows + height) / 2; }

  KOKKOS_FORCEINLINE_FUNCTION Team place(const TeamMember<DeviceExec>& member) const {
    Keys* const staged = team_scratch<Keys>(member, scratch_packs());
    const unsigned line = member.league_rank() / tiles_across;
    const Index3 corner =
        store.out.box.begin + Index3{line / tiles_down, Index{line % tiles_down} * tile.rows,
                                     Index{member.league_rank() % tiles_across} * tile.results * cells};
    const Index first_x = corner[2] - tile.before * cells;
    const Index held_begin = greater<Index>(greater<Index>(in.box.begin[2], 0), first_x);
    const Index held_end = lesser(in.box.end[2], pass.surround.edges.axes[2].length);
    const auto low = static_cast<int>((held_begin - first_x + cells - 1) / cells);
    return {static_cast<unsigned>(member.team_rank()),
            corner,
            first_x,
            low,
            greater(low, static_cast<int>(lesser<Index>(tile.width, (held_end - first_x) / cells))),
            in.template at<Key>({corner[0], in.box.begin[1], 0}),
            reinterpret_cast<RowOffset*>(staged + staged_packs),
            staged};
  }

  KOKKOS_FORCEINLINE_FUNCTION void find_rows(const Team& team) const {
    const Index last = store.out.box.end[1] + pass.reach.end[1] - 2;
    for (int i = team.thread; i < tile.rows + height - 1; i += block_threads) {
      const Index y = pass.surround.edges.axes[1].fold(lesser(team.corner[1] + pass.reach.begin[1] + i, last)).index;
      team.rows[i] = (y - in.box.begin[1]) * in.stride[1];
    }
  }

  /// For `thread_rows` rows of results.
  template <class Greatest, class Fetch, class Result>
  KOKKOS_FORCEINLINE_FUNCTION void down_column(const Fetch& fetch, Result (&results)[thread_rows]) const {
    if (height >= thread_rows) return running_maxima<Greatest, thread_rows>(fetch, height, results);
    height > 4 ? running_maxima<Greatest, 4>(fetch, height, results) : short_maxima<Greatest>(fetch, height, results);
  }

  KOKKOS_FORCEINLINE_FUNCTION void stage_packs(const Team& team) const {
    const unsigned columns = team.high - team.low;
    TESSELLA_NO_UNROLL
    for (unsigned task = team.thread; task < tile.rows / thread_rows * columns; task += block_threads) {
      const int row = task / columns * thread_rows;
      const int column = team.low + task % columns;
      const Key* const first = team.plane + team.first_x + column * cells;
      Keys results[thread_rows];
      down_column<PackPeak<Words>>(
          [&](int i) { return encoded(pass.code, Packs::template load<Whole>(first + team.rows[row + i])); }, results);
      TESSELLA_UNROLL
      for (int i = 0; i < thread_rows; ++i) team.staged[(row + i) * tile.width + column] = results[i];
    }
  }

  /// The other cells that the results read, one column at a time. Most are images of staged cells.
  KOKKOS_FORCEINLINE_FUNCTION void stage_ends(const Team& team, int begin, int end) const {
    const int before = greater(0, team.low * cells - begin);
    const unsigned columns = before + greater(0, end - team.high * cells);
    const int pitch = tile.width * cells;
    TESSELLA_NO_UNROLL
    for (unsigned task = team.thread; task < tile.rows / thread_rows * columns; task += block_threads) {
      const int row = task / columns * thread_rows;
      const int number = task % columns;
      const int column = number < before ? begin + number : team.high * cells + number - before;
      const Folded x = pass.surround.edges.axes[2].fold(team.first_x + column);
      const Index image = x.index - team.first_x;
      Key* const keys = reinterpret_cast<Key*>(team.staged) + row * pitch;
      Word results[thread_rows];
      if (x.side >= 0 || (image >= team.low * cells && image < team.high * cells)) {
        TESSELLA_UNROLL
        for (int i = 0; i < thread_rows; ++i)
          results[i] = x.side >= 0 ? pass.surround.face_value(4 + x.side) : keys[i * pitch + image];
      } else {
        down_column<Peak>(
            [&](int i) -> Word { return pass.code.encode(load_constant(team.plane + team.rows[row + i] + x.index)); },
            results);
      }
      TESSELLA_UNROLL
      for (int i = 0; i < thread_rows; ++i) keys[i * pitch + column] = static_cast<Key>(results[i]);
    }
  }

  /// Each word becomes the greatest of `count` words, from `skipped` behind it. The tile is taken as one long line.
  KOKKOS_FORCEINLINE_FUNCTION void along_rows(const TeamMember<DeviceExec>& member, Word* line, int skipped,
                                              int count) const {
    TESSELLA_NO_UNROLL
    for (int done = 0; done < tile.rows * tile.width * words; done += block_threads * thread_words) {
      Word* const mine = line + done + member.team_rank() * thread_words;
      const auto fetch = [&](int i) { return mine[skipped + i]; };
      Word results[thread_words];
      if (count >= 10) {
        running_maxima<Peak, 10>(fetch, count, results);
      } else {
        count > 4 ? running_maxima<Peak, 5>(fetch, count, results) : short_maxima<Peak>(fetch, count, results);
      }
      member.team_barrier();
      TESSELLA_UNROLL
      for (int i = 0; i < thread_words; ++i) mine[i] = results[i];
    }
    member.team_barrier();
  }

  /// Each cell takes in the `span - 1` that follow it, from `lane` of the first word on. `span` is below two words.
  KOKKOS_FORCEINLINE_FUNCTION static Keys within_words(const Keys* packs, int lane, int span) {
    constexpr int lanes = Words::lanes;
    const Keys first = packs[0];
    if (lanes == 1 || span == 1) return first;
    const Keys second = packs[1];
    Word keys[words + 3];
    TESSELLA_UNROLL
    for (int i = 0; i < words + 3; ++i) keys[i] = i < words ? first[i % words] : second[i % words];
    TESSELLA_UNROLL
    for (int i = 0; i < words + 2; ++i) keys[i] = Words::straddling(keys[i], keys[i + 1], lane);
    const auto from = [&](int i, int next) { return Words::straddling(keys[i], keys[i + 1], next); };
    TESSELLA_UNROLL
    for (int i = 0; i <= words; ++i) {
      Peak peak;
      TESSELLA_UNROLL
      for (int next = 0; next < lanes; next += 2)
        peak.raise(from(i, lesser(next, span - 1)), from(i, lesser(next + 1, span - 1)));
      keys[i] = peak.keys();
    }
    Keys result;
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) result[i] = Words::greatest(keys[i], keys[i], from(i, greater(0, span - lanes)));
    return result;
  }

  /// The greatest constant that the window of row `y` reaches, also by way of the opposite face; or 0.
  KOKKOS_FORCEINLINE_FUNCTION Key constant_in_reach(Index y) const {
    const auto constant_at = [&](Index end) {
      const int side = pass.surround.edges.axes[1].fold(end).side;
      return side < 0 ? Key{} : pass.surround.face_value(2 + side);
    };
    return greater(constant_at(y + pass.reach.begin[1]), constant_at(y + pass.reach.end[1] - 1));
  }

  KOKKOS_FORCEINLINE_FUNCTION void store_results(const Team& team, int lane, int span) const {
    const Array& out = store.out;
    const auto rows = static_cast<int>(lesser<Index>(tile.rows, out.box.end[1] - team.corner[1]));
    const auto room = static_cast<int>(lesser<Index>(tile.results * cells, out.box.end[2] - team.corner[2]));
    const int column = team.thread % tile.results;
    const int step = block_threads / tile.results;
    if (column * cells >= room || team.thread >= static_cast<unsigned>(step * tile.results)) return;
    const AxisEdges& edges = pass.surround.edges.axes[1];
    const bool has_constant = edges.low == Rule::constant || edges.high == Rule::constant;
    Key* const first = out.template at<Key>(team.corner) + column * cells;
    TESSELLA_NO_UNROLL
    for (int row = team.thread / tile.results; row < rows; row += step) {
      Keys keys = within_words(team.staged + row * tile.width + column, lane, span);
      if (has_constant) {
        const Word floor = Words::in_all_lanes(constant_in_reach(team.corner[1] + row));
        TESSELLA_UNROLL
        for (int i = 0; i < words; ++i) keys[i] = Words::greatest(keys[i], floor, floor);
      }
      store(first + row * out.stride[1], keys, room - column * cells);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& member) const {
    constexpr int lanes = Words::lanes;
    const Team team = place(member);
    find_rows(team);
    member.team_barrier();
    stage_packs(team);
    member.team_barrier();

    const int begin = tile.before * cells + static_cast<int>(pass.reach.begin[2]);
    const int end = begin + length - 1 +
                    static_cast<int>(lesser<Index>(tile.results * cells, store.out.box.end[2] - team.corner[2]));
    if (begin < team.low * cells || end > team.high * cells) {
      stage_ends(team, begin, end);
      member.team_barrier();
    }
    const int count = greater(1, length / lanes);
    if (count > 1 || begin >= lanes) along_rows(member, reinterpret_cast<Word*>(team.staged), begin / lanes, count);
    store_results(team, begin % lanes, length - (count - 1) * lanes);
  }
};

template <class Key>
class Rectangle final : public SubtractingOperation {
 public:
  explicit Rectangle(const Pass& pass) : space_(pass.space), order_(pass.order), keys_(key_pass<Key>(pass)) {}

  void run_subtracting(const Array& in, const Array& out, std::byte* /*workspace*/,
                       const Subtraction& subtraction) const override {
    const Array source = in.in_order(order_);
    const PackStore<Key> store{keys_.code, out.in_order(order_), subtraction};
    if (store.out.box.empty()) return;
    has_packs_at(source, store.out.box.begin[2]) ? launch<true>(source, store) : launch<false>(source, store);
  }
  std::string algorithm() const override { return box_lines_name; }

 private:
  template <bool Whole>
  void launch(const Array& in, const PackStore<Key>& store) const {
    using Kernel = RectangleKernel<Key, Whole>;
    const Box3& box = store.out.box;
    const RectangleTile tile = rectangle_tile(box.extents(), keys_.reach, Kernel::cells, 2 * space_.workers());
    const Index3 teams = Tiles<3>(box, {1, tile.rows, tile.results * Kernel::cells}).counts();
    const Kernel kernel{keys_,
                        in,
                        store,
                        tile,
                        static_cast<unsigned>(teams[1]),
                        static_cast<unsigned>(teams[2]),
                        static_cast<int>(keys_.reach.extent(1)),
                        static_cast<int>(keys_.reach.extent(2))};
    launch_teams<block_threads, sizeof(Key) < 4 ? 4 : 3>("tessella::morphology::box", device_of(space_), volume(teams),
                                                         block_threads, 16 * Index{kernel.scratch_packs()}, kernel);
  }

  Space space_;
  Order order_;
  KeyPass<Key> keys_;
};

}  // namespace

double cost_of_rectangle(const Pass& pass) {
  const Order order = order_with_box_inside(pass);
  const Index3 sides = order(pass.window.reach()).extents();
  if (greater(sides[1], sides[2]) > longest_side) return highest<double>;
  const Index3 shape = order(pass.out_shape);
  if (volume(shape) == 0) return highest<double>;
  const double down = 0.095 + 0.001 * static_cast<double>(sides[1]);
  const double along = sides[2] > 1 ? 0.02 + 0.0006 * static_cast<double>(sides[2]) : 0;
  const Index row_bytes = shape[2] * size_of(pass.in_type);
  // A team has less to do than it could, if a plane is small or has few rows.
  const Index plane_bytes = greater<Index>(round_up(shape[1], thread_rows) * round_up(row_bytes, 16), 8 * tile_packs);
  const double idling = static_cast<double>(plane_bytes) / static_cast<double>(shape[1] * row_bytes);
  const Index pack_cells = 16 / size_of(pass.in_type);
  const RectangleTile tile = rectangle_tile(shape, order(pass.window.reach()), pack_cells, 0);
  const double with_halos = tile.results * pack_cells >= shape[2] ? 1 : static_cast<double>(tile.width) / tile.results;
  return idling * with_halos * (size_of(pass.in_type) * (down + along) + (row_bytes % 16 == 0 ? 0 : 0.11));
}

OperationPtr plan_rectangle_on_device(const Pass& pass) {
  Pass turned = pass;
  turned.order = order_with_box_inside(pass);
  return visit_size(size_of(pass.in_type),
                    [&]<class Key>(Key) -> OperationPtr { return std::make_shared<Rectangle<Key>>(turned); });
}

}  // namespace tessella::detail
