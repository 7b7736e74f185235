#pragma once

#include "tessella/formula/detail/generate/cuda_writer.hpp"
#include "tessella/formula/detail/interpret/time_blocks.hpp"

namespace tessella::detail {

/// A block's part of a plane, in marching order. Axis 0 has length 1.
struct BlockShape {
  Index3 threads;
  Index3 halo;  ///< cells on each side that it computes but does not store
};

/// Writes a kernel that is blocked in time. A thread keeps its own cells of the last few planes of each pass in
/// registers, and shares them with its neighbours through rings in shared memory. Each pass lags so far behind the one
/// before that it reads only what earlier iterations have shared, so an iteration needs one barrier.
class BlockedWriter final : public CudaWriter {
 public:
  /// `cells` are those of a thread.
  BlockedWriter(const GridJob& job, const Program& program, const TimeBlock& block, const Index3& cells);

  /// Whether the axis goes on beyond the grid's ends.
  bool is_open(int axis) const;
  /// Planes in shared memory, and in each thread's registers.
  Index shared_planes() const;
  Index held_planes() const;
  Index shared_bytes(const BlockShape& shape) const;
  /// The iterations of a march that store nothing.
  Index idle_iterations() const { return block_.passes * (width_[0] + lag_); }
  std::string source(const BlockShape& shape) const;

 private:
  using Level = std::pair<int, int>;  ///< an input, and the passes that it has been through

  void write_iteration();
  void write_level();
  std::string load(const Read& read, const Index3& cell) override {
    return resolved(read, cell, order_(read.offset), 2);
  }
  std::string index(int axis, const Index3& cell) override;
  std::string coordinate(int axis, const Index3& cell) const;
  std::string resolved(const Read& read, const Index3& cell, Index3 offset, int logical);
  std::string stored(int field, const Index3& cell);
  std::string fetch(const std::string& plane) const;
  std::string place(const Index3& cell) const;
  std::string is_mine(const Index3& cell) const;
  std::string held(const Level& level, Index age, const Index3& cell) const;
  std::string ring(const Level& level, Index age) const;
  Index margin(const BlockShape& shape) const;

  const TimeBlock& block_;
  Index3 cells_;
  Index3 width_;
  bool whole_packs_;
  std::string real_, pack_;
  Index lag_ = 0;
  bool reads_too_early_ = false;
  int level_ = 0;  ///< that is being written
  /// The oldest plane that is read from registers, and from shared memory.
  std::map<Level, Index> held_ages_, shared_ages_;
  std::string iteration_;
};

}  // namespace tessella::detail
