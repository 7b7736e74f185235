#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tessella/core/error.hpp"
#include "tessella/io/array_info.hpp"

// What needs no Kokkos header of <tessella/io/io.hpp>.
namespace tessella {

/// The keys of a problem's field that say how its file is read. One that the format does not take is refused.
struct ReadOptions {
  std::string format{};            ///< where the extension does not tell
  std::string dataset{};           ///< HDF5, VTKHDF, npz, Zarr: the array to read, if there are several
  std::optional<Index> channel{};  ///< from 0, as are the next two
  std::optional<Index> frame{};
  std::optional<Index> series{};
  bool raw_calibration = false;  ///< takes the stored numbers, without scaling or gaps
  Index pyramid_level = 0;       ///< Zarr
  std::vector<Index> from{};     ///< the first cell of the box to read, on each axis
  std::vector<Index> to{};       ///< its end, exclusive

  /// Of a raw file's cells. `read` defaults to its array's.
  std::optional<CellType> type{};
  /// Of a raw file. `read` defaults to its array's.
  std::vector<Index> shape{};
  bool big_endian = false;       ///< raw
  std::uint64_t skip_bytes = 0;  ///< raw: those before the first cell

  std::string column{};              ///< CSV: the one to read, by its name or its number from 0
  char delimiter = 0;                ///< CSV: a comma, semicolon, tab, space or |, where the file does not show it
  char decimal = 0;                  ///< CSV: a point or a comma, likewise
  std::optional<Index> skip_rows{};  ///< CSV: the lines at the top to leave out

  /// Told what is doubtful but no error, such as a table's empty cells.
  std::function<void(const std::string&)> warn{};
};

struct WriteOptions {
  std::string format{};   ///< where the extension does not tell
  std::string dataset{};  ///< HDF5, VTKHDF, npz: the array's name; "data" if empty
  /// For TIFF, HDF5, VTKHDF, NRRD and MetaImage. Zarr is compressed unless this is false, and NIfTI and MRC by a .gz.
  std::optional<bool> compress{};
  /// Lets it replace a read-only file, or one that holds other datasets.
  bool overwrite = false;
  /// Gives the spacing, origin, unit and directions to the formats that hold them. Only its rank must be the array's.
  /// It has no place for a map's coordinate system, nor for an image's position off its own axes, so those are lost.
  std::optional<ArrayInfo> info{};
  Index levels = 1;             ///< Zarr: of its pyramid
  std::vector<Index> chunks{};  ///< Zarr: their length on each axis
};

/// What a file's header says of its array. A folder, or a name with a *, is a stack of slices. Where a channel, frame
/// or series is not chosen, this describes the first and lists the `choices`. Needs no initialised Kokkos. Throws an
/// Error that names the path.
ArrayInfo describe(const std::filesystem::path& path, const ReadOptions& options = {});

namespace detail {

ArrayInfo read_array_file(const Space& space, const std::filesystem::path& path, const AnyArray& array,
                          const tessella::ReadOptions& options);
void write_array_file(const Space& space, const std::filesystem::path& path, const AnyArray& array,
                      const WriteOptions& options);

}  // namespace detail
}  // namespace tessella
