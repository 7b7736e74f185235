#include <fnmatch.h>

#include <algorithm>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"

// A volume whose slices are files.

namespace tessella::detail {
namespace {

namespace fs = std::filesystem;

/// Orders as the name does, but with numbers by their value and letters in any case.
std::string natural_key(const std::string& name) {
  constexpr std::size_t longest_number = 255;
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits > 0) key.append(longest_number - std::min(longest_number, digits), '0');
    key += name.substr(at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return lower_case(key);
}

/// Only * is special.
bool matches(const std::string& pattern, const std::string& name) {
  std::string escaped;
  for (const char c : pattern) escaped += c == '?' || c == '[' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return fnmatch(escaped.c_str(), name.c_str(), 0) == 0;
}

bool is_slice(const Path& file, const std::string& pattern) {
  const std::string extension = lower_case(file.extension().string());
  if (pattern.empty()) return extension == ".tif" || extension == ".tiff" || extension == ".png";
  return matches(pattern, file.filename().string()) || matches(pattern, file.stem().string() + extension);
}

std::vector<Path> list_slices(const Path& path) {
  std::error_code error;
  const bool whole_folder = fs::is_directory(path, error);
  const Path folder = whole_folder ? path : (path.has_parent_path() ? path.parent_path() : ".");
  std::vector<std::pair<std::string, Path>> found;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (std::error_code ignored; !name.starts_with('.') && !entry->is_directory(ignored) &&
                                 is_slice(name, whole_folder ? "" : path.filename().string()))
      found.emplace_back(natural_key(name), entry->path());
  }
  if (error) fail("cannot be listed: ", error.message());
  if (found.empty()) fail(whole_folder ? "is a folder without TIFF or PNG slices" : "matches no file");
  std::sort(found.begin(), found.end());
  std::vector<Path> slices(found.size());
  std::transform(found.begin(), found.end(), slices.begin(), [](const auto& entry) { return entry.second; });
  return slices;
}

class StackReader final : public Reader {
 public:
  StackReader(const Path& path, ReadOptions options) : slices_(list_slices(path)), options_(std::move(options)) {
    if (options_.shape.size() == 3) options_.shape.erase(options_.shape.begin());
    // Files are opened again to be read: there may be more than a process can keep open.
    for (const Path& slice : slices_)
      with_slice(slice, [&](Reader& reader) {
        warnings.insert(warnings.end(), reader.warnings.begin(), reader.warnings.end());
      });
    info = first_.value_or(FileInfo{});
    set_shape(info,
              {slices_.size(), static_cast<std::uint64_t>(info.shape[1]), static_cast<std::uint64_t>(info.shape[2])});
    if (slices_.size() > 1) part_axis = 0;
  }

  void read(Transfer& to) override {
    for (Index z = to.array().box.begin[0]; z < to.array().box.end[0]; ++z) {
      Transfer plane = to.plane(z);
      with_slice(slices_[z], [&](Reader& reader) { reader.read(plane); });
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
  if (pattern || fs::is_directory(path, ignored)) return std::make_unique<StackReader>(path, options);
  return open_file(path, options);
}

}  // namespace tessella::detail
