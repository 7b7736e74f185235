#pragma once

#include "tessella/io/detail/stream/files.hpp"
#include "tessella/problem/detail/planning/state.hpp"

namespace tessella::detail {

/// A path, with its names looked up.
class FileName {
 public:
  /// What stands for a number that is not to be written out, or not known.
  enum class Unknown {
    fails,
    zero,  ///< for a result that does not exist yet
    name   ///< {step} and results stay as they are
  };

  /// With `takes_slices`, {slice} counts those of a volume, unless the problem has that name.
  FileName(const State& state, const FilePattern& pattern, Path folder, bool takes_slices = false);

  const FilePattern& pattern() const { return *pattern_; }
  Path path(const State& state, Unknown unknown = Unknown::fails, Index slice = 0) const {
    return folder_ / own_part(state, unknown, slice);
  }
  /// The path as the problem gives it, without the output folder.
  std::string own_part(const State& state, Unknown unknown = Unknown::fails, Index slice = 0) const;
  /// The same with numbers rounded, for a figure.
  std::string as_caption(const State& state) const;
  /// The same for `files_matching`. Throws if it needs what only the run can tell.
  std::string as_wildcards(const State& state) const;
  /// Throws if it has a result, which the name of an input must not.
  void require_fixed(const State& state) const;
  /// Of each part but the last; `slice_number` for a slice's.
  const std::vector<int>& scalars() const { return scalars_; }
  bool has_slices() const { return mentions(slice_number); }
  bool mentions(int scalar) const;
  bool has_results(const State& state) const;

 private:
  static constexpr int slice_number = -2;

  std::string part_text(const State& state, std::size_t part, Unknown unknown, Index slice) const;

  const FilePattern* pattern_;
  Path folder_;
  std::vector<int> scalars_;
};

/// The files that the pattern gives for any values. Without a {name}, that file may be missing.
std::vector<Path> files_named(const Path& folder, const FilePattern& pattern);

}  // namespace tessella::detail
