#include <algorithm>
#include <cmath>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/cf_conventions.hpp"
#include "tessella/io/detail/hdf5/file.hpp"
#include "tessella/io/detail/plain_cells.hpp"
#include "tessella/io/detail/words.hpp"

// A field as a dataset of an HDF5 file.

namespace tessella::detail {
namespace {

constexpr const char* notes_attribute = "tessella_notes";

/// What netCDF leaves in cells that were never written. Bytes have no such mark, and float64 could not hold 64 bits.
std::optional<long double> netcdf_default_fill(Type type) {
  if (is_float(type)) return 9.9692099683868690e+36;
  if (size_of(type) != 2 && size_of(type) != 4) return std::nullopt;
  return is_signed_integer(type) ? -stored_value(type, highest<double>) : stored_value(type, highest<double>);
}

class Hdf5Reader final : public Reader {
 public:
  Hdf5Reader(const Path& path, const ReadOptions& options)
      : source_(path), file_(path, Hdf5File::Mode::read), path_(find(options.dataset)) {
    info.type = file_.dataset(path_).type();
    files = file_.dataset(path_).sources();
    const auto lengths = file_.dataset(path_).lengths();
    const AxisChoice axes = choose_axes(lengths, options, time_among(file_.dimension_scales(path_)));
    set_shape(info, axes.kept_lengths(lengths));
    kept_ = axes.kept;
    part_ = {DatasetPart::of_rank(info.rank).axes, {}, axes.picks};
    reads_boxes = true;
    part_axis = outermost_axis(info.shape, {});
    read_calibration();
    if (!options.raw) read_decoding();
    file_.close();
  }

  void read(Transfer& to) override { Hdf5File(source_, Hdf5File::Mode::read).dataset(path_).read(to, part_); }

 private:
  std::string find(const std::string& wanted) const {
    if (file_.is_dataset(wanted)) return wanted;  // perhaps through a link
    auto paths = file_.datasets();
    const auto is_data = [&](const std::string& path) {
      return file_.word(path, "CLASS") != "DIMENSION_SCALE" && !file_.dataset(path).lengths().empty();
    };
    if (wanted.empty() && paths.size() > 1 && std::ranges::any_of(paths, is_data))
      std::erase_if(paths, std::not_fn(is_data));
    if (paths.empty() || !wanted.empty()) paths = file_.datasets(true);
    std::string path = paths[choose_dataset(paths, wanted.substr(wanted.starts_with('/') ? 1 : 0))];
    if (!file_.is_dataset(path))
      fail("has the link ", in_quotes(path), ", but the dataset or the file that it leads to is missing");
    return path;
  }

  /// It has a number for each axis of the dataset, or for the last ones, or one for all.
  std::optional<Spacing> per_axis(const std::string& name) const {
    auto numbers = file_.numbers(path_, name);
    if (numbers.size() == 1) numbers.resize(info.rank, double{numbers[0]});
    if (std::ssize(numbers) < info.rank) return std::nullopt;
    Spacing values{};
    for (int axis = 0; axis < info.rank; ++axis) {
      const bool for_all = numbers.size() == kept_.size() + part_.picks.size();
      values[3 - info.rank + axis] = numbers[for_all ? kept_[axis] : numbers.size() - info.rank + axis];
    }
    return values;
  }

  void read_calibration() {
    Calibration& calibration = info.calibration;
    // Fiji and ilastik write the second.
    const std::string name = per_axis("spacing") ? "spacing" : "element_size_um";
    const Spacing spacing = per_axis(name).value_or(Spacing{});
    for (int axis = 0; axis < 3; ++axis) calibration.state(axis, spacing[axis]);
    calibration.unit = name == "spacing" ? unit_named(file_.word(path_, "length_unit")) : "um";
    const auto origin = per_axis("origin");
    if (origin && std::all_of(origin->begin(), origin->end(), [](double value) { return std::isfinite(value); })) {
      calibration.origin = *origin;
      info.has_origin = true;
    }
    if (part_.picks.empty()) apply_notes(file_.word(path_, notes_attribute), calibration);
    info.calibrated_by = "the attribute " + name;
    if (!calibration.has_spacing() && !info.has_origin && file_.word(path_, notes_attribute).empty())
      read_coordinates();
  }

  void read_coordinates() {
    const std::vector<std::string> scales = file_.dimension_scales(path_);
    std::vector<Coordinates> axes(kept_.size());
    for (std::size_t axis = 0; axis < axes.size() && kept_[axis] < scales.size(); ++axis) {
      const std::string& scale = scales[kept_[axis]];
      const auto length = static_cast<std::uint64_t>(info.shape[static_cast<int>(axis) + 3 - info.rank]);
      if (scale.empty() || length > most_coordinates || file_.dataset(scale).lengths() != std::vector{length} ||
          !file_.dataset(scale).holds_numbers())
        continue;
      axes[axis] = {Path(scale).filename(), file_.word(scale, "units"), file_.list<double>(scale),
                    file_.dataset(scale).type() == Type::float32};
      axes[axis].unpack(cf_decoding([&](const std::string& name) { return file_.numbers<long double>(scale, name); }));
    }
    place_by_coordinates(axes, info);
  }

  void read_decoding() {
    decoding = cf_decoding([&](const std::string& name) { return file_.numbers<long double>(path_, name); });
    if (!file_.word("/", "_NCProperties").empty() && file_.numbers(path_, "_FillValue").empty()) {
      if (const auto fill = netcdf_default_fill(info.type)) decoding.gaps.push_back(*fill);
    }
    require_plain_sign(info.type, file_.word(path_, "_Unsigned"));
  }

  Path source_;
  Hdf5File file_;  ///< for the header alone: HDF5 cannot follow another input's link into a file that is open
  std::string path_;
  std::vector<std::size_t> kept_;  ///< the places of the field's axes among the dataset's
  DatasetPart part_;
};

/// With the groups, and the attributes that a write would not make again, as PATH@NAME.
std::vector<std::string> contents_and_attributes(const Path& path) {
  std::vector<std::string> held = hdf5_contents(path);
  if (held.empty()) return held;
  const Hdf5File file(path, Hdf5File::Mode::read);
  std::vector<std::string> owners = file.datasets();
  owners.insert(owners.begin(), "/");
  for (const std::string& group : file.groups()) held.push_back(group);
  for (const std::string& owner : owners) {
    for (const std::string& name : file.attributes(owner)) {
      if (name != "spacing" && name != "origin" && name != "length_unit" && name != notes_attribute)
        held.push_back(owner + "@" + name);
    }
  }
  return held;
}

void write_hdf5(OutputFile& output, Transfer& from, const Written& written) {
  Hdf5File file(output.draft(), Hdf5File::Mode::create);
  const Array& array = from.array();
  add_hdf5_field(file, written.name, info_of(array), written).write(from, DatasetPart::of_rank(array.rank));
  file.close();
}

std::optional<PartWriter> hdf5_in_parts(const FileInfo& info, const Written& written) {
  const auto add = [=](const Hdf5File& file) { return add_hdf5_field(file, written.name, info, written); };
  return dataset_in_parts(add, written.name, info.shape, DatasetPart::of_rank(info.rank), written.compress);
}

}  // namespace

// Plain cells lie in one run, so the parts need no HDF5. Compressed ones go through it, which needs the file alone.
PartWriter dataset_in_parts(const std::function<Hdf5Dataset(const Hdf5File&)>& add, const std::string& path,
                            const Index3& shape, const DatasetPart& part, bool compress) {
  const auto prepare = [=](OutputFile& output) {
    Hdf5File file(output.draft(), output.stamp().size > 0 ? Hdf5File::Mode::change : Hdf5File::Mode::create);
    std::uint64_t offset = 0;
    if (const Hdf5Dataset dataset = add(file); !compress) offset = dataset.reserve();
    file.close();
    return offset;
  };
  if (!compress) return {prepare, std::bind_front(write_plain_part, shape)};
  return {prepare, [=](const Path& draft, std::uint64_t, Transfer& from) { write_in_turn(draft, path, part, from); },
          true};
}

void write_in_turn(const Path& draft, const std::string& path, const DatasetPart& part, Transfer& from) {
  const FilePart same(draft, 0);
  Hdf5File file(draft, Hdf5File::Mode::change);
  file.dataset(path).write(from, part);
  file.close();
  same.finish();
}

Hdf5Dataset add_hdf5_field(const Hdf5File& file, const std::string& path, const FileInfo& info,
                           const Written& written) {
  Hdf5Dataset dataset =
      file.add_dataset(path, info.type, info.shape, DatasetPart::of_rank(info.rank), written.compress);
  const Calibration& calibration = written.calibration;
  std::vector<double> spacing;
  for (int axis = 3 - info.rank; axis < 3; ++axis)
    spacing.push_back(calibration.known[axis] == Known::unknown ? not_a_number<double> : calibration.spacing[axis]);
  file.set_numbers(path, "spacing", spacing);
  file.set_numbers(path, "origin", {calibration.origin.end() - info.rank, calibration.origin.end()});
  if (!calibration.unit.empty()) file.set_word(path, "length_unit", calibration.unit);
  file.set_word(path, notes_attribute, calibration_notes(calibration));
  return dataset;
}

Format hdf5_format() {
  return {"hdf5",
          {".h5", ".hdf5", ".hdf", ".nc", ".nxs"},
          {"dataset", "frame", "channel", "compress", "fields"},
          open_as<Hdf5Reader>,
          write_hdf5,
          nullptr,
          hdf5_in_parts,
          contents_and_attributes};
}

}  // namespace tessella::detail
