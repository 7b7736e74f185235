#include <algorithm>

#include "tessella/arrays/detail/copy.hpp"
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

  Coefficient(Planner& planner, std::optional<FieldFormula> formula, const FieldInfo& unknown, double otherwise)
      : cells(planner.context.geometry(unknown.as(Type::float64))), fallback(otherwise) {
    if (!formula) return;
    formula->info.grid = unknown.grid;
    kernel = std::make_shared<FormulaKernel>(planner, std::vector{*formula});
  }

  std::size_t bytes() const { return aligned(kernel ? cells.bytes() : sizeof(double)); }
  std::size_t scratch_bytes() const { return kernel ? kernel->workspace_bytes() : 0; }

  Array evaluate(const Space& space, const StepArguments& call, std::byte* memory, std::byte* scratch) const {
    Array made = cells.with_data(memory);
    if (kernel) {
      kernel->run(call, {&made, 1}, scratch);
    } else {
      made.stride = {};
      space.upload(memory, &fallback, sizeof fallback);
    }
    return made;
  }
};

/// Over the cells that conduct, or 0 unless that is finite. The scratch holds a mask and the statistics.
double mean_where_open(const Space& space, const Communicator& comm, const Array& cells, const Array& k,
                       std::byte* scratch) {
  Statistics own;
  if (!cells.box.empty()) {
    Array open = cells.with_data(scratch);
    open.type = Type::boolean;
    copy_cells(space, k, open);
    own = statistics(space, cells, reinterpret_cast<const bool*>(scratch), scratch + aligned(open.bytes()));
  }
  const Statistics all = of_all_ranks(comm, own);
  return all.cells > 0 && std::isfinite(all.sum) ? all.sum / static_cast<double>(all.cells) : 0;
}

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

/// All but its arrays.
Diffusion diffusion_of(StepSetup& setup, const FieldInfo& info) {
  const Planner& planner = setup.planner();
  for (int axis = 0; axis < 3; ++axis) info.grid.require_spacing(axis, info.grid.rank, "a solve");
  const SolveOptions defaults;
  Diffusion problem{{},
                    {},
                    {},
                    info.rules,
                    info.grid.spacing,
                    defaults.tolerance,
                    defaults.max_iterations,
                    defaults.net_source,
                    planner.partition(info.grid)};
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
  const Coefficient k(planner, k_formula, info, 1);
  const Coefficient source(planner, source_formula, info, 0);
  auto terms_formula = problem.net_source == NetSource::fail ? source_formula : std::nullopt;
  if (terms_formula) terms_formula->sizes_terms = true;
  const Coefficient terms(planner, terms_formula, info, 0);
  planner.contract.tuning.reset();  // the formulas are too small a part of the time
  planner.write(unknown, info);

  auto run = [problem, k, source, terms, space = planner.space(), comm = planner.comm(),
              results = result_numbers(planner, info.grid.rank)](const StepArguments& call) {
    std::byte* scratch = call.workspace + k.bytes() + source.bytes();
    Diffusion own = problem;
    own.start = call.in[0];
    own.conductivity = k.evaluate(space, call, call.workspace, scratch);
    if (terms.kernel) {
      const Array sizes = terms.evaluate(space, call, call.workspace + k.bytes(), scratch);
      own.source_terms = mean_where_open(space, comm, sizes, own.conductivity, scratch);
    }
    own.source = source.evaluate(space, call, call.workspace + k.bytes(), scratch);
    const SolveResult found = solve_diffusion(space, own, call.out[0], scratch);
    if (results.empty()) return;
    call.state.set_result(results[0], Value::of_whole(found.iterations));
    call.state.set_result(results[1], {found.residual});
    for (std::size_t face = 0; face + 2 < results.size(); ++face)
      call.state.set_result(results[face + 2], {found.flux[face / 2][face % 2]});
  };
  const std::size_t scratch =
      std::max({diffusion_workspace(planner.space(), k.cells.box.size(), problem.partition.get()), k.scratch_bytes(),
                source.scratch_bytes(), terms.scratch_bytes(),
                aligned(k.cells.box.size()) + statistics_workspace(planner.space())});
  setup.set_algorithm("Jacobi conjugate gradients");
  setup.set_workspace(k.bytes() + source.bytes() + scratch);
  return run;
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
