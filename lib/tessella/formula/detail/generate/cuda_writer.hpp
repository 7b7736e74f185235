#pragma once

#include "tessella/formula/detail/generate/source_writer.hpp"

namespace tessella::detail {

/// Whether the grid's rows, and those of the job's box, consist of whole packs of so many cells.
inline bool has_whole_packs(const GridJob& job, const Order& order, Index pack) {
  const int axis = order.logical[2];
  return job.shape[axis] % pack == 0 && job.box.begin[axis] % pack == 0 && job.box.end[axis] % pack == 0;
}

/// What the writers of Cuda kernels share.
class CudaWriter : public SourceWriter {
 protected:
  CudaWriter(const GridJob& job, const Program& program, const Order& order)
      : SourceWriter(job, program, order), lengths_(order(job.shape)) {}

  /// The cell's index in the job's grid.
  virtual std::string index(int axis, const Index3& cell) = 0;

  /// The kernel up to its opening brace and the uniforms that it uses.
  std::string head(Index threads) const;
  /// What a face that does not merely copy makes of `value`, which lies `distance` from the ghost cell.
  std::string ghost(const Read& read, int axis, bool high, const std::string& value, const std::string& distance) const;
  std::string real(bool wide) const final { return wide ? "double" : "float"; }

  Index3 lengths_;

 private:
  std::string converted(bool /*wide*/, const std::string& value) const final { return value; }
  std::string global_index(int logical, const Index3& cell) final;
  std::string random(const std::string& seed, const Index3& cell) final;
};

}  // namespace tessella::detail
