#pragma once

#include "tessella/io/detail/stream/files.hpp"
#include "tessella/problem/detail/planning/state.hpp"

namespace tessella::detail {

/// An output's path, with its names looked up.
class FileName {
 public:
  /// What stands for a number that is not to be written out, or not known.
  enum class Unknown {
    fails,
    zero,  ///< for a result that does not exist yet
    name   ///< {step} and results stay as they are
  };

  FileName(const State& state, const FilePattern& pattern, Path folder);

  const FilePattern& pattern() const { return *pattern_; }
  Path path(const State& state, Unknown unknown = Unknown::fails) const { return folder_ / own_part(state, unknown); }
  /// The path as the problem gives it, without the output folder.
  std::string own_part(const State& state, Unknown unknown = Unknown::fails) const;
  bool mentions(int scalar) const;
  bool has_results(const State& state) const;

 private:
  const FilePattern* pattern_;
  Path folder_;
  std::vector<int> scalars_;  ///< of each part but the last
};

/// The files that the pattern gives for any values.
std::vector<Path> files_named(const Path& folder, const FilePattern& pattern);

}  // namespace tessella::detail
