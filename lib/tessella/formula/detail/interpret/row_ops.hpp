#pragma once

#include "tessella/core/box.hpp"
#include "tessella/formula/detail/ir/ops.hpp"

// The host evaluator's vector loops.
namespace tessella::detail {

/// Applies a pure operation to `count` cells. Operands that it does not have may be any of the others.
using RowOp = void (*)(const void* a, const void* b, const void* c, void* result, Index count);
RowOp row_op(Op op, bool wide);

void index_row(Index first, Index step, double* result, Index count);
void random_row(double seed, Index first, Index step, double* result, Index count);

}  // namespace tessella::detail
