#include "tessella/io/detail/hdf5/vtkhdf.hpp"

#include <algorithm>
#include <cmath>

#include "tessella/core/detail/text.hpp"

// VTK's ImageData in HDF5. Its attributes list x first; a field's cells are its points.

namespace tessella::detail {
namespace {

using namespace vtk;
using Mode = Hdf5File::Mode;

Type stored_type(Type type) { return type == Type::boolean ? Type::uint8 : type; }

void set_geometry(const Hdf5File& file, Calibration calibration, int rank) {
  Orientation world = calibration.in_world(rank);
  world = world.in_lps();  // VTK names no space, and ITK takes its files to be in that one
  if (calibration.orientation) calibration.orientation = std::make_shared<const Orientation>(world);
  std::vector<double> spacing(3), direction(9);
  for (int own = 0; own < 3; ++own) {
    const WorldVector& step = world.steps[2 - own];
    const double length = std::hypot(step[0], step[1], step[2]);
    spacing[own] = world.map ? length : calibration.spacing[2 - own];
    for (int i = 0; i < 3; ++i) direction[3 * i + own] = step[i] / length + 0.0;
  }
  file.set_numbers(root, "Spacing", spacing);
  file.set_numbers(root, "Origin", {world.corner.begin(), world.corner.end()});
  file.set_numbers(root, "Direction", direction);
  file.set_numbers(root, "tessella_rank", {static_cast<double>(rank)}, Type::int64);
  file.set_word(root, "tessella_notes", calibration_notes(calibration));
}

void write_image(OutputFile& output, Transfer& from, const Written& written) {
  Hdf5File file(output.draft(), Mode::create);
  add_array(file, info_of(from.array()), written, std::nullopt)
      .write(from, part_of(from.array().box.extents(), std::nullopt));
  file.close();
}

std::optional<PartWriter> image_in_parts(const FileInfo& info, const Written& written) {
  const auto add = [=](const Hdf5File& file) { return add_array(file, info, written, std::nullopt); };
  return dataset_in_parts(add, points + written.name, info.shape, part_of(info.shape, std::nullopt), written.compress);
}

/// The arrays' paths and names.
std::pair<std::vector<std::string>, std::vector<std::string>> arrays_in(const std::vector<std::string>& datasets) {
  std::vector<std::string> paths, names;
  for (const std::string& found : datasets) {
    if (!found.starts_with(points) && !found.starts_with(cells)) continue;
    paths.push_back(found);
    names.push_back(found.substr(found.rfind('/') + 1));
  }
  return {paths, names};
}

std::vector<std::string> vtkhdf_contents(const Path& path) {
  std::vector<std::string> names;
  for (const std::string& found : hdf5_contents(path)) {
    if (!found.starts_with(steps)) names.push_back(found.substr(found.starts_with(points) ? points.size() : 0));
  }
  return names;
}

class VtkReader final : public Reader {
 public:
  VtkReader(const Path& path, const ReadOptions& options) : source_(path), file_(path, Mode::read) {
    const auto extent = file_.numbers(root, "WholeExtent");
    if (extent.size() != 6) fail("holds no VTK ImageData: it has no /VTKHDF with a WholeExtent");
    const auto [paths, names] = arrays_in(file_.datasets());
    path_ = paths[choose_dataset(names, options.dataset)];
    info.type = file_.dataset(path_).type();
    files = file_.dataset(path_).sources();
    auto lengths = file_.dataset(path_).lengths();
    const bool series = file_.has(steps) && !lengths.empty();
    const Index frame =
        choose_frame(options, series ? static_cast<Index>(std::min<std::uint64_t>(lengths[0], highest<Index>)) : 1);
    if (series) lengths.erase(lengths.begin());
    read_grid(extent, path_.starts_with(cells));
    match_axes(lengths);
    part_axis = outermost_axis(info.shape, {});
    reads_boxes = true;
    if (series) part_.frame = frame;
    file_.close();
  }

  void read(Transfer& to) override { Hdf5File(source_, Mode::read).dataset(path_).read(to, part_); }

 private:
  /// Time steps may share one of the `stored` frames.
  Index choose_frame(const ReadOptions& options, Index stored) const {
    const std::string list =
        steps + (path_.starts_with(cells) ? "/CellDataOffsets" : "/PointDataOffsets") + path_.substr(path_.rfind('/'));
    if (!file_.is_dataset(list)) return choose_index(options, "frame", stored);
    const auto offsets = file_.list<std::int64_t>(list);
    const Index frame = offsets[choose_index(options, "frame", std::ssize(offsets))];
    if (frame < 0 || frame >= stored)
      fail("is damaged: a time step has the offset ", frame, ", but it holds ", stored, " frames");
    return frame;
  }

  void read_grid(const std::vector<double>& extent, bool between_points) {
    auto spacing = file_.numbers(root, "Spacing");
    auto origin = file_.numbers(root, "Origin");
    auto direction = file_.numbers(root, "Direction");
    spacing.resize(3, 1);
    origin.resize(3, 0);
    if (direction.size() != 9) direction = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    Orientation world{.corner = {origin[0], origin[1], origin[2]}};
    std::vector<std::uint64_t> lengths;
    for (int own = 2; own >= 0; --own) {
      const double count = extent[2 * own + 1] - extent[2 * own] + 1;
      if (!(count >= 1 && count < 0x1p56)) fail("is damaged: its WholeExtent gives no grid");
      const bool centred = between_points && count > 1;
      lengths.push_back(static_cast<std::uint64_t>(count) - (centred ? 1 : 0));
      for (int i = 0; i < 3; ++i) {
        world.steps[2 - own][i] = direction[3 * i + own] * spacing[own];
        world.corner[i] += (extent[2 * own] + (centred ? 0.5 : 0)) * world.steps[2 - own][i];
      }
    }
    const auto rank = file_.numbers(root, "tessella_rank");
    while (lengths.size() > 1 && lengths[0] == 1 && static_cast<double>(lengths.size()) > (rank.empty() ? 2 : rank[0]))
      lengths.erase(lengths.begin());
    set_shape(info, lengths);
    info.calibration.orient(world, info.rank);
    // The length of a rotated step has been rounded twice.
    for (int axis = 3 - info.rank; axis < 3; ++axis) {
      if (std::abs(info.calibration.spacing[axis] / std::abs(spacing[2 - axis]) - 1) < 1e-6)
        info.calibration.state(axis, spacing[2 - axis]);
    }
    apply_notes(file_.word(root, "tessella_notes"), info.calibration);
    info.has_origin = true;
    info.calibrated_by = "VTK's Spacing";
  }

  /// A dataset may or may not have the axes of length 1.
  void match_axes(const std::vector<std::uint64_t>& lengths) {
    bool fits = true;
    for (int axis = 0; axis < 3; ++axis) {
      if (part_.axes.size() < lengths.size() &&
          lengths[part_.axes.size()] == static_cast<std::uint64_t>(info.shape[axis])) {
        part_.axes.push_back(axis);
      } else {
        fits &= info.shape[axis] == 1;
      }
    }
    if (!fits || lengths.empty() || part_.axes.size() < lengths.size())
      fail("does not hold one number there for each cell of its shape ", shape_text(info.shape, info.rank));
  }

  Path source_;
  Hdf5File file_;  ///< for the header alone, as in the reader of HDF5
  std::string path_;
  DatasetPart part_;
};

}  // namespace

// VTK expects no outer axis of length 1 in a dataset.
DatasetPart vtk::part_of(const Index3& shape, std::optional<Index> frame) {
  DatasetPart part{{}, frame};
  for (int axis = 0; axis < 3; ++axis) {
    if (shape[axis] > 1 || axis == 2) part.axes.push_back(axis);
  }
  return part;
}

Hdf5Dataset vtk::add_array(const Hdf5File& file, const FileInfo& info, const Written& written,
                           std::optional<Index> frame) {
  const bool is_first = !file.has(root);
  const auto last = [&](int axis) { return static_cast<double>(info.shape[axis] - 1); };
  if (is_first) {
    file.add_group(root);
    file.set_numbers(root, "Version", {frame ? 2.0 : 1.0, 0}, Type::int64);
    file.set_word(root, "Type", "ImageData");
    file.set_numbers(root, "WholeExtent", {0, last(2), 0, last(1), 0, last(0)}, Type::int64);
    set_geometry(file, written.calibration, info.rank);
  }
  Hdf5Dataset dataset = file.add_dataset(points + written.name, stored_type(info.type), info.shape,
                                         part_of(info.shape, frame), written.compress);
  if (is_first) file.set_word(root + "/PointData", "Scalars", written.name);
  return dataset;
}

Format vtkhdf_format() {
  return {"vtkhdf",           {".vtkhdf"},    {"dataset", "frame", "compress", "fields"},
          open_as<VtkReader>, write_image,    nullptr,
          image_in_parts,     vtkhdf_contents};
}

}  // namespace tessella::detail
