#include <map>
#include <set>

#include "tessella/core/detail/text.hpp"
#include "tessella/formula/detail/generate/cuda_writer.hpp"
#include "tessella/formula/detail/generate/generated.hpp"
#include "tessella/formula/detail/interpret/evaluator.hpp"

// Writes the kernel for one pass, in which a thread loads all that its cells read.
namespace tessella::detail {
namespace {

/// A reducing kernel has few blocks, each of which does the work of many. It ends by merging its threads' statistics.
constexpr const char* reduction_begin =
    R"(double sum = 0, squares = 0, cells = 0, non_zero = 0; Real least = Real(1) / 0, most = -least;
const unsigned all_blocks = a.blocks[0] * a.blocks[1] * a.blocks[2];
for (unsigned block = blockIdx.x; block < all_blocks; block += gridDim.x) [&] {
int seen = 0, seen_non_zero = 0;
const auto accumulate = [&](Real value) {
  sum += value; squares = fma(double(value), double(value), squares); least = fmin(least, value); most = fmax(most, value);
  ++seen; seen_non_zero += value != 0; };
)";
constexpr const char* reduction_end = R"(cells += seen; non_zero += seen_non_zero; }();
__shared__ double parts[6][256];
const int threads = blockDim.x * blockDim.y * blockDim.z, own = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
parts[0][own] = sum; parts[1][own] = squares; parts[2][own] = least; parts[3][own] = most; parts[4][own] = cells; parts[5][own] = non_zero;
__syncthreads();
for (int kind = own; kind < 6; kind += threads) {
  double total = parts[kind][0];
  for (int i = 1; i < threads; ++i)
    total = kind == 2 ? fmin(total, parts[2][i]) : (kind == 3 ? fmax(total, parts[3][i]) : total + parts[kind][i]);
  a.partials[6 * blockIdx.x + kind] = total;
}
)";

class Writer final : public CudaWriter {
 public:
  Writer(const GridJob& job, const Program& program, const KernelShape& shape)
      : CudaWriter(job, program, job.order),
        shape_(shape),
        strides_(numbering(lengths_)),
        reach_(job.order(reach_of(program.reads))) {}

  std::string source() {
    std::vector<std::map<Index, std::string>> results(program_.outputs.size());
    each_cell({{}, shape_.cells}, [&](const Index3& cell) {
      const std::vector<std::string> values = outputs_at(cell);
      for (std::size_t i = 0; i < results.size(); ++i) results[i][dot(cell, numbering(shape_.cells))] = values[i];
    });
    for (std::size_t i = 0; i < results.size(); ++i) store(i, results[i]);

    const bool reduces = job_.reduced_output >= 0;
    std::string code = text(head(volume(shape_.threads)), "typedef ",
                            volume(lengths_ + Index3{8, 8, 8}) < 0x7f000000 ? "int" : "long long", " I;\n");
    if (reduces)
      code += text("typedef ", real(job_.outputs[job_.reduced_output] == Type::float64), " Real;\n", reduction_begin);
    code += text("const int3 b = block_of(a, ", reduces ? "block" : "blockIdx.x", ");\n");
    for (int axis = 0; axis < 3; ++axis) {
      code += text("const I p", axis, " = I(a.begin[", axis, "]) + (I(b.", "xyz"[axis], ") * ", shape_.threads[axis],
                   " + I(threadIdx.", "zyx"[axis], ")) * ", shape_.cells[axis], ";\nif (p", axis, " >= I(a.end[", axis,
                   "])) return;\n");
    }
    return code + body_ + (reduces ? reduction_end : "") + "}\n";
  }

 private:
  std::string index(int axis, const Index3& cell) override { return text("(p", axis, " + ", cell[axis], ")"); }

  /// The index `step` cells on. A thread's cells beyond the box are not stored, and read as its last cell does.
  std::string position(int axis, Index step) {
    const std::string index = text("p", axis, " + ", step);
    const bool whole_threads = order_(job_.box).extent(axis) % shape_.cells[axis] == 0;
    return named("I", step < reach_.end[axis] || whole_threads
                          ? index
                          : text("min(", index, ", I(a.end[", axis, "] + ", reach_.end[axis] - 2, "))"));
  }

  bool may_leave(int axis, Index step) const { return step < 0 || step >= (axis == 2 ? shape_.cells[2] : 1); }
  std::string leaves(int axis, Index step) {
    return text(position(axis, step), step < 0 ? " < 0" : text(" >= ", lengths_[axis]));
  }

  /// The index of the cell that stands for it. The reach is shorter than the axis, so one reflection is enough.
  std::string folded(int field, int axis, Index step) {
    std::string index = position(axis, step);
    if (!may_leave(axis, step)) return index;
    const FaceImage image = edges(field, axis).image(step >= 0);
    const std::string inside = image.step > 0 ? text(index, " + ", image.offset)
                                              : text("I(", image.offset, image.step < 0 ? "LL - " + index : "", ")");
    return named("I", text(leaves(axis, step), " ? ", inside, " : ", index));
  }

  std::string load(const Read& read, const Index3& cell) override {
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
      const Rule rule = edges(read.field, axis).rule(step[axis] >= 0);
      if (!may_leave(axis, step[axis]) || rule <= Rule::periodic) continue;
      const std::string distance = text(folded(read.field, axis, step[axis]), " - ", position(axis, step[axis]));
      value = named(type, text(leaves(axis, step[axis]), " ? ", ghost(read, axis, step[axis] >= 0, value, distance),
                               " : ", value));
    }
    return value;
  }

  static std::string stored_as(const std::string& value, Type type) {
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
        body_ += text(" r.v[", x, "] = ", stored_as(value, type), "; poison = fma(", value,
                      ", decltype(poison)(0), poison);");
        if (static_cast<int>(output) == job_.reduced_output) body_ += text(" accumulate(r.v[", x, "]);");
      }
      body_ += text(" *(", pack, "*)((", c_type(type), "*)a.out[", output, "] + ((p0 + ", row[0], ") * I(", strides_[0],
                    ") + (p1 + ", row[1], ") * I(", strides_[1], ") + p2)) = r; }\n");
    });
    if (is_float(type))
      body_ += text("if (poison != 0 && a.first && a.tick < a.first[", output, "]) a.first[", output, "] = a.tick;\n");
    body_ += "}\n";
  }

  KernelShape shape_;
  Index3 strides_;
  Box3 reach_;
};

}  // namespace

std::string kernel_source(const GridJob& job, const Program& program, const KernelShape& shape) {
  return Writer(job, program, shape).source();
}

}  // namespace tessella::detail
