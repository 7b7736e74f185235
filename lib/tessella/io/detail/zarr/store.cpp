#include "tessella/io/detail/zarr/store.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/zarr/node.hpp"

namespace tessella::detail {
namespace {

namespace fs = std::filesystem;

/// Metadata, a chunk's key, or what a file manager leaves behind.
bool belongs_to_array(const std::string& name) {
  return name == "zarr.json" || name == ".zarray" || name == ".zattrs" || name == ".zgroup" || name == ".zmetadata" ||
         name == ".DS_Store" ||
         name.find_first_not_of("0123456789.", name.starts_with('c') ? 1 : 0) == std::string::npos;
}

std::vector<Path> level_folders(const zarr::Node& root) {
  std::vector<Path> levels;
  if (const zarr::Json* image = root.image()) {
    for (const zarr::Json& level : image->at("datasets"))
      levels.push_back(root.folder / level.at("path").get<std::string>());
  }
  return levels;
}

}  // namespace

bool is_zarr(const Path& path) {
  std::error_code ignored;
  return std::ranges::any_of(std::array{"zarr.json", ".zarray", ".zgroup"},
                             [&](const char* name) { return fs::exists(path / name, ignored); });
}

void require_zarr_or_nothing(const Path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(without_last_slash(path), ignored);
  if (!fs::exists(status) || is_zarr(path) || (fs::is_directory(status) && fs::is_empty(path, ignored))) return;
  fail("is ", fs::is_directory(status) ? "a folder, but no Zarr" : "a file, but a Zarr is a folder",
       ", so it stays as it is; write elsewhere");
}

std::vector<std::string> zarr_extras(const Path& path) {
  return zarr::with_metadata([&]() -> std::vector<std::string> {
    const zarr::Node root(path);
    for (const auto& [name, value] : root.attributes.items()) {
      if (name != "ome" && name != "multiscales" && name != "tessella") return {"@" + name};
    }
    const std::vector<Path> levels = level_folders(root);
    std::error_code error;
    for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
      const bool is_level = std::ranges::count(levels, entry->path()) > 0;
      const bool is_other_array = entry.depth() == 0 && is_zarr(entry->path());
      if (!is_level && (is_other_array || !belongs_to_array(entry->path().filename())))
        return {entry->path().lexically_relative(path)};
    }
    if (error) fail("cannot be listed: ", error.message());
    return {};
  });
}

}  // namespace tessella::detail
