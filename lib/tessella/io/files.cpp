#include "tessella/io/files.hpp"

#include <algorithm>
#include <cmath>

#include "tessella/core/detail/exec/profiling.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/stream/protected_files.hpp"
#include "tessella/io/detail/stream/shared_files.hpp"
#include "tessella/io/detail/zarr/writer.hpp"

namespace tessella {
namespace detail {
namespace {

constexpr const char* how_to_overwrite = "set 'overwrite'";

void require_sound(const tessella::ReadOptions& options) {
  for (const std::optional<Index>& count :
       {options.channel, options.frame, options.series, options.skip_rows, std::optional(options.pyramid_level)}) {
    if (count.value_or(0) < 0) fail("cannot be read with a negative channel, frame, series, level or count of rows");
  }
  if (std::any_of(options.shape.begin(), options.shape.end(), [](Index length) { return length < 0; }))
    fail("cannot have a shape with a negative length");
  const auto is_among = [](char mark, std::string_view marks) {
    return mark == 0 || marks.find(mark) != std::string_view::npos;
  };
  if (!is_among(options.delimiter, ",;\t |")) fail("cannot have the delimiter '", options.delimiter, "'");
  if (!is_among(options.decimal, ".,")) fail("cannot have the decimal mark '", options.decimal, "'");
}

/// By their names in a problem file.
std::vector<std::string> given_keys(const tessella::ReadOptions& options) {
  std::vector<std::string> keys;
  const auto note = [&](const char* key, bool given) {
    if (given) keys.emplace_back(key);
  };
  note("dataset", !options.dataset.empty());
  note("channel", options.channel.has_value());
  note("frame", options.frame.has_value());
  note("series", options.series.has_value());
  note("pyramid_level", options.pyramid_level > 0);
  note("byte_order", options.big_endian);
  note("skip_bytes", options.skip_bytes > 0);
  note("column", !options.column.empty());
  note("delimiter", options.delimiter != 0);
  note("decimal", options.decimal != 0);
  note("skip_rows", options.skip_rows.has_value());
  return keys;
}

ReadOptions for_readers(const tessella::ReadOptions& options) {
  require_sound(options);
  return {.format = options.format,
          .given = given_keys(options),
          .dataset = options.dataset,
          .channel = options.channel,
          .frame = options.frame,
          .series = options.series,
          .pyramid_level = options.pyramid_level,
          .raw = options.raw_calibration,
          .column = options.column,
          .delimiter = options.delimiter,
          .decimal = options.decimal,
          .skip_rows = options.skip_rows,
          .big_endian = options.big_endian,
          .skip_bytes = options.skip_bytes,
          .shape = std::vector<std::uint64_t>(options.shape.begin(), options.shape.end()),
          .type = options.type};
}

void tell_warnings(const Path& path, const Reader& reader, const tessella::ReadOptions& options) {
  if (!options.warn) return;
  for (const std::string& warning : reader.warnings) options.warn(text("warning: '", path.string(), "' ", warning));
}

/// `use` is such as "be read into".
Array reachable_cells(const Space& space, const AnyArray& array, const char* use) {
  if (array.data() == nullptr || array.cells().box.empty()) fail("cannot ", use, " an array without cells");
  if (!(space.on_device() ? array.access().on_device : array.access().on_host))
    fail("cannot ", use, " an array whose memory ", space.name(), " cannot reach");
  return array.cells().moved_to({});
}

/// A reader that refuses the values which `cells` cannot hold.
std::unique_ptr<Reader> open_for(const Path& path, const Array& cells, const tessella::ReadOptions& given) {
  ReadOptions options = for_readers(given);
  const Type stored = options.type.value_or(cells.type);
  options.type = stored;
  const Index3 shape = cells.box.extents();
  if (options.shape.empty()) options.shape.assign(shape.values + 3 - cells.rank, shape.values + 3);
  std::unique_ptr<Reader> reader = cropped(open_array(path, options), given.from, given.to);
  if (stored == cells.type) return reader;
  // A reader that decodes its cells already, or whose slices do, cannot be wrapped again.
  if (reader->info.type != stored || reader->decoding.rescales() || reader->decoding.has_gaps() || reader->would_read)
    fail("is no single raw file, so 'type' must be the array's or be left out");
  return decoded(std::move(reader), cells.type);
}

/// Lengthens the directions to the spacing, so that a caller may change that alone.
Orientation orientation_of(const ArrayInfo& info, const Calibration& calibration, int rank) {
  Orientation world{.dimensions = rank};
  if (info.world.starts_with("in ") && info.world != "in space") world.space = info.world.substr(3);
  for (int axis = 3 - rank; axis < 3; ++axis) {
    WorldVector& step = world.steps[axis];
    step = info.directions[axis - (3 - rank)];
    const double length = length_of(step);
    if (!std::isfinite(length)) fail("a direction is not finite");
    if (length > 0 && calibration.known[axis] == Known::stated && info.world != "on the map") {
      for (double& part : step) part *= calibration.spacing[axis] / length;
    }
    world.dimensions = std::max(world.dimensions, step[2] != 0 || !world.space.empty() ? 3 : (step[1] != 0 ? 2 : 1));
  }
  return world;
}

Calibration calibration_to_write(const ArrayInfo& info, int rank) {
  if (std::ssize(info.shape) != rank) fail("its shape has ", info.shape.size(), " axes, but the array has ", rank);
  Calibration calibration = calibration_of(info);
  // Without the map's coordinate system, degrees would pass for lengths.
  const bool in_degrees = info.world == "on the map" && calibration.known[2] == Known::unknown;
  if (info.directions.empty() || in_degrees) return calibration;
  if (std::ssize(info.directions) != rank) fail("it has ", info.directions.size(), " directions for ", rank, " axes");
  calibration.orientation = std::make_shared<const Orientation>(orientation_of(info, calibration, rank));
  const Spacing origin = calibration.origin;
  calibration.move_to(origin, rank);
  return calibration;
}

Written written_with(const Format& format, const Path& path, const Array& cells, const WriteOptions& options) {
  if (!options.dataset.empty()) require_keys(format, {"dataset"});
  if (format.require_fit != nullptr) format.require_fit(info_of(cells));
  Written written{
      options.dataset.empty() ? "data" : options.dataset, {}, is_compressed(format, path, options.compress)};
  set_pyramid(format, info_of(cells), options.levels, options.chunks, written);
  try {
    if (options.info) written.calibration = calibration_to_write(*options.info, cells.rank);
  } catch (const Error& error) {
    fail("cannot be written with this 'info': ", error.what());
  }
  return written;
}

void require_replaceable(const Path& file) { ProtectedFiles().require_spared(file, text(", or ", how_to_overwrite)); }

ArrayInfo describe_file(const Path& path, const tessella::ReadOptions& options) {
  std::vector<std::pair<std::string, Index>> choices;
  ReadOptions asked = for_readers(options);
  asked.open_choices = &choices;
  const std::unique_ptr<Reader> reader = cropped(open_array(path, asked), options.from, options.to);
  tell_warnings(path, *reader, options);
  ArrayInfo info = array_info(reader->info);
  // Each slice of a stack notes its own.
  for (const auto& choice : choices) {
    if (std::count(info.choices.begin(), info.choices.end(), choice) == 0) info.choices.push_back(choice);
  }
  return info;
}

}  // namespace

ArrayInfo read_array_file(const Space& space, const Path& path, const AnyArray& array,
                          const tessella::ReadOptions& options) {
  const ProfilingRegion region("tessella::read");
  return with_path(path, [&] {
    const Array cells = reachable_cells(space, array, "be read into");
    if (!array.access().writable) fail("cannot be read into a read-only array");
    const std::unique_ptr<Reader> reader = open_for(path, cells, options);
    const FileInfo& found = reader->info;
    if (found.rank != cells.rank || found.shape != cells.box.extents()) {
      fail("has shape ", shape_text(found.shape, found.rank), ", but the array has shape ",
           shape_text(cells.box.extents(), cells.rank));
    }
    tell_warnings(path, *reader, options);
    space.fence();
    Transfer to(space, cells);
    reader->read(to);
    space.fence();
    return array_info(found);
  });
}

void write_array_file(const Space& space, const Path& path, const AnyArray& array, const WriteOptions& options) {
  const ProfilingRegion region("tessella::write");
  with_path(path, [&] {
    const Array cells = reachable_cells(space, array, "be written from");
    const Format& format = format_of(path, options.format);
    const Written written = written_with(format, path, cells, options);
    require_writable(format, path);
    if (!options.overwrite) require_nothing_lost(format, path, {&written, 1}, require_replaceable, how_to_overwrite);
    space.fence();
    const Distribution alone({{}, space}, {cells.box.extents(), {}, Index3{1, 1, 1}});
    write_fields({&alone, 1}, {&cells, 1}, path, format, {&written, 1});
  });
}

}  // namespace detail

ArrayInfo describe(const std::filesystem::path& path, const ReadOptions& options) {
  const detail::ProfilingRegion region("tessella::describe");
  return detail::with_path(path, [&] { return detail::describe_file(path, options); });
}

}  // namespace tessella
