#include "tessella/problem/detail/formulas/formula_kernel.hpp"

#include <algorithm>
#include <cstdlib>

#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {
namespace {

FormulaPath chosen_path() {
  const char* asked = std::getenv("TESSELLA_FORMULA_PATH");
  const std::string word = asked != nullptr ? asked : "";
  if (word == "general") return FormulaPath::general;
  if (word == "linear") return FormulaPath::linear;
  if (!word.empty() && word != "generated")
    fail("TESSELLA_FORMULA_PATH is '", word, "', but the paths are general, linear and generated");
  return word.empty() ? FormulaPath::automatic : FormulaPath::generated;
}

/// What of a graph decides its speed.
std::string signature(const Graph& graph, const GridJob& job) {
  int operations = 0;
  for (int node = 0; node < graph.size(); ++node) operations += graph[node].uniform() ? 0 : 1;
  std::string words = text("formulas of ", operations, " operations and reach ",
                           shape_text(reach_of(graph.reads()).extents(), 3), " from");
  for (const GridInput& input : job.inputs) words += " " + type_name(input.type);
  words += " to";
  for (const Type type : job.outputs) words += " " + type_name(type);
  return words;
}

/// The loops with `until` together count for at most `most_if_open` passes.
double expected_calls(const Planner& planner, double most_if_open = highest<double>) {
  double calls = 1;
  double open = 1;
  for (const Loop& loop : planner.state.loops) (loop.step->head.until ? open : calls) *= loop.passes;
  if (planner.every != nullptr)
    calls /= greater(
        1.0,
        ScalarFormula(planner.state, *planner.every, &planner.context.model.grid).estimate(planner.state).value_or(1));
  return greater(1.0, calls * lesser(open, most_if_open));
}

/// `read` and `assigned` are the fields of the job's inputs and outputs.
TimeBlock plan_block(const Planner& planner, const GridJob& job, const Graph& graph, const std::vector<int>& read,
                     const std::vector<int>& assigned) {
  TimeBlock block;
  for (const int field : read) {
    const auto output = std::ranges::find(assigned, field);
    block.successors.push_back(output == assigned.end() ? -1 : static_cast<int>(output - assigned.begin()));
    const Binding* bound = planner.state.fields[field].binding;
    // On many ranks, which must decide alike, steps work in a copy of such a View.
    if (bound != nullptr && bound->boxes.empty() && job.space.on_device() &&
        reinterpret_cast<std::uintptr_t>(bound->view.data()) % 32 != 0)
      return {};
  }
  // All passes of a block have the same numbers.
  const int step = planner.state.loops.back().variable;
  for (int node = 0; node < graph.size(); ++node) {
    if (graph[node].op == Op::scalar && graph[node].number == step) return {};
  }
  if (std::ranges::any_of(planner.contract.values, [&](const auto& used) { return used.first == step; })) return {};
  block.passes = passes_at_once(job, graph.reads(), block.successors, planner.context.block_steps);
  return block;
}

void require_readable(const State& state, const Field& field, const Index3& offset) {
  for (int axis = 0; axis < 3; ++axis) {
    if (offset[axis] == 0) continue;
    require_neighbours(field, axis);
    require_boundary(state, field, axis, offset[axis] > 0 ? 1 : 0);
  }
}

}  // namespace

Root FormulaKernel::add_formula(Planner& planner, const FieldFormula& formula, std::vector<int>& fields, Graph& graph) {
  const State& state = planner.state;
  const int first = graph.size();
  const int root = lower_formula(planner, formula, fields, graph);
  for (int node = first; node < graph.size(); ++node) {
    const Read& read = graph[node].read;
    if (graph[node].op == Op::read)
      formula.source->blame([&] { require_readable(state, state.fields[fields[read.field]], read.offset); });
  }
  if (auto check = ExactnessCheck::for_formula(planner, formula)) checks_.push_back(std::move(*check));
  if (state.step() && !planner.space().can_run()) {
    const auto weight = [&](int scalar) {
      if (state.scalars[scalar].name != "step") planner.depend_on(scalar);
      return foreseen_value(state, scalar);
    };
    if (auto rule = linear_rule(graph, root, fields, weight)) {
      rule->field = formulas_;
      linear_.push_back(*rule);
    }
  }
  ++formulas_;
  return {formula.sizes_terms ? size_of_terms(graph, root) : root, formula.wide};
}

FormulaKernel::FormulaKernel(Planner& planner, const std::vector<FieldFormula>& formulas, const Fusion& fusion)
    : grid_(planner.distribution(formulas[0].info.grid)), first_input_(planner.contract.reads.size()) {
  const Grid& grid = formulas[0].info.grid;
  GridJob job{planner.arithmetic_space(), grid_.order(), grid.shape, {{}, grid_.largest()}, {}, {}, {}};
  std::vector<int> fields;
  Graph graph;
  std::vector<Root> roots;
  for (const FieldFormula& formula : formulas) {
    roots.push_back(add_formula(planner, formula, fields, graph));
    job.outputs.push_back(formula.info.type);
  }
  for (const int field : fields) {
    planner.read(field);
    const FieldInfo& info = planner.state.fields[field].now();
    job.inputs.push_back({info.type, make_edges(info.rules, grid.shape, grid.spacing)});
  }
  EvaluatorOptions options{.path = chosen_path(),
                           .calls = expected_calls(planner),
                           .sure_calls = expected_calls(planner, 1000),
                           .in_slabs = fusion.in_slabs};
  if (fusion.passed_on) {
    planner.read(*fusion.passed_on);
    options.passed_on = planner.state.fields[*fusion.passed_on].now().type;
  }
  inputs_ = planner.contract.reads.size() - first_input_;
  check_bytes_ = checks_.empty() ? 0 : statistics_workspace(planner.space());
  job.reduced_output = fusion.reduced;
  const bool blocks = !fusion.assigned.empty();
  if (blocks) options.block = plan_block(planner, job, graph, fields, fusion.assigned);
  if (blocks && options.block.passes == 1) return;
  job.tile = planner.tile(grid, signature(graph, job) + (blocks ? ", blocked in time" : ""));
  if (blocks && planner.context.block_steps == 0) job.tile = {};  // one for single passes may be far too thin
  evaluator_ = std::make_unique<Evaluator>(grid_, job, std::move(graph), roots, options);
  if (!evaluator_->warning().empty())
    planner.context.warn(
        text(formulas[0].source->where(),
             ": warning: this formula runs without a generated kernel, and so slower: ", evaluator_->warning()));
  if (evaluator_->has_kernel()) passes_ = options.block.passes;
  // Ranks may have different kernels, but must agree on who takes the statistics.
  if (fusion.reduced >= 0)
    reduces_ = job.space.can_run() ? !grid_.comm().any(!evaluator_->reduces()) : evaluator_->reduces();
}

std::size_t FormulaKernel::workspace_bytes() const { return std::max(check_bytes_, evaluator_->workspace_bytes()); }

void FormulaKernel::run(const StepArguments& call, Call own) {
  for (const ExactnessCheck& check : checks_) check.run(call, own.workspace);
  own.in = call.in.subspan(first_input_, inputs_);
  own.statistics = &(statistics_ = {});
  evaluator_->run(own, [&call](int scalar) { return call.state.scalar_value(scalar); });
}

}  // namespace tessella::detail
