#pragma once

#include <functional>
#include <map>

#include "tessella/io/detail/format.hpp"

namespace tessella::detail {

/// The files that a run did not make, and so must not destroy.
class ProtectedFiles {
 public:
  /// `role` is such as "the problem file".
  void add(const Path& file, const std::string& role);
  /// Also one that does not exist yet.
  void reserve(const Path& file, const std::string& role);
  void add_input(const std::string& field, const Reader& reader);
  /// Names under `root` that do not exist yet. `effect` is what the next run would do with such a file.
  void add_pattern(const Path& root, const std::string& effect, const std::function<bool(const Path&)>& takes);

  /// Throws if writing there would destroy one of them or a read-only file, or add a slice to an input.
  void require_spared(const Path& output, const std::string& way_out = {}) const;

 private:
  std::string harm(const Path& output) const;
  /// What the next run would do with it, if it is under `folder`.
  std::string effect_on(const Path& output, Path folder) const;

  std::map<FileStamp, std::string> roles_;
  std::map<Path, std::string> reserved_;
  std::map<Path, std::string> folders_;  ///< that are one input
  std::map<Path, std::string> holders_;  ///< the folders around the files, which a Zarr could replace
  std::multimap<Path, std::pair<std::string, std::function<bool(const Path&)>>> patterns_;  ///< by root
};

/// One spelling for all paths that lead to a file, which need not exist.
Path normal_path(const Path& path);

}  // namespace tessella::detail
