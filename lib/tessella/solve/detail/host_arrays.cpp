#include "tessella/solve/detail/host_arrays.hpp"

#include "tessella/core/detail/text.hpp"
#include "tessella/solve/detail/tortuosity.hpp"

namespace tessella::detail {
namespace {

/// The grid of which the array is the one block.
DistributionPtr one_block(const Space& space, const Array& array) {
  return std::make_shared<const Distribution>(Channel{{}, space},
                                              Decomposition(array.box.extents(), memory_order(array), no_reach.end));
}

const Array& reachable(const Space& space, const AnyArray& array, const char* name) {
  if (!(space.on_device() ? array.access().on_device : array.access().on_host))
    fail(space.name(), " cannot reach the memory of '", name, "'");
  return array.cells();
}

}  // namespace

HostSolver::HostSolver(const Space& space, const Array& u, const Array& k, const SolveOptions& options)
    : space_(space),
      unknown_(u.with_data(nullptr)),
      load_{.rules = BoundaryAccess::rules(options.boundary, u.rank),
            .start = {},
            .tolerance = options.tolerance,
            .max_iterations = options.max_iterations,
            .net_source = options.net_source},
      ghosts_(load_.rules, u) {
  ghosts_.require_reach(grown(no_reach, 1));
  require_same_shape(k, u);
  const Box3& inner = ghosts_.interior();
  Medium medium{.grid = one_block(space, u.piece(inner)),
                .rank = u.rank,
                .rules = load_.rules,
                .spacing = options.spacing.padded(u.rank, 1, "the spacing"),
                .method = options.method,
                .conductivity = {placed(k)},
                .reaction = {{}, options.reaction.number()},
                .first_index = inner.begin};
  if (const auto& cells = options.reaction.cells())
    medium.reaction.cells = interior_of(reachable(space, *cells, "reaction"));
  if (options.fixed) medium.fixed.cells = interior_of(reachable(space, *options.fixed, "fixed"));
  check_medium(medium);
  check_load(load_);
  if (inner.empty()) return;
  if (u.data == k.data || u.data == medium.reaction.cells.data)
    fail("the unknown cannot be its own conductivity or reaction; to lag it, pass a copy");
  solver_.emplace(medium);
}

Array HostSolver::placed(const Array& array) const { return array.moved_to(Index3{} - ghosts_.interior().begin); }

Array HostSolver::interior_of(const Array& array) const {
  if (array.rank != unknown_.rank) require_same_shape(array, unknown_);
  return ghosts_.interior_of(array).moved_to({});
}

SolveResult HostSolver::solve(const AnyArray& unknown, const AnyArray& given_source) {
  const Array& u = reachable(space_, unknown, "u");
  const Array& source = reachable(space_, given_source, "source");
  require_same_shape(u, unknown_);
  Load load = load_;
  load.start.cells = placed(u);
  load.source.cells = interior_of(source);
  load.single_source = source.type == Type::float32;
  if (!solver_) return {};
  if (u.data == source.data) fail("the unknown cannot be its own source; to lag it, pass a copy, or use a reaction");
  const SolveResult result = solver_->solve(load, load.start.cells);
  space_.fence();
  return result;
}

TortuosityResult tortuosity_of(const Space& space, const Array& pores, int axis, const TortuosityOptions& options) {
  if (axis < 0 || axis >= pores.rank) fail("an array of rank ", pores.rank, " has no axis ", axis);
  if (pores.box.empty()) fail("an array without cells has no tortuosity");
  const Medium medium{.grid = one_block(space, pores),
                      .rank = pores.rank,
                      .rules = BoundaryAccess::rules(options.boundary, pores.rank),
                      .spacing = options.spacing.padded(pores.rank, 1, "the spacing"),
                      .conductivity = {pores}};
  if (has_rule(medium.rules, Rule::ghosts)) fail("a tortuosity is of the whole array; pass its interior as a subview");
  return tortuosity_along(medium, 3 - pores.rank + axis, {.rules = {}, .start = {}, .tolerance = options.tolerance});
}

}  // namespace tessella::detail
