#pragma once

#include "tessella/io/detail/tiff/file.hpp"

// The tags of GeoTIFF (OGC 19-008r4) and of GDAL, on the current page.
namespace tessella::detail {

/// Adds the place on the map, if the page has one.
void read_map(const TiffFile& tiff, FileInfo& info);
/// Adds the no-data value, and that sample's scale and offset.
void read_gdal_values(const TiffFile& tiff, Index sample, Decoding& decoding);
/// Does nothing unless the rows and columns lie on a map.
void write_map(TIFF* tiff, const Calibration& calibration, Type type);

}  // namespace tessella::detail
