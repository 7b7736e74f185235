#include "tessella/problem/detail/field_formulas.hpp"

#include <algorithm>
#include <cstdlib>

#include "tessella/problem/detail/formula_reach.hpp"
#include "tessella/problem/detail/scalar_formula.hpp"
#include "tessella/problem/detail/stability.hpp"
#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

class FieldNames final : public Names {
 public:
  explicit FieldNames(Setup& setup) : setup_(setup) {}

  std::optional<Symbol> find(const std::string& name) override {
    const auto found = setup_.state.find(name);
    if (!found) return std::nullopt;
    if (!found->is_field) return scalar_symbol(setup_.state, found->number);
    const auto number = static_cast<int>(std::find(fields.begin(), fields.end(), found->number) - fields.begin());
    if (number == static_cast<int>(fields.size())) fields.push_back(found->number);
    return Symbol{Symbol::Kind::field, 0, number, setup_.state.fields[found->number].array.type};
  }
  double fixed_value(int scalar) override {
    const Scalar& used = setup_.state.scalars[scalar];
    if (used.kind == Scalar::Kind::result)
      fail("this number decides a reach, so it cannot use the result '", used.name, "'");
    setup_.depend_on(scalar);
    return setup_.state.scalar_value(scalar);
  }
  std::vector<std::string> all() const override { return setup_.state.all_names(); }

  std::vector<int> fields;

 private:
  Setup& setup_;
};

/// Throws unless the field lies on the grid so far, and adds to that what only the field knows.
void reconcile(const Field& field, const Grid& own, const std::string& other, Grid& grid, std::size_t position) {
  const auto refuse = [&](const char* what, const std::string& mine, const std::string& theirs) {
    throw FormulaError(text("'", field.name, "' has ", what, " ", mine, ", but ", other, " has ", what, " ", theirs),
                       position);
  };
  if (own.rank != grid.rank || own.shape != grid.shape)
    refuse("shape", shape_text(own.shape, own.rank), shape_text(grid.shape, grid.rank));
  if (own.mirrors(grid)) {
    throw FormulaError(text("'", field.name, "' and ", other,
                            " run in opposite directions along an axis, so their cells lie in different places; save "
                            "both files with one orientation"),
                       position);
  }
  if (!own.has_spacing()) return;
  if (!grid.has_spacing()) {
    const bool keeps_origin = grid.origin != Spacing{} && own.origin == Spacing{} && !own.orientation;
    const Spacing origin = keeps_origin ? grid.origin : own.origin;
    grid = own;
    grid.origin = origin;
    return;
  }
  Grid merged = grid;
  for (int axis = 0; axis < 3; ++axis) {
    if (merged.known[axis] == Known::unknown && own.known[axis] == Known::stated) merged.state(axis, own.spacing[axis]);
  }
  if (merged.unit.empty()) merged.unit = own.unit;
  if (!own.agrees_with(merged.spacing) || (!own.unit.empty() && unit_ratio(own.unit, merged.unit) != 1))
    refuse("spacing", own.spacing_text(own.rank), grid.spacing_text(grid.rank));
  if (!merged.orientation && own.orientation)
    std::tie(merged.orientation, merged.origin) = std::tie(own.orientation, own.origin);
  grid = merged;
}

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
  const std::vector<Read> reads = graph.reads();
  int operations = 0;
  for (int node = 0; node < graph.size(); ++node) {
    operations += graph[node].uniform() ? 0 : 1;
  }
  std::string words =
      text("formulas of ", operations, " operations and reach ", shape_text(reach_of(reads).extents(), 3), " from");
  for (const GridInput& input : job.inputs) words += " " + type_name(input.type);
  words += " to";
  for (const Type type : job.outputs) words += " " + type_name(type);
  return words;
}

}  // namespace

FieldFormula analyse_formula(Setup& setup, const Node& node, const std::optional<FieldInfo>& target,
                             const std::optional<Grid>& beside) {
  FieldFormula formula{&node,
                       parse_node(node),
                       {},
                       target.value_or(FieldInfo{}),
                       target && computed_type(target->type) == Type::float64};
  if (beside) formula.info.grid = *beside;
  std::string model = target ? "the field that it assigns" : "the field beside it";
  std::vector<const Expression*> named;
  for (const Expression& expression : formula.syntax.expressions) {
    if (expression.kind == Expression::Kind::name || expression.kind == Expression::Kind::neighbour)
      named.push_back(&expression);
  }
  std::sort(named.begin(), named.end(),
            [](const Expression* a, const Expression* b) { return a->position < b->position; });
  with_caret(node, [&] {
    for (const Expression* expression : named) {
      const auto name = setup.state.find(expression->name);
      if (!name || !name->is_field || std::count(formula.fields.begin(), formula.fields.end(), name->number) > 0)
        continue;
      const Field& field = setup.state.fields[name->number];
      const FieldInfo info = field.info.value_or(FieldInfo{});
      if (formula.info.grid.rank == 0) {
        formula.info = info;
        model = "'" + field.name + "'";
      }
      reconcile(field, info.grid, model, formula.info.grid, expression->position);
      formula.fields.push_back(name->number);
      formula.wide |= computed_type(info.type) == Type::float64;
    }
  });
  if (formula.fields.size() > most_inputs)
    node.fail("a formula reads at most ", most_inputs, " fields, but this reads ", formula.fields.size());
  formula.wide |= !target && formula.fields.empty();
  if (!target) formula.info.type = is_condition(formula.syntax) ? Type::boolean : real_type(formula.wide);
  if (formula.info.grid.rank == 0) formula.info.grid = default_grid(setup).value_or(Grid{});
  return formula;
}

FormulaKernel::FormulaKernel(Setup& setup, const std::vector<FieldFormula>& formulas, const Fusion& fusion)
    : first_input_(setup.contract.reads.size()) {
  const Grid& grid = formulas[0].info.grid;
  const Distribution shares = setup.distribution(grid);
  GridJob job{setup.arithmetic_space(), shares.split.order, grid.shape, {}, {}, {}};
  FieldNames names(setup);
  Graph graph;
  std::vector<Root> roots;
  for (const FieldFormula& formula : formulas) {
    int node = graph.size();
    with_caret(*formula.node, [&] {
      const int root = lower(formula.syntax, names, grid, formula.wide, graph);
      roots.push_back({formula.sizes_terms ? size_of_terms(graph, root) : root, formula.wide});
    });
    if (grid.rank == 0)
      formula.node->fail("this formula names no field, and the problem has no 'grid' to take a shape from");
    for (; node < graph.size(); ++node) {
      for (int axis = 0; axis < 3 && graph[node].op == Op::read; ++axis) {
        const Field& field = setup.state.fields[names.fields[graph[node].read.field]];
        const Index offset = graph[node].read.offset[axis];
        if (offset != 0 && field.info)
          formula.node->blame([&] { require_slope_spacing(field.info->rules, grid, axis); });
        if (offset != 0 && field.info &&
            (field.info->rules[axis][0].rule == Rule::ignore || field.info->rules[axis][1].rule == Rule::ignore)) {
          formula.node->fail(
              "'", field.name,
              "' has the boundary 'ignore', which only morphology takes, so its neighbours have no value");
        }
      }
    }
    job.outputs.push_back(formula.info.type);
    if (!setup.state.step() || setup.space().can_run()) continue;
    if (auto rule = linear_rule(graph, roots.back().node, names.fields, setup.state)) {
      rule->field = static_cast<int>(roots.size()) - 1;
      linear_.push_back(*rule);
    }
  }
  for (const int field : names.fields) {
    setup.read(field);
    const FieldInfo info = setup.state.fields[field].info.value_or(FieldInfo{});
    job.inputs.push_back({info.type, make_edges(info.rules, grid.shape, grid.spacing)});
  }
  inputs_ = names.fields.size();
  job.reduced_output = fusion.reduced_output;
  if (shares.split.parts > 1) job.piece = shares.split.subdomain(0).extents();
  const TimeBlock block =
      fusion.assigned.empty() ? TimeBlock{} : plan_block(setup, job, graph, names.fields, fusion.assigned);
  if (!fusion.assigned.empty() && block.passes == 1) return;
  halos_ = plan_halos(shares, graph, block.passes, job);
  job.tile = setup.tile(grid, signature(graph, job) + (block.passes > 1 ? ", blocked in time" : ""));
  if (block.passes > 1 && setup.context.block_steps == 0) job.tile = {};  // one for single passes may be far too thin
  evaluator_ = std::make_unique<Evaluator>(job, std::move(graph), roots, chosen_path(), setup.calls(), block);
  if (!evaluator_->warning().empty())
    setup.context.warn(
        text(formulas[0].node->place.text(),
             ": warning: this formula runs without a generated kernel, and so slower: ", evaluator_->warning()));
  if (evaluator_->has_kernel()) passes_ = block.passes;
}

void FormulaKernel::each_piece(const StepArguments& call, std::byte* workspace, const Watch& watch,
                               const std::function<void(const Box3&, const Compute&)>& visit) {
  halos_->run(call.in.subspan(first_input_, inputs_), workspace, [&](std::size_t piece, std::span<const Array> in) {
    visit(halos_->pieces()[piece].out, [&](std::span<const Array> out) {
      evaluator_->run({in, out, nullptr, watch, workspace + halos_->workspace_bytes(), &statistics_},
                      [&call](int scalar) { return call.state.scalar_value(scalar); });
    });
  });
}

void FormulaKernel::run(const StepArguments& call, std::span<const Array> out, std::byte* workspace,
                        const Watch& watch) {
  statistics_ = {};
  each_piece(call, workspace, watch, [&](const Box3& box, const Compute& compute) {
    std::vector<Array> parts(out.begin(), out.end());
    for (Array& part : parts) part = part.piece(box);
    compute(parts);
  });
}

}  // namespace tessella::detail
