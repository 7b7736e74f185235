#include "tessella/io/detail/format.hpp"

#include <algorithm>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/words.hpp"

namespace tessella::detail {

const std::vector<Format>& formats() {
  static const std::vector<Format> all{npy_format(),    npz_format(),  raw_format(), tiff_format(), hdf5_format(),
                                       vtkhdf_format(), nrrd_format(), png_format(), csv_format()};
  return all;
}

const Format& format_of(const Path& path, const std::string& name) {
  const std::string extension = lower_case(path.extension().string());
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
  ArrayInfo made{.type = info.type, .unit = calibration.unit};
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
    if (std::count(format.keys.begin(), format.keys.end(), key) == 0)
      fail("has the format ", format.name, ", which takes no '", key, "'");
  }
}

void require_nothing_lost(const Format& format, const Path& path, const Written& written,
                          const std::function<void(const Path&)>& require_replaceable, const std::string& how) {
  require_replaceable(path);
  if (lower_case(path.extension().string()) == ".nhdr") {
    const Path cells = Path(path).concat(written.compress ? ".raw.gz" : ".raw");
    with_path(cells, [&] { require_replaceable(cells); });
  }
  if (format.contents == nullptr || format_by_signature(path).empty()) return;
  std::vector<std::string> held;
  try {
    held = format.contents(path);
  } catch (const Error& error) {
    fail(error.what(), "; to replace it unseen, ", how);
  }
  std::erase(held, written.name);
  if (!held.empty()) fail("holds '", held[0], "', which this write would destroy; write elsewhere, or ", how);
}

std::string format_by_signature(const Path& path) {
  if (std::error_code ignored; !is_regular_file(path, ignored)) return {};
  constexpr std::pair<std::string_view, const char*> signatures[] = {
      {"\x93NUMPY", "npy"}, {"PK\3\4", "npz"}, {"\x89HDF", "hdf5"},    {"MATLAB 7.3", "hdf5"}, {"NRRD000", "nrrd"},
      {"\x89PNG", "png"},   {"II*", "tiff"},   {{"MM\0*", 4}, "tiff"}, {"II+", "tiff"},        {{"MM\0+", 4}, "tiff"}};
  const std::string start = InputFile(path).peek(0, 16);
  for (const auto& [signature, name] : signatures) {
    if (start.starts_with(signature)) return name;
  }
  return {};
}

namespace {

/// A name that misleads is the true cause of whatever its reader would say.
void require_named_format(const Path& path, const ReadOptions& options) {
  const std::string extension = lower_case(path.extension().string());
  const std::string found = options.format.empty() ? format_by_signature(path) : "";
  if (found.empty()) return;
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
  const Format& format = format_of(path, options.format);
  require_keys(format, options.given);
  std::unique_ptr<Reader> reader = format.open(path, options);
  reader->files.push_back(path);
  if (!options.as_slice) reader->info.calibration.settle(reader->info.rank);
  if (options.raw) reader->decoding = {};
  return decoded(std::move(reader), options.type);
}

Index choose_index(const ReadOptions& options, const std::string& key, Index count) {
  const std::optional<Index>& given =
      key == "channel" ? options.channel : (key == "frame" ? options.frame : options.series);
  if (!given && count > 1) {
    if (options.open_choices == nullptr)
      fail("has ", count, " ", key, key == "series" ? "" : "s", "; choose one with '", key, "', from 0 to ", count - 1);
    options.open_choices->emplace_back(key, count);
  }
  if (given.value_or(0) >= count)
    fail("has no ", key, " ", given.value_or(0), count > 0 ? text(": they run from 0 to ", count - 1) : "");
  return given.value_or(0);
}

std::size_t choose_dataset(const std::vector<std::string>& names, const std::string& wanted) {
  constexpr std::size_t most_listed = 40;
  if (names.empty()) fail("holds no dataset");
  const std::size_t place = std::find(names.begin(), names.end(), wanted) - names.begin();
  if (wanted.empty() ? names.size() == 1 : place < names.size()) return wanted.empty() ? 0 : place;
  std::vector<std::string> listed(std::min(names.size(), most_listed));
  std::transform(names.begin(), names.begin() + std::ssize(listed), listed.begin(), in_quotes);
  if (listed.size() < names.size()) listed.push_back(text("and ", names.size() - listed.size(), " more"));
  fail(wanted.empty() ? "holds several datasets" : "has no dataset " + in_quotes(wanted),
       "; choose one with 'dataset': ", joined(listed));
}

void require_host_memory(double bytes) {
  if (bytes < 0x1p24) return;
  const auto available = static_cast<double>(available_host_memory());
  if (bytes > available)
    fail("needs ", bytes_text(bytes), " of memory to be read, but ", bytes_text(available), " is available");
}

void require_cells(const FileInfo& info, std::uint64_t held) {
  if (held < info.bytes())
    fail("is cut off: ", type_name(info.type), " of shape ", shape_text(info.shape, info.rank), " needs ", info.bytes(),
         " bytes, but it has ", held);
}

void read_plain_cells(ByteStream& stream, Type type, const PlainCells& cells, Transfer& to) {
  for (const Box3 chunk : to.chunks(size_of(type), cells.order)) {
    to.put(cells.order.inverse()(chunk), type, cells.order, [&](const Array& piece) {
      std::vector<std::uint16_t> halves(cells.halves ? chunk.size() : 0);
      const Array stored = cells.halves ? packed_array(halves.data(), Type::uint16, 3, chunk) : piece;
      stream.read(stored.data, stored.bytes(), to.space());
      settle_cells(stored, cells.big_endian);
      std::transform(halves.begin(), halves.end(), static_cast<float*>(piece.data), from_half);
    });
  }
}

void write_plain_cells(const ByteSink& sink, Transfer& from) {
  for (const Box3 chunk : from.chunks(size_of(from.array().type))) {
    const Array piece = from.get(chunk);
    sink({static_cast<const char*>(piece.data), piece.bytes()});
  }
}

Index cells_before(const Box3& part, const Index3& shape, const Order& order) {
  return packed_array(nullptr, Type::uint8, 3, {{}, shape}, order).offset(part.begin);
}

void write_plain_part(const Index3& shape, const Path& draft, std::uint64_t offset, Transfer& part) {
  FilePart file(draft, offset + cells_before(part.array().box, shape) * size_of(part.array().type));
  write_plain_cells([&](std::string_view bytes) { file.write(bytes); }, part);
  file.finish();
}

void put_numbers(Transfer& to, Type type, const std::function<long double()>& next) {
  for (const Box3 chunk : to.chunks(size_of(type))) {
    to.put(chunk, type, {}, [&](const Array& piece) {
      for (Index i = 0; i < chunk.size(); ++i) {
        const long double value = next();
        if (!fits(type, value)) fail("has the value ", value, ", which does not fit the type ", type_name(type));
        store_as(piece.data, type, i, value);
      }
    });
  }
}

}  // namespace tessella::detail
