#pragma once

#include <optional>

#include "tessella/formula/detail/generate/host/row_source.hpp"

namespace tessella::detail {

/// A program, compiled for the host. It gives the interpreter's values.
class RowKernel {
 public:
  /// Nothing if there is no compiler, or the program or the rows do not suit. Throws a GenerationError.
  static std::optional<RowKernel> plan(const GridJob& job, const Program& program, RowLayout layout);

  const std::vector<RowSource>& sources() const { return sources_; }
  /// Whether it can compute these cells of a row.
  bool takes(Index begin, Index end) const;

  /// Memory that all workers read, and that each needs for itself.
  std::size_t shared_bytes() const { return numbers() * (sizeof(double) + sizeof(float)); }
  std::size_t scratch_bytes() const { return 2 * addresses() * sizeof(void*); }
  void prepare(const double* uniforms, std::byte* shared) const;

  /// Rows that lie a constant distance apart.
  class Run {
   public:
    Run(const RowKernel& kernel, const std::byte* shared, std::byte* scratch);

    /// `cells` is where the first row has the index 0. The pitch counts bytes.
    void read(std::size_t source, const void* cells, Index pitch) {
      sources_[source] = cells;
      pitches_[source] = pitch;
    }
    /// The same for cells of an input that are needed later.
    void fetch(std::size_t input, const void* cells, Index pitch) {
      read(kernel_.sources_.size() + input, cells, pitch);
    }
    /// Computes the rows of `cells`, which has one plane, and whose first cell is the whole grid's `global`.
    void compute(const Box3& cells, Index3 global, const Watch& watch);

    void* targets[most_outputs]{};
    Index target_pitch = 0;  ///< in cells
    bool streams = false;
    int sharing = 1;  ///< the runs among which the fetching of a row is shared

   private:
    std::pair<Index, Index> streamed_part(Index begin, Index end) const;

    const RowKernel& kernel_;
    const double* doubles_;
    const void** sources_;
    long long* pitches_;
  };

 private:
  std::size_t numbers() const { return uniforms_ + ghost_numbers_.size(); }
  std::size_t addresses() const { return sources_.size() + inputs_; }

  std::shared_ptr<void> function_;
  std::vector<RowSource> sources_;
  std::vector<double> ghost_numbers_;
  std::size_t uniforms_ = 0, inputs_ = 0;
  Index lanes_ = 0, length_ = 0;
  Index before_ = 0, after_ = 0;  ///< the reach towards the faces that it resolves
  int row_axis_ = 0;
  std::vector<Type> streamed_;  ///< the outputs, if they may go past the caches
};

/// One pass by a RowKernel. Null if there is none.
OperationPtr plan_generated_rows(const GridJob& job, const Program& program);

}  // namespace tessella::detail
