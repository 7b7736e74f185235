#pragma once

#include <map>
#include <set>

#include "tessella/formula/detail/ir/program.hpp"

#define TESSELLA_QUOTE_EXPANDED(...) #__VA_ARGS__
#define TESSELLA_QUOTE(...) TESSELLA_QUOTE_EXPANDED(__VA_ARGS__)

namespace tessella::detail {

/// A longer program takes more time to compile than it can save.
inline bool is_short_enough(const Program& program) {
  return program.instructions.size() + program.terms.size() <= 1500;
}

/// Writes a program as straight-line C++, for a GPU thread's cells or for a vector of the host. Each expression is
/// named once, so neighbouring cells share their indices and loads. Cells count from the first, in the order of
/// `order`.
class SourceWriter {
 public:
  virtual ~SourceWriter() = default;

 protected:
  SourceWriter(const GridJob& job, const Program& program, const Order& order)
      : job_(job), program_(program), order_(order) {}

  /// The type of a value.
  virtual std::string real(bool wide) const = 0;
  virtual std::string converted(bool wide, const std::string& value) const = 0;
  virtual std::string load(const Read& read, const Index3& cell) = 0;
  /// The cell's index in the whole grid.
  virtual std::string global_index(int logical, const Index3& cell) = 0;
  virtual std::string random(const std::string& seed, const Index3& cell) = 0;

  /// The value of each output. The source must define `fma`, the `used_uniforms_`, and `op<number>` for the
  /// `used_ops_`.
  std::vector<std::string> outputs_at(const Index3& cell);
  std::string named(const std::string& type, const std::string& expression);
  /// Ends the scope of the names, and returns the statements since the last call.
  std::string take_statements();

  const AxisEdges& edges(int field, int axis) const { return job_.inputs[field].edges.axes[order_.logical[axis]]; }
  static std::string c_type(Type type);
  static std::string uniform_name(int number, bool wide);

  const GridJob& job_;
  const Program& program_;
  Order order_;
  std::string body_;
  std::set<Op> used_ops_;
  std::set<std::pair<int, bool>> used_uniforms_;

 private:
  using Registers = std::vector<std::string>;
  std::string uniform(int number, bool wide);
  std::string operand(const Operand& operand, bool wide, const Index3& cell, const Registers& registers);
  std::string sum(const Instruction& instruction, const Index3& cell, const Registers& registers);
  std::string value(const Instruction& instruction, const Index3& cell, const Registers& registers);

  std::map<std::string, std::string> names_;
};

}  // namespace tessella::detail
