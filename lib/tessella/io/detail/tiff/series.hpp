#pragma once

#include <map>

#include "tessella/io/detail/tiff/file.hpp"

// Which pages of a TIFF make an array, as ImageJ, OME or tifffile describe it.
namespace tessella::detail {

struct PageShape {
  std::uint32_t width, height;
  std::uint16_t bits, samples, sample_format;

  explicit PageShape(const TiffFile& tiff);
  friend auto operator<=>(const PageShape&, const PageShape&) = default;

  Type type() const;
  double sample_count() const { return static_cast<double>(height) * width * samples; }
  std::string describe() const;
};

struct Page {
  std::uint64_t offset;  ///< of its directory
  PageShape shape;
  bool reduced;  ///< a thumbnail or a mask
  std::string description;
};

/// An array of images, each of which is a page.
struct Series {
  /// Its role is 'C' for channels, 'T' for frames or 'Z' for slices.
  struct Axis {
    char role;
    Index length;
  };

  std::vector<Axis> axes{};  ///< the slowest first
  /// The page of each image that is in this file.
  std::map<Index, Index> pages{};
  /// If over 0, the file has only the first image's directory, and so many images follow each other.
  Index following = 0;
  std::string other_file{};  ///< that has the rest
  int rank = 2;              ///< the least that the array has
  bool holds_bool = false;
  FileInfo info{};  ///< for its calibration
  Decoding decoding{};

  /// Gives it these pages, for `named` images if the description names a number.
  void take_pages(const std::vector<Index>& numbers, double named = 0);
  Index images() const { return following > 0 ? following : std::ssize(pages); }
};

/// The pages from `first` to `end` that are no thumbnails.
std::vector<Index> full_pages(const std::vector<Page>& pages, Index first, Index end);

// Each is empty unless the first page's description is of its kind. `tiff` is at the first page.
std::optional<Series> image_j_series(const TiffFile& tiff, const std::vector<Page>& pages, const ReadOptions& options);
std::optional<Series> ome_series(const Path& path, const std::vector<Page>& pages, const ReadOptions& options);
std::optional<Series> tifffile_series(const std::vector<Page>& pages, const ReadOptions& options);
/// The pages of one shape, as slices.
Series plain_series(const std::vector<Page>& pages, const ReadOptions& options);

struct Selection {
  std::vector<Index> images{};
  Index sample = 0;  ///< of each pixel
  bool frames_as_slices = false;
};

/// The slices of the channel and the frame that the options choose.
Selection select_images(const Series& series, Index samples, const ReadOptions& options);

std::string image_j_description(const FileInfo& info, const Calibration& calibration);
std::string tifffile_description(const FileInfo& info);

}  // namespace tessella::detail
