#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/morphology/detail/box/box.hpp"
#include "tessella/morphology/detail/flat/cell_packs.hpp"

// A box of sides up to 3, or a cross, in one pass. A thread marches through the planes with a few rows of one column in
// registers.
namespace tessella::detail {
namespace {

constexpr int rows = 4;

template <class Key>
struct BoxThread {
  KeyPass<Key> pass;
  Array in, out;
  Subtraction subtraction;
  bool cross;
  int march = 16;  ///< the planes of a thread

  /// Moves an index to the cell that it copies. Beyond a constant or ignored face that is the last cell, which the
  /// window holds anyway; `floor` rises to the constant.
  template <int Axis>
  KOKKOS_FORCEINLINE_FUNCTION Index offset_of(Index index, Key& floor) const {
    const Folded folded =
        pass.surround.edges.axes[Axis].fold(lesser(index, out.box.end[Axis] + pass.reach.end[Axis] - 2));
    if (folded.side >= 0)
      floor = greater(floor, folded.side == 0 ? pass.surround.outside[2 * Axis] : pass.surround.outside[2 * Axis + 1]);
    return (folded.index - in.box.begin[Axis]) * in.stride[Axis];
  }
};

/// A thread has one column of cells.
template <class Key>
struct CellColumn : BoxThread<Key> {
  using BoxThread<Key>::pass;
  using BoxThread<Key>::in;
  using BoxThread<Key>::out;
  using BoxThread<Key>::subtraction;

  KOKKOS_FORCEINLINE_FUNCTION static Key window(Key a, Key b, Key c, Index side) {
    return greater(a, greater(side > 1 ? b : a, side > 2 ? c : a));
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Index3 first = out.box.begin + Index3{thread[0] * this->march, thread[1] * rows, thread[2]};
    const Index3 corner = first + pass.reach.begin;
    const Index3 sides = pass.reach.extents();
    Key column_floor = 0;
    Index columns[3];
    TESSELLA_UNROLL
    for (int i = 0; i < 3; ++i)
      columns[i] = this->template offset_of<2>(corner[2] + lesser<Index>(i, sides[2] - 1), column_floor);
    Key floors[rows + 2]{};
    Index lines[rows + 2];
    TESSELLA_UNROLL
    for (int i = 0; i < rows + 2; ++i) lines[i] = this->template offset_of<1>(corner[1] + i, floors[i]);

    const auto planes = static_cast<int>(lesser<Index>(this->march, out.box.end[0] - first[0]));
    const auto used_rows = static_cast<int>(lesser<Index>(rows, out.box.end[1] - first[1]));
    Key* target = out.template at<Key>(first);
    Key pending[rows]{};
    Key last[rows]{};
    for (int z = 0; z < planes + sides[0] - 1; ++z) {
      Key plane_floor = 0;
      const Key* plane = static_cast<const Key*>(in.data) + this->template offset_of<0>(corner[0] + z, plane_floor);
      Key middle[rows + 2];
      Key across[rows + 2];
      TESSELLA_UNROLL
      for (int i = 0; i < rows + 2; ++i) {
        const auto key = [&](int x) { return pass.code.encode(load_constant(plane + lines[i] + columns[x])); };
        middle[i] = greater(floors[i], key(1));
        across[i] = greater(greater(column_floor, middle[i]), greater(key(0), key(2)));
      }
      TESSELLA_UNROLL
      for (int i = 0; i < rows; ++i) {
        const Key in_plane =
            greater(plane_floor, this->cross ? window(middle[i], across[i + 1], middle[i + 2], 3)
                                             : window(across[i], across[i + 1], across[i + 2], sides[1]));
        // What this plane gives to the outputs in the planes beside it.
        const Key aside = this->cross ? greater(plane_floor, middle[i + 1]) : in_plane;
        if (z + 1 >= sides[0] && i < used_rows) {
          Key* cell = target + i * out.stride[1];
          const Key result = pass.code.decode(sides[0] == 1 ? in_plane : greater(aside, pending[i]));
          *cell = subtraction ? subtraction(result, load_constant(cell + subtraction.distance)) : result;
        }
        pending[i] = sides[0] > 2 ? greater(in_plane, last[i]) : in_plane;
        last[i] = aside;
      }
      if (z + 1 >= sides[0]) target += out.stride[0];
    }
  }
};

/// A thread has a column of 16-byte packs, and the box reaches one cell along the rows. Unless rows consist of `Whole`
/// packs, these lie anywhere, and the last thread repeats some of its neighbour's cells.
template <class Key, bool Whole, bool Subtracts, bool Cross>
struct PackColumn : BoxThread<Key> {
  using BoxThread<Key>::pass;
  using BoxThread<Key>::in;
  using BoxThread<Key>::out;
  using BoxThread<Key>::subtraction;
  using Words = KeyWords<Key>;
  using Word = typename Words::Word;
  using Packs = CellPacks<Key>;
  using Row = typename Packs::Row;
  static constexpr int words = Packs::words;
  static constexpr int cells = Packs::cells;

  KOKKOS_FORCEINLINE_FUNCTION static Word window(Word a, Word b, Word c, Index side) {
    return Words::greatest(a, side > 1 ? b : a, side > 2 ? c : a);
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(Key* first, Row row) const {
    if constexpr (Subtracts) Packs::template subtract<Whole>(subtraction, first, row);
    Packs::template store<Whole>(first, row);
  }

  /// The maxima along a row. `before` and `after` are the keys on either side of the pack.
  KOKKOS_FORCEINLINE_FUNCTION Row across(const Row& pack, Key before, Key after) const {
    const Word has_before = pass.reach.begin[2] < 0 ? highest<Word> : 0;
    const Word has_after = pass.reach.end[2] > 1 ? highest<Word> : 0;
    Word keys[words + 2];
    keys[0] = Words::in_lane(before, Words::lanes - 1);
    keys[words + 1] = after;
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) keys[i + 1] = Words::encode(pass.code, pack[i]);
    Row result;
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) {
      result[i] = Words::greatest(Words::straddling(keys[i], keys[i + 1], Words::lanes - 1) & has_before, keys[i + 1],
                                  Words::straddling(keys[i + 1], keys[i + 2], 1) & has_after);
    }
    return result;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Index3 first = out.box.begin + Index3{thread[0] * this->march, thread[1] * rows,
                                                lesser(thread[2] * cells, out.box.extent(2) - cells)};
    const Index3 corner = first + pass.reach.begin;
    const Index3 sides = pass.reach.extents();
    const Index column = first[2] - in.box.begin[2];
    Key floor_before = 0;
    Key floor_after = 0;
    const auto before = static_cast<int>(this->template offset_of<2>(corner[2], floor_before) - column);
    const auto after =
        static_cast<int>(this->template offset_of<2>(corner[2] + cells + sides[2] - 2, floor_after) - column);
    Key floors[rows + 2]{};
    int lines[rows + 2];
    TESSELLA_UNROLL
    for (int i = 0; i < rows + 2; ++i)
      lines[i] = static_cast<int>(this->template offset_of<1>(corner[1] + i, floors[i]));

    const auto planes = static_cast<int>(lesser<Index>(this->march, out.box.end[0] - first[0]) + sides[0] - 1);
    const auto used_rows = static_cast<int>(lesser<Index>(rows, out.box.end[1] - first[1]));
    Key* target = out.template at<Key>(first);
    Row newer[rows]{};
    Row older[rows]{};
    Key last_floor = 0;
    for (int z = 0; z < planes; ++z) {
      Key plane_floor = 0;
      const Key* plane =
          static_cast<const Key*>(in.data) + column + this->template offset_of<0>(corner[0] + z, plane_floor);
      Row packs[rows + 2];
      Row peaks[rows + 2];
      TESSELLA_UNROLL
      for (int i = 0; i < rows + 2; ++i) {
        const Key* row = plane + lines[i];
        packs[i] = Packs::template load<Whole>(row);
        if (Cross && (i == 0 || i == rows + 1)) continue;
        peaks[i] = across(packs[i], greater(floor_before, pass.code.encode(load_constant(row + before))),
                          greater(floor_after, pass.code.encode(load_constant(row + after))));
      }
      TESSELLA_UNROLL
      for (int i = 0; i < rows; ++i) {
        const Word floor =
            Words::in_all_lanes(greater(Cross ? greater(plane_floor, last_floor) : plane_floor,
                                        CellColumn<Key>::window(floors[i], floors[i + 1], floors[i + 2], sides[1])));
        Row result;
        TESSELLA_UNROLL
        for (int w = 0; w < words; ++w) {
          if constexpr (Cross) {
            const auto key = [&](int row) { return Words::encode(pass.code, packs[row][w]); };
            // `older` is the plane before, and `newer` the cross around it without this plane.
            const Word in_plane =
                Words::greatest(floor, older[i][w], Words::greatest(key(i), peaks[i + 1][w], key(i + 2)));
            older[i][w] = sides[0] > 1 ? key(i + 1) : 0;
            const Word aside = Words::in_all_lanes(plane_floor);
            result[w] =
                Words::decode(pass.code, sides[0] > 1 ? Words::greatest(aside, older[i][w], newer[i][w]) : in_plane);
            newer[i][w] = in_plane;
          } else {
            const Word newest =
                Words::greatest(floor, floor, window(peaks[i][w], peaks[i + 1][w], peaks[i + 2][w], sides[1]));
            result[w] = Words::decode(pass.code, window(newest, newer[i][w], older[i][w], sides[0]));
            older[i][w] = newer[i][w];
            newer[i][w] = newest;
          }
        }
        if (z + 1 >= sides[0] && i < used_rows) store(target + i * out.stride[1], result);
      }
      last_floor = plane_floor;
      if (z + 1 >= sides[0]) target += out.stride[0];
    }
  }
};

template <class Key>
class SmallBox final : public SubtractingOperation {
 public:
  explicit SmallBox(const Pass& pass)
      : space_(pass.space),
        order_(pass.order),
        tile_(pass.order(pass.tile)),
        keys_(key_pass<Key>(pass)),
        cross_(!pass.window.is_full()) {}

  void run_subtracting(const Array& in, const Array& out, std::byte* /*workspace*/,
                       const Subtraction& subtraction) const override {
    const BoxThread<Key> thread{keys_, in.in_order(order_), out.in_order(order_), subtraction, cross_};
    const Box3& box = thread.out.box;
    constexpr Index cells = 16 / sizeof(Key);
    const bool near = keys_.reach.begin[2] >= -1 && keys_.reach.end[2] <= 2;
    const bool small_planes =
        thread.in.box.extent(1) * greater(thread.in.stride[1], thread.in.box.extent(2)) < highest<int>;
    if (near && small_planes && box.extent(2) >= cells) {
      const bool whole = box.extent(2) % cells == 0 && has_packs_at(thread.in, box.begin[2]) &&
                         has_packs_at(thread.out, box.begin[2]) && subtraction.distance % cells == 0;
      if (whole) return launch_packs<true>(thread);
      if constexpr (sizeof(Key) <= 4) return launch_packs<false>(thread);
    }
    launch<sizeof(Key) <= 4 ? 3 : 2>(CellColumn<Key>{thread}, 1);
  }

  std::string algorithm() const override { return cross_ ? "cross" : small_box_name; }

 private:
  template <bool Whole, bool... Known>
  void launch_packs(const BoxThread<Key>& thread) const {
    if constexpr (sizeof...(Known) == 2) {
      launch<2>(PackColumn<Key, Whole, Known...>{thread}, 16 / sizeof(Key));
    } else if (sizeof...(Known) == 0 ? static_cast<bool>(thread.subtraction) : cross_) {
      launch_packs<Whole, Known..., true>(thread);
    } else {
      launch_packs<Whole, Known..., false>(thread);
    }
  }

  template <int MinBlocks, class Kernel>
  void launch(Kernel kernel, Index width) const {
    // A small grid needs more threads, not longer marches.
    while (kernel.march > 2 && kernel.out.box.size() < Index{256} * space_.workers() * kernel.march * rows * width)
      kernel.march /= 2;
    const Index3 per_thread{kernel.march, rows, width};
    const Index3 block{ceil_div(tile_[0], per_thread[0]), ceil_div(tile_[1], per_thread[1]),
                       ceil_div(tile_[2], per_thread[2])};
    launch_threads<MinBlocks>("tessella::morphology::box", device_of(space_),
                              {{}, Tiles<3>(kernel.out.box, per_thread).counts()}, block, kernel);
  }

  Space space_;
  Order order_;
  Index3 tile_;
  KeyPass<Key> keys_;
  bool cross_;
};

}  // namespace

OperationPtr plan_small_box_on_device(const Pass& pass) {
  return visit_size(size_of(pass.in_type),
                    [&]<class Key>(Key) -> OperationPtr { return std::make_shared<SmallBox<Key>>(pass); });
}

}  // namespace tessella::detail
