#pragma once
#include "tessella/core/detail/exec/space.hpp"
#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/core/detail/grid/partition.hpp"
#include "tessella/solve/options.hpp"

namespace tessella::detail {

/// The arrays hold the whole grid, or this process's subdomain of it, in any types and layouts.
struct Diffusion {
  Array start, conductivity, source;
  FaceRules rules;
  Spacing spacing;
  double tolerance;
  Index max_iterations;
  NetSource net_source;
  std::shared_ptr<const Partition> partition{};
  double source_terms = 0;                            ///< the mean size of those that a cell's source is the sum of
  bool single_source = source.type == Type::float32;  ///< whether the source has only a float's digits
};

/// Throws unless the boundary and the numbers can be solved with.
void check_diffusion(const Diffusion& problem);
std::size_t diffusion_workspace(const Space& space, Index cells, const Partition* partition = nullptr);
/// `out` may be `problem.start`.
SolveResult solve_diffusion(const Space& space, const Diffusion& problem, const Array& out, std::byte* workspace);

}  // namespace tessella::detail
