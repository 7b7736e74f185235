#include "tessella/solve/detail/blas.hpp"

#include <KokkosBlas1_axpby.hpp>
#include <KokkosBlas1_dot.hpp>

#include "tessella/core/detail/array/views.hpp"

namespace tessella::detail {
namespace {

template <class T, class Exec>
using Vector =
    Kokkos::View<T*, Kokkos::Device<Exec, typename Exec::memory_space>, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

}  // namespace

double dot_product(const Space& space, const double* a, const double* b, Index count) {
  double sum = 0;
  visit_space(space, [&]<class Exec>(const Exec& exec) {
    using Input = Vector<const double, Exec>;
    sum = on_instance(
        exec, [&](const auto&... instance) { return KokkosBlas::dot(instance..., Input(a, count), Input(b, count)); });
  });
  return sum;
}

void scale_and_add(const Space& space, double a, const double* x, double b, double* y, Index count) {
  visit_space(space, [&]<class Exec>(const Exec& exec) {
    on_instance(exec, [&](const auto&... instance) {
      KokkosBlas::axpby(instance..., a, Vector<const double, Exec>(x, count), b, Vector<double, Exec>(y, count));
      return true;
    });
  });
}

}  // namespace tessella::detail
