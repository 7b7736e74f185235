#pragma once

#include <vector>

#include "tessella/io/detail/stream/files.hpp"

// A Zarr as a folder.
namespace tessella::detail {

/// Whether it is a folder with the metadata of an array or a group.
bool is_zarr(const Path& path);
/// Throws if writing a Zarr there would replace anything but a Zarr or an empty folder.
void require_zarr_or_nothing(const Path& path);
/// Some of what it has beyond one image: other arrays, attributes, and files that are no part of a Zarr.
std::vector<std::string> zarr_extras(const Path& path);

}  // namespace tessella::detail
