#pragma once

#include "tessella/io/detail/format.hpp"

namespace tessella::detail {

/// What ImageJ, OME or tifffile says of a stack in its first page's description.
class TiffNotes {
 public:
  explicit TiffNotes(std::string description) : description_(std::move(description)) {}

  /// The pages that make the wanted array.
  struct Selection {
    Index first = 0, step = 1, slices = 1;
    Index sample = 0;  ///< of each pixel
    int rank = 2;      ///< the least that the array has
  };

  /// The images that the description names, which may be more than there are directories; or 0.
  Index images(Index page_samples) const;
  Selection select(Index images, Index samples, Index page_samples, const ReadOptions& options) const;
  /// From ImageJ's entries and the page's pixels for each unit.
  void calibrate(double y_resolution, double x_resolution, FileInfo& info) const;

 private:
  /// An axis along which pages follow each other: 'C', 'T' or 'Z'.
  struct Axis {
    char role;
    Index length;
  };

  std::optional<double> entry(const std::string& key) const;
  Index count(const std::string& key) const;
  std::string_view after(std::string_view mark, char end) const;
  std::vector<Index> noted_shape() const;

  // Each gives the slowest axis first, or nothing if the description is not of its kind.
  std::vector<Axis> image_j_axes(Index images, Index samples) const;
  std::vector<Axis> ome_axes(Index images, Index samples) const;
  std::vector<Axis> tifffile_axes(Index images, Index page_samples) const;

  std::string description_;
};

}  // namespace tessella::detail
