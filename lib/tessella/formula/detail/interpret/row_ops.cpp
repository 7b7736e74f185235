#include "tessella/formula/detail/interpret/row_ops.hpp"

#include "tessella/core/detail/simd/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/formula/detail/interpret/row_ops.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

// The compiler vectorises these loops for each target.
HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {

template <Op Operation, class T>
void apply_to_row(const void* a, const void* b, const void* c, void* result, Index count) {
  const auto* first = static_cast<const T*>(a);
  const auto* second = static_cast<const T*>(b);
  const auto* third = static_cast<const T*>(c);
  auto* HWY_RESTRICT cells = static_cast<T*>(result);
  TESSELLA_INDEPENDENT
  for (Index i = 0; i < count; ++i) cells[i] = apply_op<T>(Operation, first[i], second[i], third[i]);
}

RowOp find_op(Op op, bool wide) {
  switch (op) {
#define TESSELLA_OP(name, ...) \
  case Op::name: return wide ? apply_to_row<Op::name, double> : apply_to_row<Op::name, float>;
    TESSELLA_OPS(TESSELLA_OP)
#undef TESSELLA_OP
    default: return nullptr;
  }
}

void count_up(Index first, Index step, double* HWY_RESTRICT result, Index count) {
  const auto start = static_cast<double>(first);
  const auto stride = static_cast<double>(step);
  for (int i = 0; i < static_cast<int>(count); ++i) result[i] = start + i * stride;
}

void draw(double seed, Index first, Index step, double* HWY_RESTRICT result, Index count) {
  for (Index i = 0; i < count; ++i) result[i] = random_cell(seed, first + i * step);
}

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::detail {

HWY_EXPORT(find_op);
HWY_EXPORT(count_up);
HWY_EXPORT(draw);

RowOp row_op(Op op, bool wide) { return HWY_DYNAMIC_DISPATCH(find_op)(op, wide); }
void index_row(Index first, Index step, double* result, Index count) {
  HWY_DYNAMIC_DISPATCH(count_up)(first, step, result, count);
}
void random_row(double seed, Index first, Index step, double* result, Index count) {
  HWY_DYNAMIC_DISPATCH(draw)(seed, first, step, result, count);
}

}  // namespace tessella::detail
#endif
