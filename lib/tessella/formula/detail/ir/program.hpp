#pragma once

#include <vector>

#include "tessella/formula/detail/ir/graph.hpp"

// The graph as a list of instructions, which every evaluator follows to the letter.
namespace tessella::detail {

inline constexpr int most_registers = 256;

struct Operand {
  enum class Kind : std::uint8_t { none, reg, uniform, read };

  Kind kind = Kind::none;
  int number = 0;
};

struct Instruction {
  Op op = Op::add;
  bool wide = true;  ///< the result's precision, and but for `narrow` the operands'
  int result = 0;    ///< a register that no operand is in
  Operand operands[3]{};
  int axis = 0;
  WeightedSum sum{};
  int first_term = 0;
};

struct Output {
  Operand value;
  bool wide;
};

struct Program {
  std::vector<Instruction> instructions;
  std::vector<Operand> terms;
  std::vector<Read> reads;
  std::vector<int> uniforms;    ///< their nodes in the graph
  std::vector<int> unit_signs;  ///< for each uniform: 1 or -1 if it is that constant, else 0
  std::vector<Output> outputs;
  int registers = 0;

  /// Whether it is one weighted sum of reads.
  bool is_linear() const;
  /// Whether a value depends on its cell's index.
  bool uses_position() const;
};

/// The strides of the row-major cell numbers that `random` uses.
inline Index3 numbering(const Index3& shape) { return {shape[1] * shape[2], shape[2], 1}; }

struct Root {
  int node;
  bool wide;
};

/// The cells that a program is right for. A regular one reads no face whose value varies, and holds no point source.
enum class Coverage : std::uint8_t { all, regular };

/// Pointwise arithmetic is kept as written. A sum that reads neighbours becomes one instruction, whose weights are
/// added to the graph. Its uniforms begin with those that are given, so that two programs can share their values.
Program compile(Graph& graph, const std::vector<Root>& roots, Coverage coverage = Coverage::all,
                const std::vector<int>& uniforms = {});

}  // namespace tessella::detail
