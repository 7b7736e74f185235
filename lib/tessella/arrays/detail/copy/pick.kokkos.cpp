#include "tessella/arrays/detail/copy/pick.hpp"

#include "tessella/core/detail/exec/portable.hpp"

namespace tessella::detail {
namespace {

struct Pick {
  Array in;
  const Index3* cells;
  double* values;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    const Index3 cell = cells[at[2]];
    values[at[2]] = in.box.contains(cell) ? load_as<double>(in.data, in.type, in.offset(cell)) : 0;
  }
};

}  // namespace

void pick_cells(const Space& space, const Array& in, const Index3* cells, Index count, double* values) {
  for_cells("tessella::pick_cells", space, {{}, {1, 1, count}}, {}, Pick{in, cells, values});
}

}  // namespace tessella::detail
