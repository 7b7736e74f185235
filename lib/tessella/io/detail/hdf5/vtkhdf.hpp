#pragma once

#include "tessella/io/detail/hdf5/file.hpp"

// What single VTKHDF images and series share.
namespace tessella::detail::vtk {

inline const std::string root = "VTKHDF";
inline const std::string points = "VTKHDF/PointData/";
inline const std::string cells = "VTKHDF/CellData/";
inline const std::string steps = "VTKHDF/Steps";
inline const std::string times = "VTKHDF/Steps/Values";

DatasetPart part_of(const Index3& shape, std::optional<Index> frame);
/// The first array of a file gives the image its shape and place.
Hdf5Dataset add_array(const Hdf5File& file, const FileInfo& info, const Written& written, std::optional<Index> frame);

}  // namespace tessella::detail::vtk
