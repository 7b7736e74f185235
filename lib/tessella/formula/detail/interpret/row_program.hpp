#pragma once

#include <map>

#include "tessella/formula/detail/interpret/row_ops.hpp"
#include "tessella/formula/detail/ir/program.hpp"
#include "tessella/stencil/detail/linear/row_sums.hpp"

namespace tessella::detail {

/// A program on the host. Each instruction is a vector loop over a part of a row, between buffers that stay in the
/// first-level cache, so memory is crossed once.
class RowProgram {
 public:
  struct Row {
    Index3 cell;  ///< the first, in logical order
    Index count;
    void* const* targets;  ///< for each output
    bool streams;
    Watch watch;
    /// Memory to fetch meanwhile: `count` cells from an address of each input.
    std::span<const void*> upcoming;
    Statistics* statistics = nullptr;
  };

  RowProgram(const GridJob& job, const Program& program);

  /// The most cells of a Row.
  Index longest() const { return is_one_sum_ ? 8 * buffered : buffered; }
  /// Memory that all workers read, and that each needs for itself.
  std::size_t shared_bytes() const { return shared_bytes_; }
  std::size_t scratch_bytes() const { return scratch_bytes_; }

  void prepare(const double* uniforms, std::byte* shared) const;
  /// Returns the table that the caller points to each read's cells, before each `compute`.
  const void** begin(std::byte* shared, std::byte* scratch) const;
  void compute(const std::byte* shared, std::byte* scratch, const Row& row) const;
  /// A program that is one weighted sum can take many rows at once.
  bool is_one_sum() const { return is_one_sum_; }
  void compute_sums(const std::byte* shared, std::byte* scratch, const Row& first, const RowRun& run) const;

 private:
  static constexpr Index buffered = 512;
  static constexpr std::size_t row_bytes = buffered * sizeof(double) + 64;

  /// An instruction with its operands as places in the table of rows: reads, then registers, then uniforms.
  struct Action {
    Instruction instruction;
    RowOp op;
    std::vector<int> rows;
    std::size_t constants;  ///< where its weights or its seed are
    int output;             ///< that it writes itself, or -1
  };
  struct Result {
    int row;  ///< -1 if an action writes it
    bool wide;
  };

  int place(const Operand& operand, bool wide);
  std::size_t uniform_row(int number) const { return shared_bytes_ - (number + 1) * row_bytes; }
  void let_sums_write_outputs();
  void store(const void* const* rows, const Row& row) const;

  GridJob job_;
  int first_register_;
  int first_uniform_;
  std::map<std::pair<int, bool>, int> uniforms_;  ///< the row of each uniform, in each precision that is used
  std::vector<Action> actions_;
  std::vector<Result> outputs_;
  bool is_one_sum_ = false;
  std::size_t most_terms_ = 0;
  std::size_t shared_bytes_ = 0;
  std::size_t table_bytes_ = 0;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace tessella::detail
