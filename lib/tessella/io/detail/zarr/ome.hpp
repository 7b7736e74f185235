#pragma once

#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/zarr/node.hpp"

// The multiscales of OME-Zarr: what an image's axes are, and where each level's cells lie.
namespace tessella::detail::zarr {

AxisChoice choose_image_axes(const Json& image, const std::vector<std::uint64_t>& lengths, const ReadOptions& options);
/// `array` is that of this level.
void place_level(const Json& image, std::size_t level, const Node& array, const AxisChoice& axes, FileInfo& info);

/// Of three values, those of the axes that a field has.
template <class Triple>
auto own_axes(const Triple& values, int rank) {
  return std::vector(&values[0] + 3 - rank, &values[0] + 3);
}

/// A level to write.
struct Level {
  FileInfo info;
  Spacing scale;  ///< its spacing; where that is unknown, its cells' length in those of level 0
};
/// The attributes of an image's group, by version 0.5, and of a level's array.
Json image_attributes(const std::string& name, const std::vector<Level>& levels);
Json level_attributes(const Level& level);

}  // namespace tessella::detail::zarr
