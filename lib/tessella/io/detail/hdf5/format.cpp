#include <algorithm>
#include <cmath>
#include <numeric>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/hdf5/file.hpp"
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
    choose_axes(file_.dataset(path_).lengths(), options);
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
    if (paths.empty() || !wanted.empty()) paths = file_.datasets(true);
    std::string path = paths[choose_dataset(paths, wanted.substr(wanted.starts_with('/') ? 1 : 0))];
    if (!file_.is_dataset(path))
      fail("has the link ", in_quotes(path), ", but the dataset or the file that it leads to is missing");
    return path;
  }

  /// Frames come first. Channels stand next or last, and are the fewer.
  void choose_axes(const std::vector<std::uint64_t>& all, const ReadOptions& options) {
    kept_.resize(all.size());
    std::iota(kept_.begin(), kept_.end(), 0);
    const auto pick = [&](std::size_t place, const char* key) {
      const auto length = static_cast<Index>(std::min<std::uint64_t>(all[place], highest<Index>));
      part_.picks[place] = key != nullptr ? choose_index(options, key, length) : 0;
      std::erase(kept_, place);
    };
    const auto pick_channel = [&] {
      pick(all[kept_.front()] < all[kept_.back()] ? kept_.front() : kept_.back(), "channel");
    };
    const auto drop_single_axes = [&](std::size_t most) {
      for (const std::size_t place : std::vector(kept_)) {
        if (kept_.size() > most && all[place] == 1) pick(place, nullptr);
      }
    };
    if (options.frame && kept_.size() > 1) pick(0, "frame");
    if (options.channel && options.channel != 0) drop_single_axes(4);
    if (options.channel && kept_.size() == 5) pick(kept_.front(), "frame");
    if (options.channel && kept_.size() > 1) pick_channel();
    drop_single_axes(3);
    if (!options.frame && (kept_.size() == 4 || kept_.size() == 5)) {
      if (options.open_choices == nullptr && kept_.size() == 4 && !options.channel)
        fail("holds an array of 4 axes; choose one of its ", all[kept_.front()],
             " frames with 'frame', or give a 'channel'");
      pick(kept_.front(), "frame");
    }
    if (!options.channel && kept_.size() == 4) pick_channel();

    std::vector<std::uint64_t> lengths(kept_.size());
    std::transform(kept_.begin(), kept_.end(), lengths.begin(), [&](std::size_t place) { return all[place]; });
    set_shape(info, lengths);
    part_.axes = DatasetPart::of_rank(info.rank).axes;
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
  }

  /// By the CF conventions.
  void read_decoding() {
    if (const auto scale = file_.numbers(path_, "scale_factor"); !scale.empty()) decoding.scale = scale[0];
    if (const auto offset = file_.numbers(path_, "add_offset"); !offset.empty()) decoding.offset = offset[0];
    for (const char* name : {"_FillValue", "missing_value"}) {
      for (const long double mark : file_.numbers<long double>(path_, name)) decoding.gaps.push_back(mark);
    }
    if (!file_.word("/", "_NCProperties").empty() && file_.numbers(path_, "_FillValue").empty()) {
      if (const auto fill = netcdf_default_fill(info.type)) decoding.gaps.push_back(*fill);
    }
    if (const auto range = file_.numbers(path_, "valid_range"); range.size() == 2)
      decoding.valid = {range[0], range[1]};
    if (const auto least = file_.numbers(path_, "valid_min"); !least.empty()) decoding.valid[0] = least[0];
    if (const auto most = file_.numbers(path_, "valid_max"); !most.empty()) decoding.valid[1] = most[0];
    if (is_signed_integer(info.type) && lower_case(file_.word(path_, "_Unsigned")) == "true")
      fail(
          "stores unsigned numbers in a signed type; take them with 'calibration: raw', and convert them in an update");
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
  if (held.size() != 1) return held;
  const Hdf5File file(path, Hdf5File::Mode::read);
  for (const std::string& group : file.groups()) held.push_back(group);
  for (const std::string& owner : {std::string("/"), std::string(held[0])}) {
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

/// Plain cells lie in one run, so the parts need no HDF5. Compressed ones go through it, which needs the file alone.
std::optional<PartWriter> hdf5_in_parts(const FileInfo& info, const Written& written) {
  const auto prepare = [=](OutputFile& output) {
    Hdf5File file(output.draft(), Hdf5File::Mode::create);
    std::uint64_t offset = 0;
    if (const Hdf5Dataset dataset = add_hdf5_field(file, written.name, info, written); !written.compress)
      offset = dataset.reserve();
    file.close();
    return offset;
  };
  if (!written.compress) return PartWriter{prepare, std::bind_front(write_plain_part, info.shape)};
  const auto write = [=](const Path& draft, std::uint64_t, Transfer& part) {
    const FilePart same(draft, 0);
    Hdf5File file(draft, Hdf5File::Mode::change);
    file.dataset(written.name).write(part, DatasetPart::of_rank(info.rank));
    file.close();
    same.finish();
  };
  return PartWriter{prepare, write, true};
}

}  // namespace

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
          {".h5", ".hdf5", ".hdf"},
          {"dataset", "frame", "channel", "compress"},
          open_as<Hdf5Reader>,
          write_hdf5,
          nullptr,
          hdf5_in_parts,
          contents_and_attributes};
}

}  // namespace tessella::detail
