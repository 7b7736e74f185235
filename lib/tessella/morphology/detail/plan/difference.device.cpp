#include "tessella/morphology/detail/plan/difference.hpp"

#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/morphology/detail/plan/direct.hpp"

namespace tessella::detail {
namespace {

template <class T>
struct Subtract {
  static constexpr int cells = 4;
  Array left, right, out;
  Index step;
  bool from_zero;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& first) const {
    T differences[cells]{};
    TESSELLA_UNROLL
    for (int i = 0; i < cells; ++i) {
      const Index3 cell{first[0], first[1], lesser(first[2] + i * step, out.box.end[2] - 1)};
      differences[i] =
          load_as<T>(left.data, left.type, left.offset(cell)) - load_as<T>(right.data, right.type, right.offset(cell));
      if (from_zero && differences[i] < 0) differences[i] = 0;
    }
    TESSELLA_UNROLL
    for (int i = 0; i < cells; ++i) {
      if (first[2] + i * step < out.box.end[2])
        store_sum(out, out.offset(first) + i * step * out.stride[2], differences[i]);
    }
  }
};

}  // namespace

void subtract_on_device(const Space& space, const Array& left, const Array& right, const Array& out, Type carrier,
                        bool from_zero) {
  visit_carrier(carrier, [&]<class T>(T) {
    Box3 threads = out.box;
    threads.end[2] = threads.begin[2] + ceil_div(out.box.extent(2), Subtract<T>::cells);
    launch_threads("tessella::morphology::subtract", device_of(space), threads, {},
                   Subtract<T>{left, right, out, threads.extent(2), from_zero});
  });
}

}  // namespace tessella::detail
