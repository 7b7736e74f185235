#include "tessella/io/detail/vtkhdf.hpp"

#include <cmath>
#include <numeric>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/hdf5_file.hpp"

// VTK's ImageData in HDF5. Its attributes list x first; a field's cells are its points.

namespace tessella::detail {
namespace {

using Mode = Hdf5File::Mode;

const std::string root = "VTKHDF";
const std::string points = "VTKHDF/PointData/";
const std::string cells = "VTKHDF/CellData/";
const std::string steps = "VTKHDF/Steps";

/// VTK expects no outer axis of length 1 in a dataset.
DatasetPart part_of(const Index3& shape, std::optional<Index> frame) {
  DatasetPart part{{}, frame};
  for (int axis = 0; axis < 3; ++axis) {
    if (shape[axis] > 1 || axis == 2) part.axes.push_back(axis);
  }
  return part;
}

Type stored_type(Type type) { return type == Type::boolean ? Type::uint8 : type; }

Hdf5Dataset add_image(const Hdf5File& file, const Array& array, const Written& written, std::optional<Index> frame) {
  const Index3 shape = array.box.extents();
  const auto last = [&](int axis) { return static_cast<double>(shape[axis] - 1); };
  file.add_group(root);
  file.set_numbers(root, "Version", {frame ? 2.0 : 1.0, 0}, Type::int64);
  file.set_word(root, "Type", "ImageData");
  file.set_numbers(root, "WholeExtent", {0, last(2), 0, last(1), 0, last(0)}, Type::int64);
  file.set_numbers(root, "Spacing", {written.spacing.rbegin(), written.spacing.rend()});
  file.set_numbers(root, "Origin", {written.origin.rbegin(), written.origin.rend()});
  file.set_numbers(root, "Direction", {1, 0, 0, 0, 1, 0, 0, 0, 1});
  file.set_numbers(root, "tessella_rank", {static_cast<double>(array.rank)}, Type::int64);
  Hdf5Dataset dataset =
      file.add_dataset(points + written.name, stored_type(array.type), shape, part_of(shape, frame), written.compress);
  file.set_word(root + "/PointData", "Scalars", written.name);
  return dataset;
}

void write_image(OutputFile& output, Transfer& from, const Written& written) {
  Hdf5File file(output.draft(), Mode::create);
  add_image(file, from.array(), written, std::nullopt).write(from, part_of(from.array().box.extents(), std::nullopt));
  file.close();
}

void set_times(const Hdf5File& file, const std::string& name, const std::vector<double>& times) {
  std::vector<std::int64_t> offsets(times.size());
  std::iota(offsets.begin(), offsets.end(), 0);
  file.set_list(steps + "/Values", Type::float64, times.data(), times.size());
  file.set_list(steps + "/PointDataOffsets/" + name, Type::int64, offsets.data(), offsets.size());
  file.set_numbers(steps, "NSteps", {static_cast<double>(times.size())}, Type::int64);
}

/// Copies the steps from `first` to `end` that the series at `path` has, and returns their times with the earlier ones.
std::vector<double> catch_up(const Hdf5Dataset& to, const Path& path, const Array& array, const std::string& name,
                             Index first, Index end) {
  if (std::error_code ignored; end == 0 || !exists(path, ignored)) return {};
  const Hdf5File old(path, Mode::read);
  const auto frame_shape = [](const Hdf5Dataset& dataset) {
    const auto lengths = dataset.lengths();
    return std::vector(lengths.begin() + (lengths.empty() ? 0 : 1), lengths.end());
  };
  if (!old.has(steps) || !old.is_dataset(points + name) || old.dataset(points + name).type() != to.type() ||
      frame_shape(old.dataset(points + name)) != frame_shape(to))
    fail("cannot take '", name, "' as its next time step: a series holds one field, of one shape and type");
  std::vector<double> times = old.list<double>(steps + "/Values");
  times.resize(std::min<std::size_t>(times.size(), end));
  for (Index frame = first; frame < std::ssize(times); ++frame)
    to.copy_from(old.dataset(points + name), array.box.extents(), part_of(array.box.extents(), frame));
  return times;
}

class VtkReader final : public Reader {
 public:
  VtkReader(const Path& path, const ReadOptions& options) : file_(path, Mode::read) {
    const auto extent = file_.numbers(root, "WholeExtent");
    if (extent.size() != 6) fail("holds no VTK ImageData: it has no /VTKHDF with a WholeExtent");
    std::vector<std::string> paths, names;
    for (const std::string& found : file_.datasets()) {
      if (!found.starts_with(points) && !found.starts_with(cells)) continue;
      paths.push_back(found);
      names.push_back(found.substr(found.rfind('/') + 1));
    }
    path_ = paths[choose_dataset(names, options.dataset)];
    info.type = file_.dataset(path_).type();
    auto lengths = file_.dataset(path_).lengths();
    const bool series = file_.has(steps) && !lengths.empty();
    const Index frame = choose_index(
        options.frame, series ? static_cast<Index>(std::min<std::uint64_t>(lengths[0], highest<Index>)) : 1, "frame");
    if (series) lengths.erase(lengths.begin());
    read_grid(extent, path_.starts_with(cells));
    match_axes(lengths);
    part_axis = outermost_axis(info.shape, {});
    if (series) part_.frame = frame;
  }

  void read(Transfer& to) override { file_.dataset(path_).read(to, part_); }

 private:
  void read_grid(const std::vector<double>& extent, bool between_points) {
    auto spacing = file_.numbers(root, "Spacing");
    auto origin = file_.numbers(root, "Origin");
    spacing.resize(3, 1);
    origin.resize(3, 0);
    std::vector<std::uint64_t> lengths;
    Spacing step{}, first{};
    for (int axis = 0; axis < 3; ++axis) {
      const int own = 2 - axis;
      const double count = extent[2 * own + 1] - extent[2 * own] + 1;
      const bool centred = between_points && count > 1;
      first[axis] = origin[own] + (extent[2 * own] + (centred ? 0.5 : 0)) * spacing[own];
      step[axis] = spacing[own];
      if (!(count >= 1 && count < 0x1p56) || !std::isfinite(first[axis]))
        fail("is damaged: its WholeExtent, Spacing and Origin give no grid");
      lengths.push_back(static_cast<std::uint64_t>(count) - (centred ? 1 : 0));
    }
    const auto rank = file_.numbers(root, "tessella_rank");
    while (lengths.size() > 1 && lengths[0] == 1 &&
           static_cast<double>(lengths.size()) > (rank.empty() ? 2 : rank[0])) {
      step[3 - lengths.size()] = 1;
      first[3 - lengths.size()] = 0;
      lengths.erase(lengths.begin());
    }
    set_shape(info, lengths);
    settle_spacing(step);
    info.spacing = step;
    info.origin = first;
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

  Hdf5File file_;
  std::string path_;
  DatasetPart part_;
};

}  // namespace

VtkSeries::~VtkSeries() {
  std::error_code ignored;
  remove(behind_, ignored);
}

Index VtkSeries::append(Index kept, double time, Transfer& from, const Written& written) {
  OutputFile output(path_);
  const bool reuses = output.take_over(std::exchange(behind_, {})) && kept == steps_;
  Hdf5File file(output.draft(), reuses ? Mode::change : Mode::create);
  std::vector<double> times;
  {
    const Hdf5Dataset frames = reuses ? file.dataset(points + written.name) : add_image(file, from.array(), written, 0);
    times = catch_up(frames, path_, from.array(), written.name, reuses ? kept - 1 : 0, kept);
    frames.write(from, part_of(from.array().box.extents(), std::ssize(times)));
  }
  // Only a file that this object wrote is known to be one step behind.
  const bool old_serves = steps_ > 0 && steps_ == std::ssize(times);
  times.push_back(times.empty() || time > times.back() ? time : times.back() + 1);
  set_times(file, written.name, times);
  file.close();
  if (old_serves) behind_ = output.keep_old();
  output.commit();
  return steps_ = std::ssize(times);
}

Format vtkhdf_format() {
  return {"vtkhdf", {".vtkhdf"}, {"dataset", "frame", "compress"}, open_as<VtkReader>, write_image};
}

}  // namespace tessella::detail
