#include <algorithm>
#include <cmath>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/hdf5_file.hpp"

// A field as a dataset of an HDF5 file.

namespace tessella::detail {
namespace {

class Hdf5Reader final : public Reader {
 public:
  Hdf5Reader(const Path& path, const ReadOptions& options)
      : file_(path, Hdf5File::Mode::read), path_(find(options.dataset)), dataset_(file_.dataset(path_)) {
    info.type = dataset_.type();
    dataset_.require_sources(path.parent_path());
    auto lengths = dataset_.lengths();
    std::optional<Index> frame;
    if (lengths.size() == 4 || (options.frame && lengths.size() > 1)) {
      frame =
          choose_index(options.frame, static_cast<Index>(std::min<std::uint64_t>(lengths[0], highest<Index>)), "frame");
      lengths.erase(lengths.begin());
    }
    set_shape(info, lengths);
    part_axis = outermost_axis(info.shape, {});
    part_ = {DatasetPart::of_rank(info.rank).axes, frame};
    info.spacing = per_axis("spacing", 1);
    if (!info.spacing) info.spacing = per_axis("element_size_um", 1);  // as Fiji and ilastik write it
    info.origin = per_axis("origin", 0);
    if (info.spacing) settle_spacing(*info.spacing);
  }

  void read(Transfer& to) override { dataset_.read(to, part_); }

 private:
  std::string find(const std::string& wanted) const {
    if (file_.is_dataset(wanted)) return wanted;  // perhaps through a link
    const auto paths = file_.datasets();
    return paths[choose_dataset(paths, wanted.substr(wanted.starts_with('/') ? 1 : 0))];
  }

  std::optional<Spacing> per_axis(const std::string& name, double absent) const {
    const auto numbers = file_.numbers(path_, name);
    if (std::ssize(numbers) < info.rank ||
        !std::all_of(numbers.begin(), numbers.end(), [](double value) { return std::isfinite(value); }))
      return std::nullopt;
    Spacing values{absent, absent, absent};
    std::copy(numbers.end() - info.rank, numbers.end(), values.end() - info.rank);
    return values;
  }

  Hdf5File file_;
  std::string path_;
  Hdf5Dataset dataset_;
  DatasetPart part_;
};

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
  file.set_numbers(path, "spacing", {written.spacing.end() - info.rank, written.spacing.end()});
  file.set_numbers(path, "origin", {written.origin.end() - info.rank, written.origin.end()});
  return dataset;
}

Format hdf5_format() {
  return {"hdf5",
          {".h5", ".hdf5", ".hdf"},
          {"dataset", "frame", "compress"},
          open_as<Hdf5Reader>,
          write_hdf5,
          nullptr,
          hdf5_in_parts};
}

}  // namespace tessella::detail
