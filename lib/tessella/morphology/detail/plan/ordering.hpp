#pragma once

#include "tessella/morphology/detail/plan/difference.hpp"
#include "tessella/morphology/detail/plan/plan.hpp"
#include "tessella/morphology/detail/plan/window.hpp"

// An opening lies below its input, and a closing above. Cells that a boundary makes up can break that, and so can the
// rounding of heights.
namespace tessella::detail {

/// Whether the passes alone keep that order, whatever the cells are.
bool keeps_order(const Morphology& what, const Window& window, Type type, bool opens);

/// The lesser of `filter`'s cell and the input's if it `opens`, or else the greater. A NaN on either side changes
/// nothing.
OperationPtr plan_ordered(const Job& job, const Term& filter, bool opens);

}  // namespace tessella::detail
