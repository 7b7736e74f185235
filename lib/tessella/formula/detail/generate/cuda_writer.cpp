#include "tessella/formula/detail/generate/cuda_writer.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"
#include "tessella/formula/detail/generate/generated.hpp"

namespace tessella::detail {
namespace {

constexpr const char* prelude = TESSELLA_QUOTE(TESSELLA_RANDOM_FUNCTIONS(__device__ inline)) R"(
template <class T, int N> struct alignas(sizeof(T) * N) Pack { T v[N]; };
template <class To, class T> __device__ inline To whole(T value, To low, To high) {
  const T rounded = rint(value);
  return value != value ? To(0) : (rounded >= T(high) ? high : (rounded <= T(low) ? low : To(rounded)));
}
)";

}  // namespace

std::string CudaWriter::head(Index threads) const {
  const std::size_t inputs = std::max<std::size_t>(1, job_.inputs.size());
  std::string code = prelude;
  for (const Op op : used_ops_) {
    code += text("template <class T> __device__ inline T op", static_cast<int>(op), "(T a, T b = 0, T c = 0) { return ",
                 info_of(op).source, "; }\n");
  }
  code += text(
      "struct Args { long long begin[3], end[3], blocks[3], planes; double* partials; const double* uniforms; ",
      "long long *first, tick, origin[3], seam[3], jump[3]; const void* in[", inputs, "]; void* out[",
      job_.outputs.size(), "]; double faces[", inputs + std::ranges::count_if(job_.inputs, has_robin_face),
      "][6]; };\n",
      // As AxisEdges::map and Ghost round it.
      "template <class T> __device__ inline T robin(double value, double weight, double distance, T image) {\n",
      "const double rest = 1 - weight, held = weight * distance; const T shift = T(2 * value * distance / (rest + "
      "held));\n",
      "return rest == held ? shift : shift + T((rest - held) / (rest + held)) * image; }\n",
      "__device__ inline int3 block_of(const Args& a, unsigned number) {\n",
      "const unsigned row = number / unsigned(a.blocks[2]), plane = row / unsigned(a.blocks[1]);\n",
      "return {int(plane), int(row - plane * unsigned(a.blocks[1])), int(number - row * unsigned(a.blocks[2]))}; }\n",
      "extern \"C\" __global__ void __launch_bounds__(", threads, ") formula(const Args a) {\n");
  for (const auto& [number, wide] : used_uniforms_)
    code += text("const ", real(wide), " ", uniform_name(number, wide), " = __ldg(a.uniforms + ", number, ");\n");
  return code;
}

std::string CudaWriter::ghost(const Read& read, int axis, bool high, const std::string& value,
                              const std::string& distance) const {
  const AxisEdges& edge = edges(read.field, axis);
  const std::string type = real(read.wide);
  const std::string face = text("a.faces[", read.field, "][", 2 * axis + (high ? 1 : 0), "]");
  const std::string apart = text("fabs(double(", distance, "))");
  if (edge.rule(high) == Rule::robin) {
    const auto row =
        job_.inputs.size() + std::count_if(job_.inputs.begin(), job_.inputs.begin() + read.field, has_robin_face);
    return text("robin<", type, ">(", face, ", a.faces[", row, "][", 2 * axis + (high ? 1 : 0), "], ", apart, ", ",
                value, ")");
  }
  // Of a face whose value is 1, as the values themselves are arguments.
  const auto [sign, shift, slope] = face_map(edge.rule(high), 1);
  if (shift == 0 && slope == 0) return value;
  const std::string factor = slope != 0 ? apart : text(shift);
  return text(type, "(", face, " * ", factor, ")", sign == 0 ? "" : (sign > 0 ? " + " : " - ") + value);
}

/// The place is an argument, so that the ranks share their kernels.
std::string CudaWriter::global_index(int logical, const Index3& cell) {
  std::string own = index(order_.inverse().logical[logical], cell);
  const Index length = job_.placement.whole[logical];
  if (job_.shape[logical] == length) return own;
  return named(
      length < highest<int> ? "int" : "long long",
      text(own, " + a.origin[", logical, "] + (", own, " >= a.seam[", logical, "] ? a.jump[", logical, "] : 0)"));
}

std::string CudaWriter::random(const std::string& seed, const Index3& cell) {
  const Index3 numbers = numbering(job_.placement.whole);
  return text("random_cell(", seed, ", ", global_index(0, cell), " * ", numbers[0], "LL + ", global_index(1, cell),
              " * ", numbers[1], "LL + ", global_index(2, cell), ")");
}

}  // namespace tessella::detail
