#include "tessella/solve/detail/blas.hpp"

#include <KokkosBlas1_dot.hpp>

#include "tessella/core/detail/views.hpp"

namespace tessella::detail {

double dot_product(const Space& space, const double* a, const double* b, Index count) {
  double sum = 0;
  visit_space(space, [&]<class Exec>(const Exec& exec) {
    using Vector = Kokkos::View<const double*, Kokkos::Device<Exec, typename Exec::memory_space>, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
    sum = on_instance(exec, [&](const auto&... instance) { return KokkosBlas::dot(instance..., Vector(a, count), Vector(b, count)); });
  });
  return sum;
}

}  // namespace tessella::detail
