#include <algorithm>
#include <numbers>
#include <utility>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/plain_cells.hpp"
#include "tessella/io/detail/words.hpp"

// MRC2014 (Cheng et al., J. Struct. Biol. 192, 2015), and the CCP4 maps and IMOD files that it grew from.

namespace tessella::detail {
namespace {

/// Columns, rows and sections are the stored axes, the fastest first. X, Y and Z are the unit cell's.
struct MrcHeader {
  std::array<std::int32_t, 3> lengths;
  std::int32_t mode;
  std::array<std::int32_t, 3> start;
  std::array<std::int32_t, 3> samples;  ///< along X, Y and Z
  std::array<float, 3> cell, angles;
  std::array<std::int32_t, 3> axes;  ///< of columns, rows and sections: X is 1
  float least, most, mean;
  std::int32_t space_group, extended_bytes;
  std::array<std::int32_t, 3> extra;
  std::int32_t version;
  std::array<std::int32_t, 10> more_extra;
  std::int32_t imod_stamp, imod_flags;
  std::array<std::int32_t, 9> last_extra;
  std::array<float, 3> origin;
  std::array<char, 4> mark, machine;
  float deviation;
  std::int32_t label_count;
  std::array<char, 800> labels;
};
static_assert(sizeof(MrcHeader) == 1024);

constexpr std::int32_t imod_stamp = 1146047817;
constexpr Index label_bytes = 80;
/// It begins each label that holds a part of tessella's notes.
constexpr std::string_view notes_mark = "tessella ";
constexpr Index notes_per_label = label_bytes - std::ssize(notes_mark);
constexpr double degree = std::numbers::pi / 180;

/// Old files have no stamp of their byte order.
bool is_plausible(const MrcHeader& header) {
  const auto is_axis = [](std::int32_t axis) { return axis >= 0 && axis <= 3; };
  return std::ranges::min(header.lengths) > 0 && header.mode >= 0 && header.mode < 1 << 16 &&
         std::ranges::all_of(header.axes, is_axis);
}

MrcHeader swapped(MrcHeader header) {
  const MrcHeader given = header;
  settle_cells(packed_array(&header, Type::int32, 1, {{}, {1, 1, 56}}), !is_big_machine);
  header.mark = given.mark;
  return header;
}

/// The unit cell's edges, of length 1, with X along the world's x and Y in its xy plane.
std::array<WorldVector, 3> cell_edges(const std::array<float, 3>& angles) {
  std::array<double, 3> cosines{};
  for (int i = 0; i < 3; ++i) cosines[i] = angles[i] == 90 || !(angles[i] > 0) ? 0 : std::cos(angles[i] * degree);
  const double sine = std::sqrt(1 - cosines[2] * cosines[2]);
  const double y = (cosines[0] - cosines[1] * cosines[2]) / sine;
  return {{{1, 0, 0}, {cosines[2], sine, 0}, {cosines[1], y, std::sqrt(1 - cosines[1] * cosines[1] - y * y)}}};
}

std::string notes_in(const MrcHeader& header) {
  std::string notes;
  for (Index label = 0; label < std::clamp(header.label_count, 0, 10); ++label) {
    const std::string_view line(&header.labels[label * label_bytes], label_bytes);
    if (line.starts_with(notes_mark)) notes += line.substr(notes_mark.size());
  }
  notes = trimmed(notes.substr(0, notes.find('\0')));
  // Another program may have dropped a label for its own.
  return notes.starts_with("{\"") && notes.ends_with('}') ? notes : "";
}

class MrcReader final : public PlainReader {
 public:
  MrcReader(const Path& path, const ReadOptions& options) {
    const InputFile file(path);
    if (file.size() == 0) fail("is empty");
    // A map that is 35615 cells wide begins as gzip does, but for the third byte.
    cells_.coding = gzip_if(file.peek(0, 3) == "\x1f\x8b\x08");
    ByteStream(file, 0, cells_.coding).read(&header_, sizeof header_);
    cells_.form.big_endian = is_big_machine;
    if (!is_plausible(header_)) {
      header_ = swapped(header_);
      cells_.form.big_endian = !is_big_machine;
    }
    if (!is_plausible(header_) || header_.extended_bytes < 0)
      fail("is not an MRC file, or its header is damaged: its lengths, its mode or its axes are impossible");
    (cells_.coding == Coding::plain ? cells_.offset : cells_.skipped) = sizeof header_ + header_.extended_bytes;
    choose_type();
    choose_cells(options);
    place();
    warn_of_spare(locate(path, cells_, options));
  }

 private:
  void choose_type() {
    // ITK has no flag for them, but its greatest value tells.
    const bool has_unsigned_bytes =
        header_.imod_stamp == imod_stamp ? (header_.imod_flags & 1) == 0 : header_.least >= 0 && header_.most > 127;
    switch (header_.mode) {
      case 0: info.type = has_unsigned_bytes ? Type::uint8 : Type::int8; break;
      case 1: info.type = Type::int16; break;
      case 2:
      case 12: info.type = Type::float32; break;
      case 6: info.type = Type::uint16; break;
      case 16: info.type = Type::uint8; break;
      default:
        fail("has the mode ", header_.mode, header_.mode == 3 || header_.mode == 4 ? ", of complex numbers" : "",
             ", but tessella reads the modes 0, 1, 2, 6, 12 and 16");
    }
    cells_.form.halves = header_.mode == 12;
  }

  /// The space group tells images (0), a volume, and volumes (from 401 on).
  void choose_cells(const ReadOptions& options) {
    const auto [columns, rows, sections] = header_.lengths;
    const bool has_volumes = header_.space_group > 400;
    const Index depth = has_volumes ? header_.samples[2] : (is_stack() && options.frame ? 1 : sections);
    if (depth < 1 || sections % depth != 0)
      fail("is inconsistent: its ", sections, " sections make no whole volumes of ", depth);
    std::vector<std::uint64_t> lengths{static_cast<std::uint64_t>(rows), static_cast<std::uint64_t>(columns)};
    if (depth > 1 || header_.space_group != 0) lengths.insert(lengths.begin(), depth);
    set_shape(info, lengths);
    cells_.choose(options, info.shape, sections / depth, header_.mode == 16 ? 3 : 1, true);
  }

  bool is_stack() const { return header_.space_group == 0 && header_.samples[2] <= 1; }

  /// The origin, unless it is 0; then the number of the first cell counts, as in ChimeraX.
  void place() {
    std::array<std::int32_t, 3> axes = header_.axes;
    if (axes == std::array<std::int32_t, 3>{}) axes = {1, 2, 3};
    if (!std::ranges::is_permutation(axes, std::array{1, 2, 3})) fail("is damaged: it maps two axes onto one");
    const std::array<WorldVector, 3> edges = cell_edges(header_.angles);
    const bool has_origin = header_.origin != std::array<float, 3>{};
    const bool is_negated = header_.imod_stamp == imod_stamp && (header_.imod_flags & 4) == 0 &&
                            header_.version == 0;  // as old IMOD has it
    Orientation world;
    Spacing lengths{};
    for (int axis = 0; axis < 3; ++axis) {
      const int along = axes[2 - axis] - 1;
      if (header_.samples[along] > 0 && header_.cell[along] > 0 && (axis > 0 || !is_stack()))
        lengths[axis] = shortest_for(header_.cell[along], header_.samples[along]);
      for (int i = 0; i < 3; ++i) {
        world.steps[axis][i] = converted(edges[along][i], lengths[axis]);
        if (!has_origin) world.corner[i] += converted(world.steps[axis][i], header_.start[2 - axis]) + 0.0;
      }
      if (has_origin) world.corner[axis] = shortest_for(is_negated ? 0 - header_.origin[axis] : header_.origin[axis]);
    }
    const std::string notes = notes_in(header_);
    std::ranges::replace(lengths, 0.0, 1.0);
    info.calibration = calibration_from(world, notes_deny_unit(notes, lengths) ? "" : "angstrom", info.rank, notes);
    if (world.steps == Orientation{}.steps) info.calibration.orientation = nullptr;
    info.has_origin = true;
    info.calibrated_by = "MRC's unit cell";
  }

  MrcHeader header_{};
  StoredCells cells_;
};

void set_place(MrcHeader& header, const Calibration& calibration, int rank) {
  Orientation world = calibration.in_world(rank);
  const auto along = [&](int stored) { return static_cast<int>(nearest_world_axis(world.steps[2 - stored])); };
  const auto runs_forward = [&](int stored) { return world.steps[2 - stored][along(stored)] > 0; };
  header.axes = {along(0) + 1, along(1) + 1, along(2) + 1};
  // A unit cell neither mirrors nor rotates. The notes keep such directions.
  if (!world.space.empty() || !std::ranges::is_permutation(header.axes, std::array{1, 2, 3}) ||
      !std::ranges::all_of(std::array{0, 1, 2}, runs_forward)) {
    world = Calibration{calibration.spacing, calibration.origin}.in_world(3);
    header.axes = {1, 2, 3};
  }
  world.scale(unit_ratio(calibration.unit, "angstrom").value_or(1));
  std::array<WorldVector, 3> edges{};
  for (int stored = 0; stored < 3; ++stored) {
    edges[along(stored)] = world.steps[2 - stored];
    header.samples[along(stored)] = header.lengths[stored];
  }
  for (int i = 0; i < 3; ++i) {
    header.cell[i] = static_cast<float>(length_of(edges[i]) * header.samples[i]);
    header.angles[i] = static_cast<float>(std::acos(cosine_between(edges[(i + 1) % 3], edges[(i + 2) % 3])) / degree);
    header.origin[i] = static_cast<float>(world.corner[i]);
  }
}

void set_notes(MrcHeader& header, const Calibration& calibration) {
  const std::string notes = calibration_notes(calibration, 9 * notes_per_label);
  for (std::size_t at = 0; at < notes.size(); at += notes_per_label) {
    std::string label = text(notes_mark, notes.substr(at, notes_per_label));
    label.resize(label_bytes, ' ');
    label.copy(&header.labels[header.label_count++ * label_bytes], label_bytes);
  }
}

/// Of the finite cells. Viewers take their contrast from these.
void set_statistics(MrcHeader& header, Transfer& from) {
  double least = highest<double>, most = lowest<double>, count = 0, first = 0, sum = 0, squares = 0;
  for (const Box3 chunk : from.chunks(size_of(from.array().type))) {
    const Array piece = from.get(chunk);
    visit_type(piece.type, [&]<class T>(T) {
      for (const T cell : std::span(static_cast<const T*>(piece.data), chunk.size())) {
        const auto value = static_cast<double>(cell);
        if (!std::isfinite(value)) continue;
        if (count++ == 0) first = value;
        least = lesser(least, value);
        most = greater(most, value);
        sum += value - first;
        squares += (value - first) * (value - first);
      }
    });
  }
  // These say that they are not known.
  std::tie(header.least, header.most, header.mean, header.deviation) = std::tuple(0.0F, -1.0F, -2.0F, -1.0F);
  if (count == 0) return;
  header.least = static_cast<float>(least);
  header.most = static_cast<float>(most);
  header.mean = static_cast<float>(first + sum / count);
  header.deviation = static_cast<float>(std::sqrt(greater(0.0, squares / count - sum / count * sum / count)));
}

/// Bytes are signed, so uint8 is widened, as mrcfile does.
std::optional<std::int32_t> mode_of(Type type) {
  if (type == Type::boolean || type == Type::int8) return 0;
  if (type == Type::uint8 || type == Type::uint16) return 6;
  if (type == Type::int16) return 1;
  return type == Type::float32 ? std::optional(2) : std::nullopt;
}

void write_mrc(OutputFile& file, Transfer& from, const Written& written) {
  const Array& array = from.array();
  MrcHeader header{};
  for (int stored = 0; stored < 3; ++stored)
    header.lengths[stored] = static_cast<std::int32_t>(array.box.extent(2 - stored));
  header.mode = mode_of(array.type).value_or(0);
  header.space_group = array.rank == 3 ? 1 : 0;
  header.version = 20141;
  header.mark = {'M', 'A', 'P', ' '};
  header.machine[0] = header.machine[1] = is_big_machine ? '\x11' : '\x44';
  set_place(header, written.calibration, array.rank);
  if (extension_of(file.path()) == ".mrcs" && header.axes[2] == 3) {
    header.cell[2] /= static_cast<float>(std::exchange(header.samples[2], 1));
    header.space_group = 0;
  }
  set_notes(header, written.calibration);
  set_statistics(header, from);
  write_bytes(file, gzip_if(written.compress), [&](const ByteSink& sink) {
    sink({reinterpret_cast<const char*>(&header), sizeof header});
    const auto widen = [&](std::string_view bytes) {
      const auto* cells = reinterpret_cast<const std::uint8_t*>(bytes.data());
      const std::vector<std::uint16_t> wide(cells, cells + bytes.size());
      sink({reinterpret_cast<const char*>(wide.data()), 2 * wide.size()});
    };
    write_plain_cells(array.type == Type::uint8 ? ByteSink(widen) : sink, from);
  });
}

void require_mrc_fit(const FileInfo& info) {
  if (!mode_of(info.type))
    fail("cannot hold ", type_name(info.type),
         ": an MRC file holds integers of up to 16 bits, or float32; declare the field with such a 'type'");
  if (info.rank == 1 || std::ranges::max(info.shape.values) > highest<std::int32_t>)
    fail("cannot hold shape ", shape_text(info.shape, info.rank),
         ": an MRC file has 2 or 3 axes, each under 2^31 long");
}

}  // namespace

Format mrc_format() {
  return {"mrc",
          {".mrc", ".map", ".rec", ".mrcs", ".mrc.gz", ".map.gz"},
          {"channel", "frame", "compress"},
          open_as<MrcReader>,
          write_mrc,
          require_mrc_fit};
}

}  // namespace tessella::detail
