#include "tessella/solve/detail/tortuosity.hpp"

// As in Cooper and others, "TauFactor: an open-source application for calculating tortuosity factors from tomographic
// data", 2016.
namespace tessella::detail {

TortuosityResult tortuosity_along(Medium medium, int axis, Load load, std::size_t* peak_bytes) {
  for (auto& faces : medium.rules) faces.fill(faces[0].rule == Rule::periodic ? faces[0] : FaceRule{});
  medium.rules[axis] = {{{Rule::dirichlet, 1}, {Rule::dirichlet, 0}}};
  medium.is_mask = true;
  // The factor has no unit, so the flux need not leave the range of a double.
  const double unit = medium.spacing[axis];
  for (int other = 3 - medium.rank; other < 3; ++other) medium.spacing[other] /= unit;
  load.rules = medium.rules;
  check_load(load);

  DiffusionSolver solver(medium);
  const Index3& shape = medium.grid->shape();
  const auto cells = static_cast<double>(volume(shape));
  TortuosityResult result{.factor = highest<double>, .porosity = static_cast<double>(solver.unknowns()) / cells};
  if (solver.spans(axis)) {
    const SolveResult found = solver.solve(load);
    const auto& [low, high] = found.flux[axis - (3 - medium.rank)];
    const auto length = static_cast<double>(shape[axis]);
    const double open_flux = cells * (medium.spacing[0] * medium.spacing[1] * medium.spacing[2]) / (length * length);
    result.diffusivity = (high - low) / 2 / open_flux;
    result.factor = result.porosity / result.diffusivity;
    result.iterations = found.iterations;
  }
  if (peak_bytes != nullptr) *peak_bytes = greater(*peak_bytes, solver.peak_bytes());
  return result;
}

}  // namespace tessella::detail
