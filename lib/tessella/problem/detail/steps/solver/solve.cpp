#include <algorithm>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/runtime/interruption.hpp"
#include "tessella/problem/detail/steps/solver/face_values.hpp"
#include "tessella/problem/detail/steps/solver/media.hpp"

namespace tessella::detail {
namespace {

/// The mean of a field over the cells that conduct.
struct MeanWhereOpen {
  Arena arena{};
  Arena::Cells open;

  MeanWhereOpen(const Distribution& grid, int rank) : open(arena.take(grid.geometry(Type::boolean, rank))) {
    arena.lend(statistics_workspace(grid.space()));
  }

  /// 0 unless it is finite.
  double operator()(const Distribution& grid, const Array& cells, const CellValues& k, std::byte* workspace) const {
    const Array mask = open.in(workspace);
    k.cells.data != nullptr ? copy_cells(grid.space(), k.cells, mask) : fill_cells(grid.space(), mask, 1);
    const Statistics all = grid.statistics(cells, open.part.in<bool>(workspace), arena.scratch(workspace));
    return all.cells > 0 && std::isfinite(all.sum) ? all.sum / static_cast<double>(all.cells) : 0;
  }
};

/// The unknown takes any spacing that only the formula's fields state.
std::optional<FieldFormula> coefficient_formula(Planner& planner, const std::string& key, FieldInfo& unknown) {
  const auto* source = planner.keys.find<Formula>(key);
  if (source == nullptr) return std::nullopt;
  FieldFormula formula = bind_formula(planner, *source, unknown.as(Type::float64));
  const Word& name = planner.keys.word("unknown");
  if (std::ranges::count(formula.fields, planner.field(name)) > 0) {
    if (key == "fixed")
      source->fail("'fixed' reads the unknown '", name.word,
                   "'; make the mask before the solve, as in 'update: {mask: ", source->word, "}'");
    source->fail("the ", key, " reads the unknown '", name.word,
                 "', but a solve is linear and would freeze it at its first guess; to lag it, put 'update: {old: ",
                 name.word, "}' before the solve, write 'old' here, and repeat both",
                 key == "source" ? ". A term -c * " + name.word + " of the source is 'reaction: c'" : "");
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

/// A face needs no rule of the unknown's if the step gives one.
Medium checked_medium(StepSetup& setup, const FieldInfo& info) {
  Planner& planner = setup.planner();
  const Word& unknown = planner.keys.word("unknown");
  Field bounded = planner.state.fields[planner.field(unknown)];
  if (const auto* own = planner.keys.find<BoundaryValue>("boundary")) set_boundary(planner, *own, *bounded.info);
  for (int face = 0; face < 6; ++face)
    unknown.blame([&] { require_boundary(planner.state, bounded, face / 2, face % 2); });
  Medium medium = medium_of(planner, info);
  planner.keys.place(setup.has("boundary") ? "boundary" : "unknown").blame([&] {
    check_medium(medium);
    check_load({.rules = medium.rules, .start = {}});
  });
  if (setup.has("method"))
    medium.method = static_cast<SolveMethod>(setup.choice("method", {"auto", "multigrid", "jacobi"}, "a method"));
  return medium;
}

Load load_with_limits(StepSetup& setup, const Medium& medium) {
  Load load = load_of(setup, medium);
  if (setup.has("max_iterations")) load.max_iterations = setup.whole("max_iterations", 1, Index{1} << 53);
  if (setup.has("net_source"))
    load.net_source = static_cast<NetSource>(setup.choice("net_source", {"fail", "drop"}, "a rule for a net source"));
  return load;
}

std::string algorithm_of(SolveMethod method, bool has_reaction) {
  if (method == SolveMethod::jacobi) return "Jacobi conjugate gradients";
  const bool is_open = method == SolveMethod::automatic && has_reaction;
  return is_open ? "multigrid or Jacobi conjugate gradients" : "multigrid conjugate gradients";
}

/// That of the step's last call, if the medium is still the same.
DiffusionSolver& solver_for(const Medium& medium, KeptWork& kept) {
  if (!kept.work || !static_cast<DiffusionSolver*>(kept.work.get())->serves(medium)) {
    kept.work = nullptr;
    kept.work = std::make_shared<DiffusionSolver>(medium);
  }
  return *static_cast<DiffusionSolver*>(kept.work.get());
}

void set_results(State& state, const std::vector<int>& results, const SolveResult& found) {
  if (results.empty() || state.is_step_unfinished) return;
  state.set_result(results[0], Value::of_whole(found.iterations));
  state.set_result(results[1], {found.residual});
  for (std::size_t face = 0; face + 2 < results.size(); ++face)
    state.set_result(results[face + 2], {found.flux[face / 2][face % 2]});
}

StepWork plan_solve(StepSetup& setup) {
  Planner& planner = setup.planner();
  const Word& unknown = planner.keys.word("unknown");
  FieldInfo info = planner.input("unknown");
  if (!is_float(info.type))
    unknown.fail("the unknown is float32 or float64, but '", unknown.word, "' is ", type_name(info.type));
  std::map<std::string, std::optional<FieldFormula>> formulas;
  for (const char* key : {"conductivity", "source", "reaction", "fixed"})
    formulas[key] = coefficient_formula(planner, key, info);
  const Medium planned = checked_medium(setup, info);
  Load limits = load_with_limits(setup, planned);
  const auto is_single = [&](int field) { return planner.state.fields[field].now().type == Type::float32; };
  const std::optional<FieldFormula>& given_source = formulas["source"];
  limits.single_source = given_source && std::ranges::any_of(given_source->fields, is_single);

  Arena arena;
  const FormulaCells k(planner, formulas["conductivity"], info.grid, 1, arena);
  const FormulaCells source(planner, given_source, info.grid, 0, arena);
  const FormulaCells reaction(planner, formulas["reaction"], info.grid, 0, arena);
  const FormulaCells fixed(planner, formulas["fixed"], info.grid, 0, arena);
  // These say how much of a net source is only rounding.
  const auto terms = limits.net_source == NetSource::fail ? source.term_sizes(planner, arena) : std::nullopt;
  const MeanWhereOpen mean(*planned.grid, info.grid.rank);
  if (terms) arena.lend(mean.arena.bytes());
  const auto faces = std::make_shared<SolverFaces>(planner, planned.rules, info.grid);
  planner.write(unknown, info).may_overwrite = true;
  declare_solver(planner, planned, !setup.has("conductivity"));
  setup.set_algorithm(algorithm_of(planned.method, setup.has("reaction")));
  setup.set_workspace(arena.bytes());
  return [=, &context = planner.context, results = result_numbers(planner, planned.rank)](const StepArguments& call) {
    std::byte* scratch = arena.scratch(call.workspace);
    Load load = limits;
    faces->set(call, load);
    load.is_interrupted = interruption_of(context, call.state);
    Medium medium = planned;
    medium.conductivity = k.evaluate(call, scratch);
    medium.reaction = reaction.evaluate(call, scratch);
    medium.fixed = fixed.evaluate(call, scratch);
    KeptWork& kept = call.state.kept[call.state.position];
    DiffusionSolver& solver = solver_for(medium, kept);
    if (terms && solver.has_floating_regions())
      load.source_terms = mean(*medium.grid, terms->evaluate(call, scratch).cells, medium.conductivity, scratch);
    load.source = source.evaluate(call, scratch);
    load.start.cells = call.in[0];
    if (call.out[0].data != call.in[0].data) copy_cells(call.space, call.in[0], call.out[0]);
    set_results(call.state, results, solver.solve(load, call.out[0]));
    kept.bytes = solver.peak_bytes();
  };
}

}  // namespace

StepKinds solve_steps() {
  return {
      {"solve",
       "find u with -div(k grad u) + c u = source",
       {{"unknown", "the field u; its values are the first guess", true, KeyType::in_place},
        {"source", "a formula; default 0", false, KeyType::formula},
        {"conductivity", "a formula for k; default 1", false, KeyType::formula},
        {"reaction", "a formula for c, such as 1 / dt in an implicit time step; default 0", false, KeyType::formula},
        {"fixed", "a formula; where it holds, u keeps its value and acts on its neighbours", false, KeyType::formula},
        {"boundary", "what lies outside; default: the unknown's own", false, KeyType::boundary},
        tolerance_key,
        {"method", "auto (default), multigrid or jacobi", false, KeyType::word},
        {"net_source", "in a region with nothing fixed: fail (default), or drop its mean", false, KeyType::word},
        {"max_iterations", "default 100000", false, KeyType::formula},
        {"name", "s gives the results s_iterations, s_residual and the outward fluxes s_x_low, s_x_high, ...", false,
         KeyType::result}},
       plan_solve},
      tortuosity_step()};
}

}  // namespace tessella::detail
