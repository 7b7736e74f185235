#pragma once

#include "tessella/core/detail/grid/traversal.hpp"
#include "tessella/core/per_axis.hpp"

namespace tessella {

/// For `for_each`, `for_each_tile`, `reduce`, `transform` and `copy`.
struct LoopOptions {
  Tile tile{};
};

/// All the indices of a View.
template <class View>
Box<detail::rank_of<View>> box_of(const View& view) {
  return detail::unpadded<detail::rank_of<View>>(detail::geometry_of(view).box);
}

}  // namespace tessella
