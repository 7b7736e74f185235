#include "tessella/solve/detail/tortuosity.hpp"

#include <algorithm>

#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/runtime/interruption.hpp"
#include "tessella/problem/detail/steps/solver/media.hpp"

namespace tessella::detail {
namespace {

struct AxisResults {
  int axis, factor, diffusivity;
};

std::vector<int> axes_of(Planner& planner, int rank) {
  std::vector<int> axes;
  const auto* given = planner.keys.find<NumberList>("axes");
  for (int axis = 3 - rank; axis < 3 && given == nullptr; ++axis) axes.push_back(axis);
  if (given == nullptr) return axes;
  if (given->items.empty()) given->fail("this lists no axis");
  for (const Formula& item : given->items) {
    const int axis = axis_of(planner, item, rank);
    if (std::ranges::count(axes, axis) > 0) item.fail("the axis ", item.word, " is repeated");
    axes.push_back(axis);
  }
  return axes;
}

StepWork plan_tortuosity(StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldFormula formula = bind_formula(planner, planner.keys.at<Formula>("input"));
  Arena arena;
  const FormulaCells pores(planner, formula, formula.info.grid, 0, arena);
  const Medium medium = medium_of(planner, formula.info);
  Load load = load_of(setup, medium);
  const Word& name = planner.keys.word("name");
  const int porosity = planner.result(name, "_porosity");
  std::vector<AxisResults> results;
  for (const int axis : axes_of(planner, medium.rank)) {
    results.push_back(
        {axis, planner.result(name, text('_', "zyx"[axis])), planner.result(name, text("_diffusivity_", "zyx"[axis]))});
  }
  declare_solver(planner, medium, false);
  setup.set_algorithm("multigrid conjugate gradients");
  setup.set_workspace(arena.bytes());
  return [=, &context = planner.context](const StepArguments& call) {
    Medium filled = medium;
    filled.conductivity = pores.evaluate(call, arena.scratch(call.workspace));
    Load stoppable = load;
    stoppable.is_interrupted = interruption_of(context, call.state);
    std::vector<TortuosityResult> found;
    for (const AxisResults& result : results) {
      found.push_back(tortuosity_along(filled, result.axis, stoppable, &call.state.kept[call.state.position].bytes));
      if (call.state.is_step_unfinished) return;
    }
    call.state.set_result(porosity, {found[0].porosity});
    for (std::size_t i = 0; i < results.size(); ++i) {
      call.state.set_result(results[i].factor, {found[i].factor});
      call.state.set_result(results[i].diffusivity, {found[i].diffusivity});
    }
  };
}

}  // namespace

StepKind tortuosity_step() {
  return {"tortuosity",
          "the tortuosity factor of the non-zero cells, between fixed faces",
          {{"input", "the field or formula that is not 0 in the pores", true, KeyType::formula},
           {"name", "t gives the results t_z, ..., t_porosity and the relative diffusivities t_diffusivity_z, ...",
            true, KeyType::result},
           {"axes", "one or a list, such as [z, x]; default: all", false, KeyType::numbers},
           tolerance_key,
           periodic_key},
          plan_tortuosity};
}

}  // namespace tessella::detail
