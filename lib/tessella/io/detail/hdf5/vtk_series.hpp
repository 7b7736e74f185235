#pragma once

#include "tessella/io/detail/stream/growing_file.hpp"
#include "tessella/io/detail/stream/shared_files.hpp"

namespace tessella::detail {

/// A VTKHDF file that gains a time step with each write. It carries the mark of the run that writes it.
class VtkSeries {
 public:
  /// Of fields on one grid.
  VtkSeries(Distribution grid, std::vector<Written> arrays) : grid_(std::move(grid)), arrays_(std::move(arrays)) {}

  /// Collective. Keeps the file's first `kept` steps, and returns how many it then has. Throws unless the time rises.
  Index append(const Path& path, const std::string& run, Index kept, double time, std::span<const Array> blocks);

 private:
  /// All but the new cells. Returns the new step's number, and then the offsets of the arrays' runs.
  std::vector<std::uint64_t> prepare(OutputFile& output, const std::string& run, Index kept, double time,
                                     std::span<const Array> blocks);
  void write_frame(const Path& draft, std::span<const std::uint64_t> places, std::span<const Array> blocks) const;

  Distribution grid_;
  std::vector<Written> arrays_;
  GrowingFile<Index> file_;  ///< by its number of steps
};

/// Throws if there is a file, and it is no series of that run.
void require_own_series(const Path& path, const std::string& run);

}  // namespace tessella::detail
