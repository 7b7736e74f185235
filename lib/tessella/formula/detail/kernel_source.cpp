#include <map>
#include <set>

#include "tessella/core/detail/text.hpp"
#include "tessella/formula/detail/evaluator.hpp"
#include "tessella/formula/detail/generated.hpp"

// Writes straight-line code for all the cells of a thread. Each index and each load is named once, so neighbouring
// cells share them.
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

std::string c_type(Type type) {
  constexpr const char* names[] = {"unsigned char",      "signed char", "unsigned char", "short",
                                   "unsigned short",     "int",         "unsigned",      "long long",
                                   "unsigned long long", "float",       "double"};
  return names[static_cast<int>(type)];
}
std::string real(bool wide) { return wide ? "double" : "float"; }

class Writer {
 public:
  Writer(const GridJob& job, const Program& program, const KernelShape& shape)
      : job_(job),
        program_(program),
        shape_(shape),
        lengths_(job.order(job.shape)),
        strides_(numbering(lengths_)),
        reach_(job.order(reach_of(program.reads))) {}

  std::string source() {
    std::vector<std::map<Index, std::string>> results(program_.outputs.size());
    const Box3 cells{{}, shape_.cells};
    each_cell(cells, [&](const Index3& cell) {
      std::vector<std::string> registers(program_.registers);
      for (const Instruction& instruction : program_.instructions) {
        registers[instruction.result] = named(real(instruction.wide), value(instruction, cell, registers));
      }
      for (std::size_t i = 0; i < results.size(); ++i) {
        results[i][dot(cell, numbering(shape_.cells))] =
            operand(program_.outputs[i].value, program_.outputs[i].wide, cell, registers);
      }
    });
    for (std::size_t i = 0; i < results.size(); ++i) store(i, results[i]);
    return head() + body_ + "}\n";
  }

 private:
  std::string head() const {
    const std::size_t inputs = std::max<std::size_t>(1, job_.inputs.size());
    std::string code =
        text(prelude, "typedef ", volume(lengths_ + Index3{8, 8, 8}) < 0x7f000000 ? "int" : "long long", " I;\n");
    for (const Op op : used_ops_) {
      code += text("template <class T> __device__ inline T op", static_cast<int>(op),
                   "(T a, T b = 0, T c = 0) { return ", info_of(op).source, "; }\n");
    }
    code += text(
        "struct Args { long long begin[3], end[3], across, down; const double* uniforms; long long *first, tick; const "
        "void* in[",
        inputs, "]; void* out[", job_.outputs.size(), "]; double faces[", inputs, "][6]; };\n",
        "extern \"C\" __global__ void __launch_bounds__(", volume(shape_.threads), ") formula(const Args a) {\n",
        "const unsigned row = blockIdx.x / unsigned(a.across), plane = row / unsigned(a.down);\n");
    const char* blocks[] = {"plane", "row - plane * unsigned(a.down)", "blockIdx.x - row * unsigned(a.across)"};
    for (int axis = 0; axis < 3; ++axis) {
      code += text("const I p", axis, " = I(a.begin[", axis, "]) + (I(", blocks[axis], ") * ", shape_.threads[axis],
                   " + I(threadIdx.", "zyx"[axis], ")) * ", shape_.cells[axis], ";\nif (p", axis, " >= I(a.end[", axis,
                   "])) return;\n");
    }
    return code;
  }

  std::string named(const std::string& type, const std::string& expression) {
    const auto [place, added] = names_.try_emplace(type + expression, text("v", names_.size()));
    if (added) body_ += text("const ", type, " ", place->second, " = ", expression, ";\n");
    return place->second;
  }

  /// The index `step` cells on. A thread's cells beyond the box are not stored, and read as its last cell does.
  std::string position(int axis, Index step) {
    const std::string index = text("p", axis, " + ", step);
    const bool whole_threads = lengths_[axis] % shape_.cells[axis] == 0 && (axis == 2 || !job_.piece);
    return named("I", step < reach_.end[axis] || whole_threads
                          ? index
                          : text("min(", index, ", I(a.end[", axis, "] + ", reach_.end[axis] - 2, "))"));
  }

  const AxisEdges& edges(int field, int axis) const { return job_.inputs[field].edges.axes[job_.order.logical[axis]]; }
  bool may_leave(int axis, Index step) const { return step < 0 || step >= (axis == 2 ? shape_.cells[2] : 1); }
  std::string leaves(int axis, Index step) {
    return text(position(axis, step), step < 0 ? " < 0" : text(" >= ", lengths_[axis]));
  }

  /// The index of the cell that stands for it. The reach is shorter than the axis, so one reflection is enough.
  std::string folded(int field, int axis, Index step) {
    std::string index = position(axis, step);
    if (!may_leave(axis, step) || edges(field, axis).low == Rule::exists) return index;
    const AxisEdges& edge = edges(field, axis);
    const Rule rule = step < 0 ? edge.low : edge.high;
    const Index outside = step < 0 ? -1 : edge.length;
    const Index image = edge.step(outside, rule == Rule::constant ? Rule::nearest : rule);
    std::string inside = text("I(", image, ")");
    if (rule == Rule::periodic) {
      inside = text(index, " + ", image - outside);
    } else if (rule != Rule::nearest && rule != Rule::constant) {
      inside = text("I(", image + outside, "LL - ", index, ")");
    }
    return named("I", text(leaves(axis, step), " ? ", inside, " : ", index));
  }

  std::string load(const Read& read, const Index3& cell) {
    const Index3 step = cell + job_.order(read.offset);
    const std::string stored = c_type(job_.inputs[read.field].type);
    const std::string type = real(read.wide);
    const std::string row = named(
        stored + "*", text("(const ", stored, "*)a.in[", read.field, "] + (", folded(read.field, 0, step[0]), " * I(",
                           strides_[0], ") + ", folded(read.field, 1, step[1]), " * I(", strides_[1], "))"));
    const std::string pack = text("Pack<", stored, ", ", shape_.cells[2], ">");
    std::string value = may_leave(2, step[2])
                            ? text("__ldg(", row, " + ", folded(read.field, 2, step[2]), ")")
                            : text(named(pack, text("*(const ", pack, "*)(", row, " + p2)")), ".v[", step[2], "]");
    value = named(type, value);
    for (const int axis : job_.order.inverse().logical) {
      const Rule rule = step[axis] < 0 ? edges(read.field, axis).low : edges(read.field, axis).high;
      if (!may_leave(axis, step[axis]) || rule <= Rule::periodic || rule == Rule::exists) continue;
      const std::string face = text("a.faces[", read.field, "][", 2 * axis + (step[axis] < 0 ? 0 : 1), "]");
      std::string ghost = text(type, "(", face, ")");
      if (rule == Rule::dirichlet) ghost = text(type, "(2 * ", face, ") - ", value);
      if (rule == Rule::neumann) {
        ghost = text(type, "(", face, " * fabs(double(", folded(read.field, axis, step[axis]), " - ",
                     position(axis, step[axis]), "))) + ", value);
      }
      value = named(type, text(leaves(axis, step[axis]), " ? ", ghost, " : ", value));
    }
    return value;
  }

  std::string uniform(int number, bool wide) { return named(real(wide), text("__ldg(a.uniforms + ", number, ")")); }

  std::string operand(const Operand& operand, bool wide, const Index3& cell,
                      const std::vector<std::string>& registers) {
    if (operand.kind == Operand::Kind::reg) return registers[operand.number];
    return operand.kind == Operand::Kind::read ? load(program_.reads[operand.number], cell)
                                               : uniform(operand.number, wide);
  }

  std::string sum(const Instruction& instruction, const Index3& cell, const std::vector<std::string>& registers) {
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

  std::string value(const Instruction& instruction, const Index3& cell, const std::vector<std::string>& registers) {
    const auto index = [&](int logical) {
      const int axis = job_.order.inverse().logical[logical];
      return text("(p", axis, " + ", cell[axis], ")");
    };
    if (instruction.op == Op::sum) return sum(instruction, cell, registers);
    if (instruction.op == Op::index) return index(instruction.axis);
    std::vector<std::string> operands;
    for (const Operand& given : instruction.operands) {
      if (given.kind != Operand::Kind::none) operands.push_back(operand(given, instruction.wide, cell, registers));
    }
    if (instruction.op == Op::narrow) return operands[0];
    if (instruction.op == Op::random) {
      const Index3 numbers = numbering(job_.shape);
      return text("random_cell(", operands[0], ", ", index(0), " * ", numbers[0], "LL + ", index(1), " * ", numbers[1],
                  "LL + ", index(2), ")");
    }
    used_ops_.insert(instruction.op);
    return text("op", static_cast<int>(instruction.op), "(", joined(operands), ")");
  }

  static std::string converted(const std::string& value, Type type) {
    if (type == Type::boolean) return value + " != 0";
    if (is_float(type)) return text(c_type(type), "(", value, ")");
    const long double high = stored_value(type, highest<double>);
    return text("whole<", c_type(type), ">(", value, ", ", is_signed_integer(type) ? text(-high, "LL - 1") : "0", ", ",
                high, "ULL)");
  }

  void store(std::size_t output, const std::map<Index, std::string>& values) {
    const Type type = job_.outputs[output];
    const std::string pack = text("Pack<", c_type(type), ", ", shape_.cells[2], ">");
    body_ += text("{ ", real(program_.outputs[output].wide), " poison = 0;\n");
    each_row({{}, shape_.cells}, [&](const Index3& row) {
      body_ += text("if (p0 + ", row[0], " < I(a.end[0]) && p1 + ", row[1], " < I(a.end[1])) { ", pack, " r;");
      for (Index x = 0; x < shape_.cells[2]; ++x) {
        const std::string& value = values.at(dot(row, numbering(shape_.cells)) + x);
        body_ += text(" r.v[", x, "] = ", converted(value, type), "; poison = fma(", value,
                      ", decltype(poison)(0), poison);");
      }
      body_ += text(" *(", pack, "*)((", c_type(type), "*)a.out[", output, "] + ((p0 + ", row[0], ") * I(", strides_[0],
                    ") + (p1 + ", row[1], ") * I(", strides_[1], ") + p2)) = r; }\n");
    });
    if (is_float(type))
      body_ += text("if (poison != 0 && a.first && a.tick < a.first[", output, "]) a.first[", output, "] = a.tick;\n");
    body_ += "}\n";
  }

  const GridJob& job_;
  const Program& program_;
  KernelShape shape_;
  Index3 lengths_;
  Index3 strides_;
  Box3 reach_;
  std::map<std::string, std::string> names_;
  std::set<Op> used_ops_;
  std::string body_;
};

}  // namespace

std::string kernel_source(const GridJob& job, const Program& program, const KernelShape& shape) {
  return Writer(job, program, shape).source();
}

}  // namespace tessella::detail
