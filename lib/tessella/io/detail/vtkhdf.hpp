#pragma once

#include "tessella/io/detail/format.hpp"

namespace tessella::detail {

/// A VTKHDF file that gains a time step with each write, and is whole at every moment. Two files take turns: the hidden
/// one, which is a step behind, catches up and gains the new step, and then takes the other's place. So a write costs
/// two frames however long the series is.
class VtkSeries {
 public:
  explicit VtkSeries(Path path) : path_(std::move(path)) {}
  VtkSeries(const VtkSeries&) = delete;
  ~VtkSeries();

  const Path& path() const { return path_; }

  /// Keeps the file's first `kept` steps, and returns how many it then has. Times that do not rise are made to.
  Index append(Index kept, double time, Transfer& from, const Written& written);

 private:
  Path path_;
  Path behind_;
  Index steps_ = 0;  ///< as this object left the file
};

}  // namespace tessella::detail
