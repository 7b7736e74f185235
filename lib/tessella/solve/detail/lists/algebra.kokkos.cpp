#include "tessella/solve/detail/lists/algebra.hpp"

#include <KokkosBlas1_axpby.hpp>
#include <KokkosBlas1_dot.hpp>
#include <KokkosSparse_spmv.hpp>

#include "tessella/solve/detail/lists/crs_matrix.hpp"

namespace tessella::detail::solver {
namespace {

template <class T, class Exec>
auto first_items(T* items, Index count) {
  return Kokkos::View<T*, DeviceOf<Exec>, Kokkos::MemoryTraits<Kokkos::Unmanaged>>(items, count);
}

}  // namespace

double dot_product(const Space& space, const double* a, const double* b, Index count) {
  double sum = 0;
  visit_space(space, [&]<class Exec>(const Exec& exec) {
    sum = on_instance(exec, [&](const auto&... instance) {
      return KokkosBlas::dot(instance..., first_items<const double, Exec>(a, count),
                             first_items<const double, Exec>(b, count));
    });
  });
  return sum;
}

void scale_and_add(const Space& space, double a, const Vector& x, double b, const Vector& y, Index count) {
  visit_space(space, [&]<class Exec>(const Exec& exec) {
    on_instance(exec, [&](const auto&... instance) {
      KokkosBlas::axpby(instance..., a, first_items<const double, Exec>(x.data(), count), b,
                        first_items<double, Exec>(y.data(), count));
      return true;
    });
  });
}

void multiply(const Space& space, const SparseMatrix& matrix, const Vector& x, const Vector& y) {
  if (matrix.height() == 0) return;
  visit_space(space, [&]<class Exec>(const Exec& exec) {
    on_instance(exec, [&](const auto&... instance) {
      KokkosSparse::spmv(instance..., "N", 1.0, crs_matrix_of<Exec>(matrix),
                         first_items<const double, Exec>(x.data(), matrix.width), 0.0,
                         first_items<double, Exec>(y.data(), matrix.height()));
      return true;
    });
  });
}

}  // namespace tessella::detail::solver
