#pragma once

#include <functional>

#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/distributed/detail/distribution.hpp"
#include "tessella/solve/options.hpp"

namespace tessella::detail {

/// An array of any type and layout; or, if it has no cells, one number for all.
struct CellValues {
  Array cells{};
  double otherwise = 0;

  TESSELLA_INLINE double operator()(const Index3& cell) const {
    return cells.data != nullptr ? load_as<double>(cells.data, cells.type, cells.offset(cell)) : otherwise;
  }
};

/// What the equations -div(k grad u) + c u = source depend on, beside the source and the values that are fixed. The
/// arrays hold this rank's block, at its indices in the grid. Where the rules have ghosts, `conductivity` holds those.
struct Medium {
  DistributionPtr grid;
  int rank;
  FaceRules rules;
  Spacing spacing;
  SolveMethod method = SolveMethod::automatic;
  CellValues conductivity{{}, 1}, reaction{}, fixed{};
  bool is_mask = false;  ///< whether each cell of `conductivity` that is not 0 counts as 1
  Index3 first_index{};  ///< what the caller calls the grid's first cell
};

/// One solve in a medium.
struct Load {
  FaceRules rules;   ///< the medium's, perhaps with other values
  CellValues start;  ///< with ghosts, where the rules have them
  CellValues source{};
  double tolerance = SolveOptions().tolerance;
  Index max_iterations = SolveOptions().max_iterations;
  NetSource net_source = NetSource::fail;
  double source_terms = 0;     ///< the mean size of those that a cell's source is the sum of
  bool single_source = false;  ///< whether the source has only a float's digits
  /// For each face, low before high: a factor of its value, which may vary with the cell beside it.
  std::array<CellValues, 6> face_factors{{{{}, 1}, {{}, 1}, {{}, 1}, {{}, 1}, {{}, 1}, {{}, 1}}};
  /// Collective. If it says so between two iterations, the solve returns with what it has.
  std::function<bool()> is_interrupted{};
};

/// Throws unless the boundary and the spacing can be solved with.
void check_medium(const Medium& medium);
/// The same for the boundary's values and the stopping rule.
void check_load(const Load& load);

/// What a solver takes at its peak, if so many cells of this rank's block conduct. It is an estimate.
std::size_t solver_bytes(const Medium& medium, Index conducting);
/// About how often the faces of a block travel, if all its cells conduct.
int exchanges_in_an_iteration(const Medium& medium);

/// The finite volumes of a medium, and their preconditioner. It keeps no reference to the medium's arrays. All calls
/// are collective.
class DiffusionSolver {
 public:
  /// Throws for a coefficient that is negative or not finite.
  explicit DiffusionSolver(const Medium& medium);
  ~DiffusionSolver();
  DiffusionSolver(const DiffusionSolver&) = delete;
  DiffusionSolver& operator=(const DiffusionSolver&) = delete;

  /// Whether it would be the same for that medium.
  bool serves(const Medium& medium) const;
  /// Whether a region joins the two fixed faces of that axis.
  bool spans(int axis) const;
  /// Whether a region has nothing fixed and no reaction, so that its sources must cancel.
  bool has_floating_regions() const;
  /// The cells of the whole grid that are solved for.
  Index unknowns() const;
  std::size_t peak_bytes() const;

  /// Writes the cells that are solved for to `out`, if there is one, and leaves the others. It may be `load.start`.
  /// Throws, before it writes any, if there is no solution or the iteration does not converge.
  SolveResult solve(const Load& load, const Array& out = {});

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tessella::detail
