#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/exec/portable.hpp"
#include "tessella/morphology/detail/distance/distance.hpp"

// Covering balls as their definition reads: each cell raises all cells of its open ball to its radius.
namespace tessella::detail {
namespace {

struct PaintBalls {
  Volume<const float> radii;
  Volume<float> out;
  Box3 out_box;
  Index3 shape;
  bool periodic[3];
  double spacing[3];

  KOKKOS_FORCEINLINE_FUNCTION void paint(const Index3& centre, const Index3& offset, float radius) const {
    Index3 cell = centre + offset;
    double squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (periodic[axis]) cell[axis] = (cell[axis] + shape[axis]) % shape[axis];
      const double length = static_cast<double>(offset[axis]) * spacing[axis];
      squared += length * length;
    }
    // Short of the surface by more than a float32 radius can be off.
    if (!out_box.contains(cell) || !(squared < static_cast<double>(radius) * radius * (1 - 5e-7))) return;
    cell = cell - out_box.begin;
    if (float& best = out(cell[0], cell[1], cell[2]); best < radius) Kokkos::atomic_fetch_max(&best, radius);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& centre) const {
    const float radius = radii(centre[0], centre[1], centre[2]);
    if (radius == highest<float>) return;  // as is every other
    Index3 far{};
    for (int axis = 0; axis < 3; ++axis)
      far[axis] = static_cast<Index>(lesser(radius / spacing[axis], static_cast<double>(shape[axis] - 1)));
    for (Index z = -far[0]; z <= far[0]; ++z) {
      for (Index y = -far[1]; y <= far[1]; ++y) {
        for (Index x = -far[2]; x <= far[2]; ++x) paint(centre, {z, y, x}, radius);
      }
    }
  }
};

class PortableBalls final : public UnaryOperation {
 public:
  PortableBalls(const Job& job, const Spacing& spacing, const FaceRules& rules)
      : space_(job.space), order_(memory_order(job.in)) {
    kernel_.shape = order_(job.shape);
    for (int axis = 0; axis < 3; ++axis) {
      kernel_.periodic[axis] = rules[order_.logical[axis]][0].rule == Rule::periodic;
      kernel_.spacing[axis] = spacing[order_.logical[axis]];
    }
  }

  void apply(const Array& in, const Array& out, std::byte* /*workspace*/) const override {
    copy_cells(space_, in.piece(out.box), out);
    PaintBalls kernel = kernel_;
    kernel.radii = volume_of<const float>(in.in_order(order_));
    kernel.out = volume_of<float>(out.in_order(order_));
    kernel.out_box = order_(out.box);
    for_cells("tessella::morphology::portable_balls", space_, {{}, kernel.shape}, {}, kernel);
  }
  std::string algorithm() const override { return covering_balls_name(space_); }

 private:
  Space space_;
  Order order_;
  PaintBalls kernel_{};
};

}  // namespace

OperationPtr plan_portable_covering_balls(const Job& job, const Spacing& spacing, const FaceRules& rules) {
  return std::make_shared<PortableBalls>(job, spacing, rules);
}

}  // namespace tessella::detail
