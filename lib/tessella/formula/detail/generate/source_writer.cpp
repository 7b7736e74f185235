#include "tessella/formula/detail/generate/source_writer.hpp"

#include <algorithm>
#include <utility>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {

std::string SourceWriter::c_type(Type type) {
  constexpr const char* names[] = {"unsigned char",      "signed char", "unsigned char", "short",
                                   "unsigned short",     "int",         "unsigned",      "long long",
                                   "unsigned long long", "float",       "double"};
  return names[static_cast<int>(type)];
}

std::string SourceWriter::uniform_name(int number, bool wide) { return text(wide ? "double" : "float", number, "_"); }

std::string SourceWriter::named(const std::string& type, const std::string& expression) {
  const auto [place, added] = names_.try_emplace(type + expression, text("v", names_.size()));
  if (added) body_ += text("const ", type, " ", place->second, " = ", expression, ";\n");
  return place->second;
}

std::string SourceWriter::take_statements() {
  names_.clear();
  return std::exchange(body_, {});
}

std::vector<std::string> SourceWriter::outputs_at(const Index3& cell) {
  Registers registers(program_.registers);
  for (const Instruction& instruction : program_.instructions)
    registers[instruction.result] = named(real(instruction.wide), value(instruction, cell, registers));
  std::vector<std::string> values;
  values.reserve(program_.outputs.size());
  for (const Output& output : program_.outputs) values.push_back(operand(output.value, output.wide, cell, registers));
  return values;
}

/// Uniforms of one node share a name.
std::string SourceWriter::uniform(int number, bool wide) {
  const std::vector<int>& nodes = program_.uniforms;
  const auto first = static_cast<int>(std::ranges::find(nodes, nodes[number]) - nodes.begin());
  used_uniforms_.emplace(first, wide);
  return uniform_name(first, wide);
}

std::string SourceWriter::operand(const Operand& operand, bool wide, const Index3& cell, const Registers& registers) {
  if (operand.kind == Operand::Kind::reg) return registers[operand.number];
  return operand.kind == Operand::Kind::read ? load(program_.reads[operand.number], cell)
                                             : uniform(operand.number, wide);
}

std::string SourceWriter::sum(const Instruction& instruction, const Index3& cell, const Registers& registers) {
  const auto [terms, inner, weights] = instruction.sum;
  const bool wide = instruction.wide;
  std::string total = real(wide) + "{}";
  for (int i = 0; i < terms; ++i) {
    const std::string term = operand(program_.terms[instruction.first_term + i], wide, cell, registers);
    const int sign = program_.unit_signs[weights + i];
    total = named(real(wide), sign != 0 ? text(total, sign > 0 ? " + " : " - ", term)
                                        : text("fma(", uniform(weights + i, wide), ", ", term, ", ", total, ")"));
    if (i + 1 == inner) total = named(real(wide), text(total, " * ", uniform(weights + terms, wide)));
  }
  return total + " + " + uniform(weights + terms + 1, wide);
}

std::string SourceWriter::value(const Instruction& instruction, const Index3& cell, const Registers& registers) {
  if (instruction.op == Op::sum) return sum(instruction, cell, registers);
  if (instruction.op == Op::index) return global_index(instruction.axis, cell);
  std::vector<std::string> operands;
  for (const Operand& given : instruction.operands) {
    if (given.kind != Operand::Kind::none) operands.push_back(operand(given, instruction.wide, cell, registers));
  }
  if (instruction.op == Op::narrow) return converted(false, operands[0]);
  if (instruction.op == Op::random) return random(operands[0], cell);
  used_ops_.insert(instruction.op);
  return text("op", static_cast<int>(instruction.op), "(", joined(operands), ")");
}

}  // namespace tessella::detail
