#include "tessella/solve/detail/krylov/preconditioner.hpp"
#include "tessella/solve/detail/operator/network.hpp"

namespace tessella::detail::solver {
namespace {

struct InvertDiagonal {
  Network network;
  Line<double> inverse;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Node node = network.node_at(cell);
    if (node < network.first_unknown) return;
    double diagonal = network.reaction_of(cell, node);
    network.each_link(cell, [&](int /*face*/, Node /*other*/, double conductance)
                                TESSELLA_INLINE_LAMBDA { diagonal += conductance; });
    inverse(node) = diagonal > 0 ? 1 / diagonal : 0;
  }
};

struct Scale {
  Line<double> inverse, residual, correction;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const { correction(node) = inverse(node) * residual(node); }
};

class Jacobi final : public Preconditioner {
 public:
  explicit Jacobi(const FiniteVolumes& volumes) : volumes_(volumes), inverse_(volumes.zeros()) {
    on_cells("tessella::solve::diagonal", volumes.resources, volumes.own,
             InvertDiagonal{Network(volumes), line(inverse_)});
  }

  void apply(const Vector& residual, const Vector& correction) const override {
    on_nodes("tessella::solve::jacobi", volumes_.resources, volumes_.map.ranges.first_ghost,
             Scale{line(inverse_), line(residual), line(correction)});
    volumes_.map.halo.fill(correction);
  }
  /// An iteration carries news by one cell, and a pore may wind through them all.
  Index patience() const override { return highest<Index>; }

 private:
  const FiniteVolumes& volumes_;
  Vector inverse_;
};

}  // namespace

std::unique_ptr<Preconditioner> make_jacobi(const FiniteVolumes& volumes) { return std::make_unique<Jacobi>(volumes); }

}  // namespace tessella::detail::solver
