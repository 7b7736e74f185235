#include "tessella/formula/detail/generate/source_writer.hpp"

#include <utility>

#include "tessella/core/detail/text.hpp"
#include "tessella/formula/detail/interpret/evaluator.hpp"

namespace tessella::detail {
namespace {

#define TESSELLA_QUOTE_EXPANDED(...) #__VA_ARGS__
#define TESSELLA_QUOTE(...) TESSELLA_QUOTE_EXPANDED(__VA_ARGS__)

constexpr const char* prelude = TESSELLA_QUOTE(TESSELLA_RANDOM_FUNCTIONS(__device__ inline)) R"(
template <class T, int N> struct alignas(sizeof(T) * N) Pack { T v[N]; };
template <class To, class T> __device__ inline To whole(T value, To low, To high) {
  const T rounded = rint(value);
  return value != value ? To(0) : (rounded >= T(high) ? high : (rounded <= T(low) ? low : To(rounded)));
}
)";

}  // namespace

std::string SourceWriter::c_type(Type type) {
  constexpr const char* names[] = {"unsigned char",      "signed char", "unsigned char", "short",
                                   "unsigned short",     "int",         "unsigned",      "long long",
                                   "unsigned long long", "float",       "double"};
  return names[static_cast<int>(type)];
}
std::string SourceWriter::head(Index threads) const {
  const std::size_t inputs = std::max<std::size_t>(1, job_.inputs.size());
  std::string code = prelude;
  for (const Op op : used_ops_) {
    code += text("template <class T> __device__ inline T op", static_cast<int>(op), "(T a, T b = 0, T c = 0) { return ",
                 info_of(op).source, "; }\n");
  }
  code += text(
      "struct Args { long long begin[3], end[3], blocks[3], planes; double* partials; const double* uniforms; ",
      "long long *first, tick, origin[3], seam[3], jump[3]; const void* in[", inputs, "]; void* out[",
      job_.outputs.size(), "]; double faces[", inputs, "][6]; };\n",
      "__device__ inline int3 block_of(const Args& a, unsigned number) {\n",
      "const unsigned row = number / unsigned(a.blocks[2]), plane = row / unsigned(a.blocks[1]);\n",
      "return {int(plane), int(row - plane * unsigned(a.blocks[1])), int(number - row * unsigned(a.blocks[2]))}; }\n",
      "extern \"C\" __global__ void __launch_bounds__(", threads, ") formula(const Args a) {\n");
  for (const auto& [number, wide] : used_uniforms_)
    code += text("const ", real(wide), " ", real(wide), number, "_ = __ldg(a.uniforms + ", number, ");\n");
  return code;
}

std::string SourceWriter::named(const std::string& type, const std::string& expression) {
  const auto [place, added] = names_.try_emplace(type + expression, text("v", names_.size()));
  if (added) body_ += text("const ", type, " ", place->second, " = ", expression, ";\n");
  return place->second;
}

std::string SourceWriter::take_statements() {
  names_.clear();
  return std::exchange(body_, {});
}

std::string SourceWriter::ghost(const Read& read, int axis, bool high, const std::string& value,
                                const std::string& distance) const {
  // Of a face whose value is 1, as the values themselves are arguments.
  const auto [sign, shift, slope] = face_map(edges(read.field, axis).rule(high), 1);
  const std::string type = real(read.wide);
  const std::string face = text("a.faces[", read.field, "][", 2 * axis + (high ? 1 : 0), "]");
  if (shift == 0 && slope == 0) return value;
  const std::string factor = slope != 0 ? text("fabs(double(", distance, "))") : text(shift);
  return text(type, "(", face, " * ", factor, ")", sign == 0 ? "" : (sign > 0 ? " + " : " - ") + value);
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

/// The place is an argument, so that the ranks share their kernels.
std::string SourceWriter::global_index(int logical, const Index3& cell) {
  std::string own = index(order_.inverse().logical[logical], cell);
  const Index length = job_.placement.whole[logical];
  if (job_.shape[logical] == length) return own;
  return named(
      length < highest<int> ? "int" : "long long",
      text(own, " + a.origin[", logical, "] + (", own, " >= a.seam[", logical, "] ? a.jump[", logical, "] : 0)"));
}

std::string SourceWriter::uniform(int number, bool wide) {
  used_uniforms_.emplace(number, wide);
  return text(real(wide), number, "_");
}

std::string SourceWriter::operand(const Operand& operand, bool wide, const Index3& cell, const Registers& registers) {
  if (operand.kind == Operand::Kind::reg) return registers[operand.number];
  return operand.kind == Operand::Kind::read ? load(program_.reads[operand.number], cell)
                                             : uniform(operand.number, wide);
}

std::string SourceWriter::sum(const Instruction& instruction, const Index3& cell, const Registers& registers) {
  const auto [terms, inner, weights] = instruction.sum;
  const bool wide = instruction.wide;
  std::string total = real(wide) + "(0)";
  for (int i = 0; i < terms; ++i) {
    const std::string term = operand(program_.terms[instruction.first_term + i], wide, cell, registers);
    total = named(real(wide), text("fma(", uniform(weights + i, wide), ", ", term, ", ", total, ")",
                                   i + 1 == inner ? " * " + uniform(weights + terms, wide) : ""));
  }
  return total + " + " + uniform(weights + terms + 1, wide);
}

std::string SourceWriter::value(const Instruction& instruction, const Index3& cell, const Registers& registers) {
  const auto along = [&](int logical) { return global_index(logical, cell); };
  if (instruction.op == Op::sum) return sum(instruction, cell, registers);
  if (instruction.op == Op::index) return along(instruction.axis);
  std::vector<std::string> operands;
  for (const Operand& given : instruction.operands) {
    if (given.kind != Operand::Kind::none) operands.push_back(operand(given, instruction.wide, cell, registers));
  }
  if (instruction.op == Op::narrow) return operands[0];
  if (instruction.op == Op::random) {
    const Index3 numbers = numbering(job_.placement.whole);
    return text("random_cell(", operands[0], ", ", along(0), " * ", numbers[0], "LL + ", along(1), " * ", numbers[1],
                "LL + ", along(2), ")");
  }
  used_ops_.insert(instruction.op);
  return text("op", static_cast<int>(instruction.op), "(", joined(operands), ")");
}

}  // namespace tessella::detail
