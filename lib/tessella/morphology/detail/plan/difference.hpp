#pragma once

#include <functional>

#include "tessella/core/detail/exec/operation.hpp"

namespace tessella::detail {

/// Plans one side of a difference. Null stands for the input itself.
using Term = std::function<OperationPtr(const Job&)>;

/// `left - right`, saturated. Both terms are computed in `type`. A difference with the input itself is a top-hat,
/// which is never negative.
OperationPtr plan_difference(const Job& job, Type type, const Term& left, const Term& right);

/// Cell by cell, so `out` may be one of the others.
void subtract_on_device(const Space& space, const Array& left, const Array& right, const Array& out, Type carrier,
                        bool from_zero);

}  // namespace tessella::detail
