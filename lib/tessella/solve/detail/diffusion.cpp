#include "tessella/solve/detail/diffusion.hpp"

#include "tessella/core/detail/exec/profiling.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/solve/detail/krylov/conjugate_gradients.hpp"

namespace tessella::detail {

using namespace solver;

void check_medium(const Medium& medium) {
  if (has_rule(medium.rules, Rule::ignore))
    fail("the boundary 'ignore' is for morphology; for a closed face, use reflect");
  for (const double spacing : medium.spacing) {
    if (!(spacing > 0) || std::isinf(spacing)) fail("a spacing is positive and finite, not ", spacing);
  }
}

void check_load(const Load& load) {
  if (!(load.tolerance > 0 && load.tolerance < 1))
    fail("the tolerance lies between 0 and 1, but it is ", load.tolerance);
  if (load.max_iterations < 1) fail("max_iterations is at least 1, not ", load.max_iterations);
  for (const auto& axis : load.rules) {
    if (!std::isfinite(axis[0].value) || !std::isfinite(axis[1].value)) fail("a boundary value is not finite");
  }
}

std::size_t solver_bytes(const Medium& medium, Index conducting) {
  constexpr Index for_vectors = 5 * sizeof(double);
  const Index for_preconditioner = medium.method == SolveMethod::jacobi ? 8 : 20;
  return medium.grid->own().size() * sizeof(Node) + conducting * (for_vectors + for_preconditioner);
}

int exchanges_in_an_iteration(const Medium& medium) { return medium.method == SolveMethod::jacobi ? 1 : 14; }

struct DiffusionSolver::Parts {
  explicit Parts(const Medium& medium) : method(medium.method), rank(medium.rank), volumes(medium) {}

  SolveMethod method;
  int rank;
  FiniteVolumes volumes;
  Regions regions{volumes};
  StoppingRule rule{volumes};
  // These are made by the first solve.
  std::unique_ptr<Preconditioner> preconditioner{};
  Solution solution{};
  KrylovVectors vectors{};

  void prepare() {
    const ProfilingRegion region("tessella::solve::set_up");
    const bool is_jacobi =
        method == SolveMethod::jacobi || (method == SolveMethod::automatic && volumes.is_reaction_dominant);
    auto made = is_jacobi ? make_jacobi(volumes) : make_multigrid(volumes);
    solution = {volumes.zeros(), volumes.zeros()};
    vectors = {volumes.zeros(), volumes.zeros(), volumes.zeros()};
    preconditioner = std::move(made);
  }
  int in_memory(int axis) const { return volumes.edges.order.inverse().logical[axis]; }
};

DiffusionSolver::DiffusionSolver(const Medium& medium) {
  check_medium(medium);
  parts_ = std::make_unique<Parts>(medium);
}

DiffusionSolver::~DiffusionSolver() = default;

bool DiffusionSolver::serves(const Medium& medium) const {
  return medium.method == parts_->method && medium.rank == parts_->rank && parts_->volumes.matches(medium);
}

bool DiffusionSolver::spans(int axis) const { return parts_->regions.spans(parts_->in_memory(axis)); }

bool DiffusionSolver::has_floating_regions() const { return parts_->regions.any_floats(); }

Index DiffusionSolver::unknowns() const {
  const NodeRanges& nodes = parts_->volumes.map.ranges;
  return static_cast<Index>(parts_->volumes.resources.comm().sum(nodes.first_ghost - nodes.first_unknown));
}

std::size_t DiffusionSolver::peak_bytes() const { return parts_->volumes.resources.peak_bytes(); }

SolveResult DiffusionSolver::solve(const Load& load, const Array& out) {
  check_load(load);
  Parts& parts = *parts_;
  if (!parts.preconditioner) parts.prepare();
  const System system(parts.volumes, parts.regions, load, parts.solution, parts.vectors.residual);
  SolveResult result = conjugate_gradients(system, *parts.preconditioner, parts.rule, load, parts.vectors);
  for (int axis = 0; axis < parts.rank; ++axis) {
    for (int side = 0; side < 2; ++side)
      result.flux[axis][side] = system.given_flux(2 * parts.in_memory(3 - parts.rank + axis) + side);
  }
  if (parts.volumes.resources.comm().any(out.data != nullptr)) system.finish(out);
  return result;
}

}  // namespace tessella::detail
