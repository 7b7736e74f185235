// GCC sees members that Kokkos Kernels leaves unset, once it has inlined their copies.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

#include <KokkosKernels_Handle.hpp>
#include <KokkosSparse_spgemm.hpp>

#include "tessella/solve/detail/lists/crs_matrix.hpp"

// A file of its own, as it is slow to compile.
namespace tessella::detail::solver {
namespace {

/// Shares the View's memory.
template <class View>
auto list_of(const View& view) {
  using Item = typename View::non_const_value_type;
  auto* const bytes = reinterpret_cast<std::byte*>(const_cast<Item*>(view.data()));
  return List<Item>{Buffer(std::make_shared<View>(view), bytes), static_cast<Index>(view.size())};
}

}  // namespace

SparseMatrix product(const Space& space, const SparseMatrix& left, const SparseMatrix& right) {
  SparseMatrix result;
  visit_space(space, [&]<class Exec>(const Exec& exec) {
    using Memory = typename Exec::memory_space;
    KokkosKernels::Experimental::KokkosKernelsHandle<Node, Node, float, Exec, Memory, Memory> handle;
    handle.create_spgemm_handle(KokkosSparse::SPGEMM_KK);
    const CrsMatrix<Exec> a = crs_matrix_of<Exec>(left);
    const CrsMatrix<Exec> b = crs_matrix_of<Exec>(right);
    CrsMatrix<Exec> c;
    fence(exec);  // it runs on the default instance
    KokkosSparse::spgemm_symbolic(handle, a, false, b, false, c);
    KokkosSparse::spgemm_numeric(handle, a, false, b, false, c);
    fence(Exec());
    result = {list_of(c.graph.row_map), list_of(c.graph.entries), list_of(c.values), right.width};
  });
  return result;
}

}  // namespace tessella::detail::solver
