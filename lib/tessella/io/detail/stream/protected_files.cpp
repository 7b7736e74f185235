#include "tessella/io/detail/stream/protected_files.hpp"

#include <unistd.h>

#include <utility>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

namespace fs = std::filesystem;

/// Permissions do not bind root, so the mode counts too.
bool is_read_only(const Path& file) {
  std::error_code ignored;
  const fs::file_status status = fs::status(file, ignored);
  constexpr fs::perms any_write = fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  return (fs::is_regular_file(status) || fs::is_directory(status)) &&
         ((status.permissions() & any_write) == fs::perms::none || access(file.c_str(), W_OK) != 0);
}

}  // namespace

Path normal_path(const Path& path) {
  std::error_code ignored;
  return without_last_slash(fs::weakly_canonical(fs::absolute(followed(without_last_slash(path)), ignored), ignored));
}

void ProtectedFiles::add(const Path& file, const std::string& role) {
  const FileStamp stamp = stamp_of(file);
  if (stamp == FileStamp{} || !roles_.emplace(stamp, role).second) return;
  const Path normal = normal_path(file);
  if (std::error_code ignored; fs::is_directory(normal, ignored)) folders_.emplace(normal, role);
  for (Path folder = normal.parent_path(); holders_.emplace(folder, role).second;) folder = folder.parent_path();
}

void ProtectedFiles::reserve(const Path& file, const std::string& role) { reserved_.emplace(normal_path(file), role); }

void ProtectedFiles::add_input(const std::string& field, const Reader& reader) {
  const std::size_t known = roles_.size();
  for (const Path& file : reader.files) add(file, "an input, which the field '" + field + "' reads");
  if (reader.would_read && roles_.size() > known)
    add_pattern(reader.files.back().parent_path() / ".", "read it as a slice of the field '" + field + "'",
                reader.would_read);
}

void ProtectedFiles::add_pattern(const Path& root, const std::string& effect,
                                 const std::function<bool(const Path&)>& takes) {
  patterns_.emplace(normal_path(root), std::pair(effect, takes));
}

std::string ProtectedFiles::effect_on(const Path& output, Path folder) const {
  for (Path below; folder != below; below = std::exchange(folder, folder.parent_path())) {
    for (auto [pattern, end] = patterns_.equal_range(folder); pattern != end; ++pattern) {
      if (pattern->second.second(output)) return pattern->second.first;
    }
  }
  return {};
}

std::string ProtectedFiles::harm(const Path& output) const {
  if (is_stream(output)) return {};
  const Path normal = normal_path(output);
  if (const auto found = roles_.find(stamp_of(normal)); found != roles_.end()) return "is " + found->second;
  if (const auto found = reserved_.find(normal); found != reserved_.end()) return "is " + found->second;
  if (const auto found = holders_.find(normal); found != holders_.end()) return "holds " + found->second;
  for (Path folder = normal; !folders_.empty() && folder.has_relative_path(); folder = folder.parent_path()) {
    if (const auto found = folders_.find(folder); found != folders_.end())
      return (folder == normal ? "is " : "lies in ") + found->second;
  }
  for (const Path& name : patterns_.empty() ? std::vector<Path>() : std::vector{without_last_slash(output), normal}) {
    if (const std::string effect = effect_on(name, normal_path(name.parent_path() / ".")); !effect.empty())
      return "would be an input: the next run would " + effect;
  }
  return is_read_only(normal) ? "is read-only" : "";
}

void ProtectedFiles::require_spared(const Path& output, const std::string& way_out) const {
  if (const std::string found = harm(output); !found.empty()) fail(found, "; write elsewhere", way_out);
}

}  // namespace tessella::detail
