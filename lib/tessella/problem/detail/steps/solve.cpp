#include <algorithm>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/problem/detail/formulas/formula_kernel.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"
#include "tessella/solve/detail/diffusion.hpp"

namespace tessella::detail {
namespace {

/// A formula's cells in float64, or one number for all.
struct Coefficient {
  Array cells;
  std::shared_ptr<FormulaKernel> kernel;
  double fallback;

  Coefficient(Planner& planner, std::optional<FieldFormula> formula, const FieldInfo& unknown, double otherwise,
              Arena& arena)
      : cells(planner.context.geometry(unknown.as(Type::float64))), fallback(otherwise) {
    if (!formula) return;
    formula->info.grid = unknown.grid;
    kernel = std::make_shared<FormulaKernel>(planner, std::vector{*formula});
    arena.lend(kernel->workspace_bytes());
  }

  std::size_t bytes() const { return kernel ? cells.bytes() : sizeof(double); }

  Array evaluate(const StepArguments& call, std::byte* memory, std::byte* scratch) const {
    Array made = cells.with_data(memory);
    if (kernel) {
      kernel->run(call, {.out = {&made, 1}, .workspace = scratch});
    } else {
      made.stride = {};
      call.space.upload(memory, &fallback, sizeof fallback);
    }
    return made;
  }
};

/// The mean of a field over the cells that conduct.
struct MeanWhereOpen {
  Arena arena{};
  Arena::Cells open;

  MeanWhereOpen(const Distribution& grid, int rank) : open(arena.take(grid.geometry(Type::boolean, rank))) {
    arena.lend(statistics_workspace(grid.space()));
  }

  /// 0 unless it is finite.
  double operator()(const Distribution& grid, const Array& cells, const Array& k, std::byte* workspace) const {
    copy_cells(grid.space(), k, open.in(workspace));
    const Statistics all = grid.statistics(cells, open.part.in<bool>(workspace), arena.scratch(workspace));
    return all.cells > 0 && std::isfinite(all.sum) ? all.sum / static_cast<double>(all.cells) : 0;
  }
};

/// The unknown takes any spacing that only the formula's fields state.
std::optional<FieldFormula> coefficient_formula(Planner& planner, const char* key, FieldInfo& unknown) {
  const auto* source = planner.keys.find<Formula>(key);
  if (source == nullptr) return std::nullopt;
  FieldFormula formula = bind_formula(planner, *source, unknown.as(Type::float64));
  const Word& name = planner.keys.word("unknown");
  if (std::ranges::count(formula.fields, planner.field(name)) > 0) {
    source->fail("the ", key, " reads the unknown '", name.word,
                 "', but a solve is linear and would freeze it at its first guess; to lag it, put 'update: {old: ",
                 name.word, "}' before the solve, write 'old' here, and repeat both");
  }
  unknown.grid = formula.info.grid;
  return formula;
}

std::vector<int> result_numbers(Planner& planner, int rank) {
  const auto* name = planner.keys.find<Word>("name");
  if (name == nullptr) return {};
  std::vector<int> numbers{planner.result(*name, "_iterations"), planner.result(*name, "_residual")};
  for (int axis = 3 - rank; axis < 3; ++axis) {
    for (const char* side : {"_low", "_high"}) numbers.push_back(planner.result(*name, text('_', "zyx"[axis], side)));
  }
  return numbers;
}

/// Without the cells of its arrays.
Diffusion diffusion_of(StepSetup& setup, const FieldInfo& info) {
  const Planner& planner = setup.planner();
  for (int axis = 0; axis < 3; ++axis) info.grid.require_spacing(axis, info.grid.rank, "a solve");
  const SolveOptions defaults;
  Diffusion problem{planner.context.geometry(info),
                    {},
                    {},
                    info.rules,
                    info.grid.spacing,
                    defaults.tolerance,
                    defaults.max_iterations,
                    defaults.net_source,
                    std::make_shared<const Distribution>(planner.distribution(info.grid))};
  planner.keys.place("unknown").blame([&] { check_diffusion(problem); });
  if (setup.has("max_iterations")) problem.max_iterations = setup.whole("max_iterations", 1, Index{1} << 53);
  if (setup.has("tolerance")) {
    problem.tolerance = setup.number("tolerance", defaults.tolerance);
    planner.keys.place("tolerance").blame([&] { check_diffusion(problem); });
  }
  if (setup.has("net_source"))
    problem.net_source =
        static_cast<NetSource>(setup.choice("net_source", {"fail", "drop"}, "a rule for a net source"));
  return problem;
}

StepWork plan_solve(StepSetup& setup) {
  Planner& planner = setup.planner();
  const Word& unknown = planner.keys.word("unknown");
  FieldInfo info = planner.input("unknown");
  if (!is_float(info.type))
    unknown.fail("the unknown is float32 or float64, but '", unknown.word, "' is ", type_name(info.type));
  const auto k_formula = coefficient_formula(planner, "conductivity", info);
  const auto source_formula = coefficient_formula(planner, "source", info);
  for (int face = 0; face < 6; ++face)
    unknown.blame(
        [&] { require_boundary(planner.state, planner.state.fields[planner.field(unknown)], face / 2, face % 2); });
  Diffusion problem = diffusion_of(setup, info);
  const auto is_single = [&](int field) { return planner.state.fields[field].now().type == Type::float32; };
  problem.single_source = source_formula && std::ranges::any_of(source_formula->fields, is_single);
  Arena arena;
  const Coefficient k(planner, k_formula, info, 1, arena);
  const Coefficient source(planner, source_formula, info, 0, arena);
  auto terms_formula = problem.net_source == NetSource::fail ? source_formula : std::nullopt;
  if (terms_formula) terms_formula->sizes_terms = true;
  const Coefficient terms(planner, terms_formula, info, 0, arena);
  planner.contract.tuning.reset();  // the formulas are too small a part of the time
  planner.write(unknown, info);

  const auto solver = std::make_shared<const DiffusionSolver>(planner.space(), problem);
  const MeanWhereOpen mean(*problem.distribution, info.grid.rank);
  const Arena::Part for_k = arena.take(k.bytes());
  const Arena::Part for_source = arena.take(source.bytes());
  arena.lend(std::max(solver->workspace_bytes(), mean.arena.bytes()));
  setup.set_algorithm("Jacobi conjugate gradients");
  setup.set_workspace(arena.bytes());
  return [=, results = result_numbers(planner, info.grid.rank)](const StepArguments& call) {
    std::byte* scratch = arena.scratch(call.workspace);
    Diffusion own = problem;
    own.start = call.in[0];
    own.conductivity = k.evaluate(call, for_k.in(call.workspace), scratch);
    if (terms.kernel) {
      const Array sizes = terms.evaluate(call, for_source.in(call.workspace), scratch);
      own.source_terms = mean(*own.distribution, sizes, own.conductivity, scratch);
    }
    own.source = source.evaluate(call, for_source.in(call.workspace), scratch);
    const SolveResult found = solver->solve(own, call.out[0], scratch);
    if (results.empty()) return;
    call.state.set_result(results[0], Value::of_whole(found.iterations));
    call.state.set_result(results[1], {found.residual});
    for (std::size_t face = 0; face + 2 < results.size(); ++face)
      call.state.set_result(results[face + 2], {found.flux[face / 2][face % 2]});
  };
}

}  // namespace

StepKinds solve_steps() {
  return {{"solve",
           "find u with -div(k grad u) = source, under u's boundary",
           {{"unknown", "the field u; its values are the first guess", true, KeyType::in_place},
            {"source", "a formula; default 0", false, KeyType::formula},
            {"conductivity", "a formula for k; default 1", false, KeyType::formula},
            {"tolerance", "of the cells' imbalances, relative to all that enters and leaves; default 1e-8", false,
             KeyType::formula},
            {"net_source", "in a region without a fixed face: fail (default), or drop its mean", false, KeyType::word},
            {"max_iterations", "default 100000", false, KeyType::formula},
            {"name", "s gives the results s_iterations, s_residual and the outward fluxes s_x_low, s_x_high, ...",
             false, KeyType::result}},
           plan_solve}};
}

}  // namespace tessella::detail
