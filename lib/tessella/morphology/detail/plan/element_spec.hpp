#pragma once

#include <memory>
#include <optional>

#include "tessella/core/detail/array/small_array.hpp"
#include "tessella/core/per_axis.hpp"

namespace tessella::detail {

/// A structuring element as it was asked for, before it meets an array.
struct ElementSpec {
  enum class Kind { box, ball, diamond, rolling_ball, paraboloid, cells };

  Kind kind = Kind::box;
  PerAxis<double> size{};  ///< sides, radii or curvatures
  std::optional<double> height{};
  std::shared_ptr<const SmallArray> footprint{};
  std::shared_ptr<const SmallArray> heights{};
  PerAxis<Index> origin{};
};

}  // namespace tessella::detail
