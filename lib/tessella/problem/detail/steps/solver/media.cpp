#include "tessella/problem/detail/steps/solver/media.hpp"

#include "tessella/distributed/detail/halos.hpp"
#include "tessella/formula/detail/ir/lower.hpp"
#include "tessella/problem/detail/planning/grids.hpp"

namespace tessella::detail {

FormulaCells::FormulaCells(Planner& planner, std::optional<FieldFormula> formula, const Grid& grid, double otherwise,
                           Arena& arena)
    : otherwise_(otherwise) {
  if (!formula) return;
  if (const auto field = formula->bare_field()) {
    input_ = planner.read(*field);
    return;
  }
  formula_ = *formula;
  formula_.info.grid = grid;
  if (is_condition(formula_.source->syntax)) formula_.info.type = Type::boolean;
  kernel_ = std::make_shared<FormulaKernel>(planner, std::vector{formula_});
  cells_ = arena.take(planner.context.geometry(formula_.info));
  arena.lend(kernel_->workspace_bytes());
}

std::optional<FormulaCells> FormulaCells::term_sizes(Planner& planner, Arena& arena) const {
  if (!kernel_ || formula_.info.type != Type::float64) return std::nullopt;
  FormulaCells sizes = *this;
  sizes.formula_.sizes_terms = true;
  sizes.kernel_ = std::make_shared<FormulaKernel>(planner, std::vector{sizes.formula_});
  arena.lend(sizes.kernel_->workspace_bytes());
  return sizes;
}

CellValues FormulaCells::evaluate(const StepArguments& call, std::byte* scratch) const {
  if (!kernel_) return {input_ >= 0 ? call.in[input_] : Array{}, otherwise_};
  const Array cells = cells_.in(call.workspace);
  kernel_->run(call, {.out = {&cells, 1}, .workspace = scratch});
  return {cells};
}

Medium medium_of(Planner& planner, const FieldInfo& field) {
  for (int axis = 0; axis < 3; ++axis) field.grid.require_spacing(axis, field.grid.rank, "a solve");
  return {.grid = std::make_shared<const Distribution>(planner.distribution(field.grid)),
          .rank = field.grid.rank,
          .rules = step_rules(planner, field),
          .spacing = field.grid.spacing};
}

Load load_of(StepSetup& setup, const Medium& medium) {
  Load load{.rules = {}, .start = {}};
  if (setup.has("tolerance")) {
    load.tolerance = setup.number("tolerance", load.tolerance);
    setup.planner().keys.place("tolerance").blame([&] { check_load(load); });
  }
  load.rules = medium.rules;
  return load;
}

void declare_solver(Planner& planner, const Medium& medium, bool is_dense) {
  const Distribution& grid = *medium.grid;
  planner.contract.kept_bytes = solver_bytes(medium, is_dense ? grid.own().size() : 0);
  planner.contract.tuning.reset();  // the formulas are too small a part of the time
  const Exchange faces =
      plan_ghost_exchange(grid, Type::float64, halo_of(no_reach.end, make_edges(medium.rules, grid.shape()), false));
  for (int run = 1; run < exchanges_in_an_iteration(medium); ++run) faces.count_planned_run();
}

}  // namespace tessella::detail
