#include "tessella/core/detail/packs.hpp"
#include "tessella/core/detail/policy.hpp"
#include "tessella/core/detail/views.hpp"
#include "tessella/morphology/detail/flat.hpp"

// A box of sides up to 3 in one pass. A thread marches through the planes with a few rows of one column in registers.
namespace tessella::detail {
namespace {

constexpr int rows = 4;
constexpr int most_planes = 16;

template <class Key>
struct SmallBoxKernel {
  KeyPass<Key> pass;
  Array in, out;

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

  KOKKOS_FORCEINLINE_FUNCTION static Key window(Key a, Key b, Key c, Index side) {
    return greater(a, greater(side > 1 ? b : a, side > 2 ? c : a));
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Index3 first = out.box.begin + Index3{thread[0] * most_planes, thread[1] * rows, thread[2]};
    const Index3 corner = first + pass.reach.begin;
    const Index3 sides = pass.reach.extents();
    Key column_floor = 0;
    Index columns[3];
    TESSELLA_UNROLL
    for (int i = 0; i < 3; ++i) columns[i] = offset_of<2>(corner[2] + lesser<Index>(i, sides[2] - 1), column_floor);
    Key floors[rows + 2];
    Index lines[rows + 2];
    TESSELLA_UNROLL
    for (int i = 0; i < rows + 2; ++i) lines[i] = offset_of<1>(corner[1] + i, floors[i] = column_floor);

    const auto planes = static_cast<int>(lesser<Index>(most_planes, out.box.end[0] - first[0]));
    const auto used_rows = static_cast<int>(lesser<Index>(rows, out.box.end[1] - first[1]));
    Key* target = out.at<Key>(first);
    Key newer[rows]{};
    Key older[rows]{};
    for (int z = 0; z < planes + sides[0] - 1; ++z) {
      Key plane_floor = 0;
      const Key* plane = static_cast<const Key*>(in.data) + offset_of<0>(corner[0] + z, plane_floor);
      Key across[rows + 2];
      TESSELLA_UNROLL
      for (int i = 0; i < rows + 2; ++i) {
        across[i] = floors[i];
        TESSELLA_UNROLL
        for (int x = 0; x < 3; ++x)
          across[i] = greater(across[i], pass.code.encode(load_constant(plane + lines[i] + columns[x])));
      }
      TESSELLA_UNROLL
      for (int i = 0; i < rows; ++i) {
        const Key newest = greater(plane_floor, window(across[i], across[i + 1], across[i + 2], sides[1]));
        if (z + 1 >= sides[0] && i < used_rows)
          target[i * out.stride[1]] = pass.code.decode(window(newest, newer[i], older[i], sides[0]));
        older[i] = newer[i];
        newer[i] = newest;
      }
      if (z + 1 >= sides[0]) target += out.stride[0];
    }
  }
};

template <class Key>
class SmallBox final : public Operation {
 public:
  explicit SmallBox(const Pass& pass)
      : space_(pass.space), order_(pass.order), tile_(pass.order(pass.tile)), keys_(key_pass<Key>(pass)) {}

  void run(const Array& in, const Array& out, std::byte* /*workspace*/) const override {
    const Array target = out.in_order(order_);
    const Box3 threads{{}, Tiles<3>(target.box, {most_planes, rows, 1}).counts()};
    launch_threads<sizeof(Key) <= 4 ? 3 : 2>("tessella::morphology::box", device_of(space_), threads,
                                             {ceil_div(tile_[0], most_planes), ceil_div(tile_[1], rows), tile_[2]},
                                             SmallBoxKernel<Key>{keys_, in.in_order(order_), target});
  }
  std::string algorithm() const override { return "small box"; }

 private:
  Space space_;
  Order order_;
  Index3 tile_;
  KeyPass<Key> keys_;
};

}  // namespace

OperationPtr plan_small_box_on_device(const Pass& pass) {
  return visit_size(size_of(pass.in_type),
                    [&]<class Key>(Key) -> OperationPtr { return std::make_shared<SmallBox<Key>>(pass); });
}

}  // namespace tessella::detail
