#pragma once

#include "tessella/core/detail/exec/operation.hpp"
#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/morphology/detail/plan/window.hpp"
#include "tessella/morphology/options.hpp"

// The kernels of morphology. Each needs unit stride on the innermost axis of `order`, in arrays that do not overlap.
namespace tessella::detail {

/// One dilation, erosion or rank filter.
struct Pass {
  Space space;
  Order order;
  Index3 shape{};      ///< of the whole grid
  Index3 out_shape{};  ///< of the largest piece that it will compute
  Index3 tile{};
  Type in_type = Type::float32;
  Type out_type = Type::float32;
  Type sums = Type::float32;  ///< float32, float64 or int128: holds a cell plus a height
  Window window;
  FaceRules rules{};
  bool erodes = false;
  Nan nan = Nan::propagate;
  bool prunes = true;
  int rank = 3;
  double percentile = 50;  ///< from 0 to 100

  /// The heights of a part of the window, both in memory order.
  template <class T>
  std::vector<T> heights_in(const Box3& part, T gap) const {
    const Window turned = window.in_order(order);
    if (is_float(in_type))
      return turned.heights_in(part, gap, [](long double height) { return static_cast<T>(height); });
    return turned.heights_in(part, gap,
                             [this](long double height) { return height_in<T>(std::isfinite(height) ? height : 0); });
  }

  /// A height in `T`. Beyond the limit every integer sum saturates, so cutting heights there changes no result.
  template <class T>
  T height_in(long double height) const {
    if (is_float(in_type) || is_float(out_type)) return static_cast<T>(height);
    const long double limit = sums == Type::int128 ? 0x1p96L : std::ldexp(2.0L, 8 * size_of(out_type));
    return static_cast<T>(lesser(greater(height, -limit), limit));
  }
};

/// The definition, on Views. It cannot tell an empty window from one of NaNs that it skips.
OperationPtr plan_portable_dilation(const Pass& pass);
/// Resolves the boundary for each member and cell. Right for every pass, on every space.
OperationPtr plan_direct(const Pass& pass);

/// Register tiles with exact pruning.
bool suits_height_tiles(const Pass& pass);
OperationPtr plan_height_tiles(const Pass& pass);

}  // namespace tessella::detail
