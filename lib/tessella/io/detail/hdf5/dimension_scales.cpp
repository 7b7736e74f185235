#include <hdf5.h>

#include "tessella/io/detail/hdf5/file.hpp"

namespace tessella::detail {

// By the HDF5 Dimension Scale Specification: for each axis, the attribute has a list of references.
std::vector<std::string> Hdf5File::dimension_scales(const std::string& path) const {
  constexpr const char* name = "DIMENSION_LIST";
  if (H5Aexists_by_name(file_, path.c_str(), name, H5P_DEFAULT) <= 0) return {};
  const Hdf5Handle attribute = file_.own(H5Aopen_by_name(file_, path.c_str(), name, H5P_DEFAULT, H5P_DEFAULT));
  const hssize_t axes = H5Sget_simple_extent_npoints(file_.own(H5Aget_space(attribute)));
  if (axes <= 0 || axes > H5S_MAX_RANK) return {};
  std::vector<hvl_t> lists(axes);
  if (H5Aread(attribute, file_.own(H5Tvlen_create(H5T_STD_REF_OBJ)), lists.data()) < 0) return {};
  std::vector<std::string> scales;
  for (const hvl_t& list : lists) {
    std::array<char, 4096> scale{};
    if (list.len > 0) H5Rget_name(file_, H5R_OBJECT, list.p, scale.data(), scale.size());
    scales.emplace_back(is_dataset(scale.data()) ? scale.data() : "");
    H5free_memory(list.p);
  }
  return scales;
}

}  // namespace tessella::detail
