#pragma once

#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/stream/growing_file.hpp"

namespace tessella::detail {

/// A VTKHDF file that gains a time step with each write. It carries the mark of the run that writes it.
class VtkSeries {
 public:
  /// Keeps the file's first `kept` steps, and returns how many it then has. Throws unless the time rises.
  Index append(const Path& path, const std::string& run, Index kept, double time, Transfer& from,
               const Written& written);

 private:
  GrowingFile<Index> file_;  ///< by its number of steps
};

/// Throws if there is a file, and it is no series of that run.
void require_own_series(const Path& path, const std::string& run);

}  // namespace tessella::detail
