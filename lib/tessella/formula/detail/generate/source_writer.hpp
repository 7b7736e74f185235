#pragma once

#include <map>
#include <set>

#include "tessella/formula/detail/ir/program.hpp"

namespace tessella::detail {

/// Whether the grid's rows, and those of the job's box, consist of whole packs of so many cells.
inline bool has_whole_packs(const GridJob& job, const Order& order, Index pack) {
  const int axis = order.logical[2];
  return job.shape[axis] % pack == 0 && job.box.begin[axis] % pack == 0 && job.box.end[axis] % pack == 0;
}

/// Writes a program as straight-line Cuda code for the cells of one thread. Each expression is named once, so
/// neighbouring cells share their indices and loads. Cells count from the thread's first, in the order of `order`.
class SourceWriter {
 public:
  virtual ~SourceWriter() = default;

 protected:
  SourceWriter(const GridJob& job, const Program& program, const Order& order)
      : job_(job), program_(program), order_(order), lengths_(order(job.shape)) {}

  virtual std::string load(const Read& read, const Index3& cell) = 0;
  /// The cell's index in the job's grid.
  virtual std::string index(int axis, const Index3& cell) = 0;

  /// The value of each output.
  std::vector<std::string> outputs_at(const Index3& cell);
  std::string named(const std::string& type, const std::string& expression);
  /// Ends the scope of the names, and returns the statements since the last call.
  std::string take_statements();
  /// The kernel up to its opening brace and the uniforms that it uses.
  std::string head(Index threads) const;

  const AxisEdges& edges(int field, int axis) const { return job_.inputs[field].edges.axes[order_.logical[axis]]; }
  /// What a face that does not merely copy makes of `value`, which lies `distance` from the ghost cell.
  std::string ghost(const Read& read, int axis, bool high, const std::string& value, const std::string& distance) const;

  static std::string c_type(Type type);
  static std::string real(bool wide) { return wide ? "double" : "float"; }

  const GridJob& job_;
  const Program& program_;
  Order order_;
  Index3 lengths_;
  std::string body_;

 private:
  using Registers = std::vector<std::string>;
  /// The same in the whole grid.
  std::string global_index(int logical, const Index3& cell);
  std::string uniform(int number, bool wide);
  std::string operand(const Operand& operand, bool wide, const Index3& cell, const Registers& registers);
  std::string sum(const Instruction& instruction, const Index3& cell, const Registers& registers);
  std::string value(const Instruction& instruction, const Index3& cell, const Registers& registers);

  std::map<std::string, std::string> names_;
  std::set<Op> used_ops_;
  std::set<std::pair<int, bool>> used_uniforms_;
};

}  // namespace tessella::detail
