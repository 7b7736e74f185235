#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/core/error.hpp"
#include "tessella/io/array_info.hpp"
#include "tessella/io/detail/calibration.hpp"
#include "tessella/io/detail/decoding.hpp"
#include "tessella/io/detail/stream/byte_stream.hpp"
#include "tessella/io/detail/stream/files.hpp"
#include "tessella/io/detail/transfer.hpp"

namespace tessella::detail {

/// What a file says about its array, on three padded axes.
struct FileInfo {
  Type type = Type::float64;
  int rank = 1;
  Index3 shape{1, 1, 1};
  Calibration calibration{};
  bool has_origin = false;
  std::string calibrated_by{};  ///< such as "ImageJ's notes"
  Index levels = 1;             ///< of its pyramid

  std::uint64_t bytes() const { return static_cast<std::uint64_t>(volume(shape)) * size_of(type); }
};

inline FileInfo info_of(const Array& array) { return {array.type, array.rank, array.box.extents()}; }

/// The public form, without choices.
ArrayInfo array_info(const FileInfo& info);
/// The spacing, origin and unit, without the orientation. A spacing of ones counts as stated only if it has a source or
/// a unit. Throws unless there are 1 to 3 axes, and each list is empty or has a sound value for each.
Calibration calibration_of(const ArrayInfo& info);

/// Sets the rank and shape, or throws if no array of tessella's can have these lengths.
void set_shape(FileInfo& info, const std::vector<std::uint64_t>& lengths);

struct Bookmark;
class Distribution;

struct ReadOptions {
  std::string format{};
  std::vector<std::string> given{};  ///< the keys that the format must take
  std::string dataset{};
  std::optional<Index> channel{};
  std::optional<Index> frame{};
  std::optional<Index> series{};
  Index pyramid_level = 0;
  bool raw = false;       ///< whether to leave the stored numbers as they are
  bool as_slice = false;  ///< whether the file is one of a stack
  /// If set, the first is taken where a choice is missing, and the key is noted here with the number to choose from.
  std::vector<std::pair<std::string, Index>>* open_choices = nullptr;
  std::string column{};
  char delimiter = 0;
  char decimal = 0;
  std::optional<Index> skip_rows{};
  bool big_endian = false;
  std::uint64_t skip_bytes = 0;
  /// As declared, for a format that does not know its own.
  std::vector<std::uint64_t> shape{};
  std::optional<Type> type{};
  std::shared_ptr<Bookmark> bookmark{};  ///< for a caller that will open the file again
};

/// The one of `count` that `key` gave, or the only one. The key is "channel", "frame" or "series".
Index choose_index(const ReadOptions& options, const std::string& key, Index count);
/// The place of that name, or of the only one.
std::size_t choose_dataset(const std::vector<std::string>& names, const std::string& wanted);

/// The axes of a stored array that a field has, and the index on each other one.
struct AxisChoice {
  std::vector<std::size_t> kept{};
  std::map<std::size_t, Index> picks{};

  std::vector<std::uint64_t> kept_lengths(const std::vector<std::uint64_t>& all) const;
};
/// Frames are on the axis of `time`, or else come first. Channels stand next or last, and are the fewer.
AxisChoice choose_axes(const std::vector<std::uint64_t>& lengths, const ReadOptions& options,
                       std::optional<std::size_t> time);

/// Throws unless a reader may take that much for itself.
void require_host_memory(double bytes);

/// An open file whose header is read and checked.
class Reader {
 public:
  virtual ~Reader() = default;
  virtual void read(Transfer& to) = 0;

  FileInfo info;
  /// If set, `read` also takes any run of whole planes on this axis, again and again, and reads no more than that.
  std::optional<int> part_axis;
  bool reads_boxes = false;           ///< whether `read` takes any box
  bool has_chunks = false;            ///< whether a box costs no more than a run of planes of its size
  std::vector<std::string> warnings;  ///< each goes on from the file's name
  /// What the stored numbers mean. `open_file` applies it.
  Decoding decoding;
  /// Each file that holds some of it, or the folder of a Zarr.
  std::vector<Path> files;
  /// For a folder or a pattern: whether a file of that name would be one of its slices.
  std::function<bool(const Path&)> would_read;
};

template <class Kind>
std::unique_ptr<Reader> open_as(const Path& path, const ReadOptions& options) {
  return std::make_unique<Kind>(path, options);
}

std::unique_ptr<Reader> open_file(const Path& path, const ReadOptions& options);
/// A file; or a stack of slices, if the path is a folder or has a * in its last part.
std::unique_ptr<Reader> open_array(const Path& path, const ReadOptions& options);
/// A stack of these slices, in this order.
std::unique_ptr<Reader> open_slices(std::vector<Path> slices, const ReadOptions& options);

/// Fills any box, even if the reader must go through the whole array for it.
void read_box(Reader& reader, Transfer& to);
/// The cells from `from` up to `to`, at their positions. Each list is empty, or has one index for all axes or for each.
std::unique_ptr<Reader> cropped(std::unique_ptr<Reader> whole, const std::vector<Index>& from,
                                const std::vector<Index>& to);

struct Written {
  std::string name;
  Calibration calibration{};
  bool compress = false;
  Index levels = 1;
  std::optional<Index3> chunk{};
};

/// How several processes write one file, each some runs of whole planes on the first axis that is longer than 1.
struct PartWriter {
  /// Writes all but the cells, behind any arrays that the draft has, and returns the offset at which they go.
  std::function<std::uint64_t(OutputFile&)> prepare;
  std::function<void(const Path& draft, std::uint64_t offset, Transfer& part)> write;
  bool in_turns = false;  ///< whether the parts must come one at a time, in order
};

struct Format {
  std::string name;
  std::vector<std::string> extensions;
  std::vector<std::string> keys;  ///< of a field or a write, that it takes
  std::unique_ptr<Reader> (*open)(const Path&, const ReadOptions&);
  void (*write)(OutputFile&, Transfer& from, const Written&);
  /// Throws if the format cannot hold such an array. May be null.
  void (*require_fit)(const FileInfo&) = nullptr;
  /// Null, or without an answer, where only one process can write.
  std::optional<PartWriter> (*in_parts)(const FileInfo&, const Written&) = nullptr;
  /// For a format whose files may hold several arrays: what a file holds, by the names that `Written` would give.
  std::vector<std::string> (*contents)(const Path&) = nullptr;
  /// For one of those that has no `in_parts`.
  void (*write_several)(OutputFile&, std::span<Transfer> from, std::span<const Written>) = nullptr;
  /// In place of `write`, for a format that is a folder. It is collective.
  void (*write_folder)(const Distribution&, const Array& block, const Path&, const Written&) = nullptr;

  bool takes(const std::string& key) const;
};

const std::vector<Format>& formats();
/// In lower case, and with the one before a .gz.
std::string extension_of(const Path& path);
/// By name, or else by the path's extension.
const Format& format_of(const Path& path, const std::string& name = {});

/// The binary format that the file begins as, or else nothing.
std::string format_by_signature(const Path& path);

void require_keys(const Format& format, const std::vector<std::string>& keys);

/// Whether such an output is compressed. Throws if the format or the name contradicts what was `asked`.
bool is_compressed(const Format& format, const Path& path, std::optional<bool> asked);
/// Throws unless an output of that format could be written there. Changes nothing.
void require_writable(const Format& format, const Path& path);
/// Throws if the write would destroy another array in that file. It first passes each file that it would replace to
/// `require_replaceable`. `how` says how to overwrite all the same.
void require_nothing_lost(const Format& format, const Path& path, std::span<const Written> written,
                          const std::function<void(const Path&)>& require_replaceable, const std::string& how);

Format npy_format();
Format npz_format();
Format raw_format();
Format tiff_format();
Format hdf5_format();
Format vtkhdf_format();
Format nrrd_format();
Format png_format();
Format csv_format();
Format zarr_format();
Format nifti_format();
Format mrc_format();
Format metaimage_format();

/// Runs `work`, and puts the path in front of any error from it.
template <class Work>
decltype(auto) with_path(const Path& path, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error("'" + path.string() + "' " + error.what());
  }
}

}  // namespace tessella::detail
