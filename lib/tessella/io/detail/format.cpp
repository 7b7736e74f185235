#include "tessella/io/detail/format.hpp"

#include <algorithm>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/stream/detached.hpp"
#include "tessella/io/detail/words.hpp"
#include "tessella/io/detail/zarr/store.hpp"

namespace tessella::detail {

const std::vector<Format>& formats() {
  static const std::vector<Format> all{npy_format(),    npz_format(),  raw_format(),      tiff_format(), hdf5_format(),
                                       vtkhdf_format(), nrrd_format(), png_format(),      csv_format(),  zarr_format(),
                                       nifti_format(),  mrc_format(),  metaimage_format()};
  return all;
}

bool Format::takes(const std::string& key) const { return std::ranges::count(keys, key) > 0; }

std::string extension_of(const Path& path) {
  const Path name = without_last_slash(path).filename();
  const std::string last = lower_case(name.extension().string());
  return last == ".gz" ? lower_case(name.stem().extension().string()) + last : last;
}

const Format& format_of(const Path& path, const std::string& name) {
  const std::string extension = extension_of(path);
  const std::string wanted = name.empty() ? extension : "." + lower_case(name);
  std::vector<std::string> known;
  for (const Format& format : formats()) {
    if ("." + format.name == wanted || std::count(format.extensions.begin(), format.extensions.end(), wanted) > 0)
      return format;
    if (name.empty()) known.insert(known.end(), format.extensions.begin(), format.extensions.end());
    if (!name.empty()) known.push_back(format.name);
  }
  if (!name.empty()) fail("has the unknown format '", name, "'; the formats are ", joined(known));
  fail(extension.empty() ? "has no extension" : "has an unknown extension", "; tessella knows ", joined(known),
       ", and 'format' can name one");
}

ArrayInfo array_info(const FileInfo& info) {
  const Calibration& calibration = info.calibration;
  ArrayInfo made{.type = info.type, .unit = calibration.unit, .levels = info.levels};
  if (calibration.has_spacing()) made.spacing_from = info.calibrated_by;
  for (int axis = 3 - info.rank; axis < 3; ++axis) {
    made.shape.push_back(info.shape[axis]);
    made.spacing.push_back(calibration.known[axis] == Known::unknown ? not_a_number<double>
                                                                     : calibration.spacing[axis]);
    made.origin.push_back(calibration.origin[axis]);
    if (calibration.orientation) made.directions.push_back(calibration.orientation->steps[axis]);
  }
  if (const auto& world = calibration.orientation)
    made.world = world->map ? "on the map" : text("in ", world->space.empty() ? "space" : world->space);
  return made;
}

Calibration calibration_of(const ArrayInfo& info) {
  const std::size_t rank = info.shape.size();
  if (rank < 1 || rank > 3) fail("an array has 1 to 3 axes, not ", rank);
  for (const std::size_t count : {info.spacing.size(), info.origin.size()}) {
    if (count != 0 && count != rank) fail("a spacing or an origin of ", count, " values does not suit ", rank, " axes");
  }
  const bool stated = !info.spacing_from.empty() || !info.unit.empty() ||
                      std::any_of(info.spacing.begin(), info.spacing.end(), [](double step) { return step != 1; });
  Calibration calibration{.unit = info.unit};
  for (std::size_t i = 0; stated && i < info.spacing.size(); ++i) {
    const double step = info.spacing[i];
    if (step <= 0 || std::isinf(step)) fail("a spacing is positive and finite, or NaN if unknown, but this is ", step);
    calibration.known[3 - rank + i] = Known::unknown;
    calibration.state(static_cast<int>(3 - rank + i), step);
  }
  for (std::size_t i = 0; i < info.origin.size(); ++i) {
    if (!std::isfinite(info.origin[i])) fail("an origin is finite, but this is ", info.origin[i]);
    calibration.origin[3 - rank + i] = info.origin[i];
  }
  return calibration;
}

void set_shape(FileInfo& info, const std::vector<std::uint64_t>& lengths) {
  std::vector<std::string> words;
  double cells = 1;
  for (const std::uint64_t length : lengths) {
    words.push_back(text(length));
    cells *= static_cast<double>(length);
  }
  const std::string has = "holds an array of shape (" + joined(words) + ")";
  if (lengths.empty() || lengths.size() > 3) fail(has, ", but a field has 1 to 3 axes");
  if (cells == 0) fail(has, ", which has no cells");
  if (cells > 0x1p56)
    fail(has, ", which needs ", bytes_text(cells * size_of(info.type)), ": more than any machine has");
  info.rank = static_cast<int>(lengths.size());
  info.shape = {1, 1, 1};
  std::copy(lengths.begin(), lengths.end(), info.shape.values + 3 - info.rank);
}

void require_keys(const Format& format, const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    if (!format.takes(key)) fail("has the format ", format.name, ", which takes no '", key, "'");
  }
}

bool is_compressed(const Format& format, const Path& path, std::optional<bool> asked) {
  if (asked == true) require_keys(format, {"compress"});
  const auto is_gzip = [](const std::string& extension) { return extension.ends_with(".gz"); };
  if (std::ranges::none_of(format.extensions, is_gzip)) return asked.value_or(format.write_folder != nullptr);
  const bool named = is_gzip(extension_of(path));
  if (asked == !named) fail("is compressed if its name ends in .gz, and only then; change the name or 'compress'");
  return named;
}

void require_writable(const Format& format, const Path& path) {
  if (format.write_folder == nullptr) return require_writable(path);
  require_zarr_or_nothing(path);
  require_folder_takes(without_last_slash(path));
}

void require_nothing_lost(const Format& format, const Path& path, std::span<const Written> written,
                          const std::function<void(const Path&)>& require_replaceable, const std::string& how) {
  require_replaceable(path);
  if (const Path cells = detached_cells(path, written[0].compress); !cells.empty())
    with_path(cells, [&] { require_replaceable(cells); });
  if (format.contents == nullptr || format_by_signature(path).empty()) return;
  std::vector<std::string> held;
  try {
    held = format.contents(path);
  } catch (const Error& error) {
    fail(error.what(), "; to replace it unseen, ", how);
  }
  for (const Written& array : written) std::erase(held, array.name);
  if (!held.empty()) fail("holds '", held[0], "', which this write would destroy; write elsewhere, or ", how);
}

std::string format_by_signature(const Path& path) {
  if (std::error_code ignored; !is_regular_file(path, ignored)) return is_zarr(path) ? "zarr" : "";
  struct Signature {
    const char* format;
    std::string_view bytes;
    std::size_t offset = 0;
  };
  constexpr Signature signatures[] = {{"npy", "\x93NUMPY"},
                                      {"npz", "PK\3\4"},
                                      {"hdf5", "\x89HDF"},
                                      {"hdf5", "MATLAB 7.3"},
                                      {"nrrd", "NRRD000"},
                                      {"png", "\x89PNG"},
                                      {"tiff", "II*"},
                                      {"tiff", {"MM\0*", 4}},
                                      {"tiff", "II+"},
                                      {"tiff", {"MM\0+", 4}},
                                      {"metaimage", "ObjectType = Image"},
                                      {"nifti", {"n+1\0", 4}, 344},
                                      {"nifti", {"n+2\0\r\n", 6}, 4},
                                      {"mrc", "MAP D", 208},
                                      {"mrc", "MAP \x11", 208}};
  const std::string start = InputFile(path).peek(0, 348);
  for (const auto& [format, bytes, offset] : signatures) {
    if (offset <= start.size() && start.compare(offset, bytes.size(), bytes) == 0) return format;
  }
  return {};
}

namespace {

/// A name that misleads is the true cause of whatever its reader would say.
void require_named_format(const Path& path, const ReadOptions& options) {
  const std::string extension = extension_of(path);
  const std::string found = options.format.empty() ? format_by_signature(path) : "";
  if (found.empty() || found == "zarr") return;
  for (const Format& format : formats()) {
    const bool named = std::count(format.extensions.begin(), format.extensions.end(), extension) > 0;
    if (named && (format.name == found || format.name == "raw" || (format.name == "vtkhdf" && found == "hdf5"))) return;
  }
  fail("is not what its name says: it begins as ", found == "npz" ? "a zip archive, as npz does" : found + " does",
       "; give it 'format: ", found, "'",
       extension == ".mat" ? ", which reads MATLAB 7.3's axes in reverse order, as h5py does" : "");
}

}  // namespace

std::unique_ptr<Reader> open_file(const Path& path, const ReadOptions& options) {
  require_named_format(path, options);
  const Format& format = format_of(path, options.format.empty() && is_zarr(path) ? "zarr" : options.format);
  require_keys(format, options.given);
  std::unique_ptr<Reader> reader = format.open(path, options);
  reader->files.push_back(path);
  if (!options.as_slice) reader->info.calibration.settle(reader->info.rank);
  if (options.raw) reader->decoding = {};
  return decoded(std::move(reader), options.type);
}

void require_host_memory(double bytes) {
  if (bytes < 0x1p24) return;
  const auto available = static_cast<double>(available_host_memory());
  if (bytes > available)
    fail("needs ", bytes_text(bytes), " of memory to be read, but ", bytes_text(available), " is available");
}

}  // namespace tessella::detail
