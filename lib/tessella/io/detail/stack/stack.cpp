#include <algorithm>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/stack/file_set.hpp"
#include "tessella/io/detail/stack/slice_order.hpp"
#include "tessella/io/detail/zarr/store.hpp"

// A volume whose slices are files.

namespace tessella::detail {
namespace {

namespace fs = std::filesystem;

/// The files of a folder that a name with a *, or else the extensions of TIFF and PNG, picks.
struct Selection {
  Path folder;
  std::string pattern;

  bool takes_name(const Path& name) const {
    const std::string extension = lower_case(name.extension().string());
    if (name.string().starts_with('.')) return false;
    if (pattern.empty()) return extension == ".tif" || extension == ".tiff" || extension == ".png";
    return name_matches(pattern, name, "*");
  }
  bool takes(const Path& file) const {
    std::error_code ignored;
    return takes_name(file.filename()) &&
           fs::equivalent(fs::weakly_canonical(fs::absolute(file, ignored).parent_path(), ignored), folder, ignored);
  }

  std::vector<Path> list() const {
    std::error_code error;
    std::vector<Path> found;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
      if (std::error_code ignored; takes_name(entry->path().filename()) && !entry->is_directory(ignored))
        found.push_back(entry->path());
    }
    if (error) fail("cannot be listed: ", error.message());
    if (found.empty()) fail(pattern.empty() ? "is a folder without TIFF or PNG slices" : "matches no file");
    return in_slice_order(std::move(found));
  }
};

class StackReader final : public Reader {
 public:
  StackReader(std::vector<Path> slices, ReadOptions options)
      : slices_(std::move(slices)), options_(std::move(options)) {
    if (options_.shape.size() == 3) options_.shape.erase(options_.shape.begin());
    options_.as_slice = true;
    // Files are opened again to be read: there may be more than a process can keep open.
    for (const Path& slice : slices_)
      with_slice(slice, [&](Reader& reader) {
        warnings.insert(warnings.end(), reader.warnings.begin(), reader.warnings.end());
        files.insert(files.end(), reader.files.begin(), reader.files.end());
      });
    info = first_.value_or(FileInfo{});
    set_shape(info,
              {slices_.size(), static_cast<std::uint64_t>(info.shape[1]), static_cast<std::uint64_t>(info.shape[2])});
    info.calibration.settle(3);
    if (slices_.size() > 1) part_axis = 0;
    reads_boxes = true;
  }

  void read(Transfer& to) override {
    for (Index z = to.array().box.begin[0]; z < to.array().box.end[0]; ++z) {
      Transfer plane = to.plane(z);
      with_slice(slices_[z], [&](Reader& reader) { read_box(reader, plane); });
    }
  }

 private:
  template <class Work>
  void with_slice(const Path& slice, const Work& work) {
    try {
      const auto reader = open_file(slice, options_);
      const FileInfo& found = reader->info;
      if (!first_) first_ = found;
      if (found.shape[0] > 1) fail("holds ", found.shape[0], " images, not one");
      if (found.shape != first_->shape || found.type != first_->type) {
        fail("holds ", type_name(found.type), " ", shape_text(found.shape, 2), ", but '",
             slices_[0].filename().string(), "' holds ", type_name(first_->type), " ", shape_text(first_->shape, 2));
      }
      const Calibration& own = found.calibration;
      if (own.has_spacing() && !first_->calibration.has_spacing()) first_ = found;
      if (own.has_spacing() && (!own.agrees_with(first_->calibration.spacing) || own.unit != first_->calibration.unit))
        fail("has the spacing ", own.spacing_text(2), ", but an earlier one has ", first_->calibration.spacing_text(2));
      work(*reader);
    } catch (const Error& error) {
      fail("has the slice '", slice.filename().string(), "', which ", error.what());
    }
  }

  std::vector<Path> slices_;
  ReadOptions options_;
  std::optional<FileInfo> first_;
};

}  // namespace

std::unique_ptr<Reader> open_array(const Path& path, const ReadOptions& options) {
  std::error_code ignored;
  const bool pattern = path.filename().string().find('*') != std::string::npos && !fs::exists(path, ignored);
  const bool is_one = is_zarr(path) || lower_case(options.format) == "zarr" || extension_of(path) == ".zarr";
  if (!pattern && (is_one || !fs::is_directory(path, ignored))) return open_file(path, options);
  const Selection selection{pattern ? (path.has_parent_path() ? path.parent_path() : ".") : path,
                            pattern ? path.filename().string() : ""};
  std::unique_ptr<Reader> reader = open_slices(selection.list(), options);
  reader->would_read = std::bind_front(&Selection::takes, selection);
  return reader;
}

std::unique_ptr<Reader> open_slices(std::vector<Path> slices, const ReadOptions& options) {
  return std::make_unique<StackReader>(std::move(slices), options);
}

}  // namespace tessella::detail
