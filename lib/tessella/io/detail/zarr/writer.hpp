#pragma once

#include "tessella/io/detail/format.hpp"

namespace tessella::detail {

/// Takes the keys `levels` and `chunks` of a write, or throws. The second is empty, or has one length for all axes or
/// for each.
void set_pyramid(const Format& format, const FileInfo& info, Index levels, const std::vector<Index>& chunks,
                 Written& written);

/// An OME-Zarr 0.5. Each rank writes whole chunks on all its threads.
void write_zarr(const Distribution& grid, const Array& block, const Path& path, const Written& written);

}  // namespace tessella::detail
