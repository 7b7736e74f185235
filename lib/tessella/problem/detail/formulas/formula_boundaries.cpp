#include <algorithm>

#include "tessella/formula/detail/analysis/faces.hpp"
#include "tessella/problem/detail/formulas/field_formulas.hpp"

namespace tessella::detail {
namespace {

struct Face {
  FaceRule rule{};
  Basis basis = Basis::assumed;
};

FaceRule canonical(const FaceRule& rule) { return rule == FaceRule{Rule::neumann} ? FaceRule{} : rule; }

/// The one rule that the fields have on a face. A stated one wins over a default, and two that differ give none.
Face common_face(const std::vector<FieldInfo>& fields, int axis, int side) {
  Face common;
  for (const FieldInfo& field : fields) {
    const Face own{field.rules[axis][side], field.rule_basis[axis][side]};
    if (own.basis == Basis::assumed) continue;
    if (common.basis == Basis::assumed) common = own;
    if (own.basis == Basis::unknown || canonical(own.rule) != canonical(common.rule)) common.basis = Basis::unknown;
  }
  return common;
}

class Inheritance {
 public:
  Inheritance(Graph graph, int root, std::vector<FieldInfo> fields)
      : graph_(std::move(graph)), root_(root), fields_(std::move(fields)) {}

  bool has_fields() const { return !fields_.empty(); }

  /// Whether each field that has a rule on that axis is periodic there, and one has.
  bool wraps(int axis) const {
    const auto is_periodic = [&](const FieldInfo& field) { return field.rules[axis][0].rule == Rule::periodic; };
    return std::ranges::any_of(fields_, is_periodic) && std::ranges::all_of(fields_, [&](const FieldInfo& field) {
             return is_periodic(field) || field.rule_basis[axis][0] == Basis::assumed;
           });
  }

  /// An unknown face comes with the rule to propose.
  Face face(int axis, int side) const {
    const Face common = common_face(fields_, axis, side);
    const Grid& grid = fields_[0].grid;
    if (common.basis == Basis::unknown) return common;
    if (common.rule.rule == Rule::periodic)
      return {common.rule, repeats_along(graph_, root_, axis, grid.shape) ? common.basis : Basis::unknown};
    FormulaFace face{axis, side, grid.spacing[axis], {}};
    for (const FieldInfo& field : fields_) {
      const bool follows = field.rule_basis[axis][side] == Basis::assumed && common.rule.rule < Rule::periodic;
      face.fields.push_back(follows ? common.rule : field.rules[axis][side]);
    }
    if (obeys_rule(graph_, root_, face, common.rule)) return common;
    FaceRule proposal = common.rule;
    if (const auto value = value_on_face(graph_, root_, face)) proposal.value = *value;
    return {proposal, Basis::unknown};
  }

 private:
  Graph graph_;
  int root_;
  std::vector<FieldInfo> fields_;
};

/// A part with a boundary of its own counts as a field.
Inheritance inheritance_of(const State& state, const Graph& graph, int root, const std::vector<int>& numbers,
                           const Grid& grid) {
  const std::vector<GraphInput> inputs = graph_inputs(state, numbers);
  KernelGraph kernel = Extraction(graph, inputs, grid).for_analysis(root);
  std::vector<FieldInfo> fields;
  for (const GraphInput& input : kernel.inputs) {
    FieldInfo& info =
        fields.emplace_back(input.field >= 0 ? state.fields[numbers[input.field]].now() : FieldInfo{.grid = grid});
    for (int face = 0; face < 6 && input.field < 0; ++face) {
      const FaceRule& rule = input.rules[face / 2][face % 2];
      if (rule.rule != Rule::ignore) info.rules[face / 2][face % 2] = rule;
      info.rule_basis[face / 2][face % 2] = rule.rule != Rule::ignore ? Basis::stated : Basis::unknown;
    }
  }
  return {std::move(kernel.graph), kernel.roots[0], fields};
}

/// Keys that declare a field like this one.
std::string declaration_like(const State& state, const Field& field) {
  const FieldInfo& info = field.now();
  const auto model = std::ranges::find_if(state.fields, [&](const Field& other) {
    return &other != &field && other.info && other.info->grid == info.grid;
  });
  const std::string shape = shape_text(info.grid.shape, info.grid.rank);
  return (model != state.fields.end() ? "like: " + model->name : "shape: [" + shape.substr(1, shape.size() - 2) + "]") +
         (info.type == Type::float64 ? "" : ", type: " + type_name(info.type));
}

}  // namespace

void settle_boundary(Planner& planner, FieldFormula& formula, Field& target) {
  FieldInfo& value = formula.info;
  if (target.info && target.keeps_boundary) return;
  Graph graph;
  std::vector<int> numbers;
  const int root = lower_formula(planner, formula, numbers, graph);
  const Inheritance inheritance = inheritance_of(planner.state, graph, root, numbers, value.grid);
  // With an axis, in a neighbour along it.
  const auto reads_target = [&, reads = graph.reads()](int axis) {
    return std::ranges::any_of(reads, [&](const Read& read) {
      return &planner.state.fields[numbers[read.field]] == &target && (axis < 0 || read.offset[axis] != 0);
    });
  };
  for (int axis = 3 - value.grid.rank; axis < 3; ++axis) {
    for (const int side : {0, 1}) {
      const Face own{value.rules[axis][side], value.rule_basis[axis][side]};
      // A field that evolves by its own formula keeps the boundary under which it does so.
      const bool evolves =
          target.info && !planner.state.loops.empty() && reads_target(own.basis == Basis::assumed ? -1 : axis);
      if (evolves || (!inheritance.has_fields() && own.basis != Basis::unknown)) continue;
      const Face made = inheritance.has_fields() ? inheritance.face(axis, side) : Face{};
      if (made.basis == Basis::assumed && own.rule.rule == Rule::periodic && target.declaration != nullptr) continue;
      const bool wraps = inheritance.wraps(axis);  // for morphology and filters, whatever the formula is
      value.rules[axis][side] = made.basis != Basis::unknown || wraps ? made.rule : FaceRule{};
      value.rule_basis[axis][side] = made.basis;
      target.proposed_rules[axis][side] = made.rule;
    }
  }
}

void settle_boundary(const LinearRule& weights, const FieldInfo& in, FieldInfo& out, Field& target) {
  Graph graph;
  int root = graph.constant(0);
  double total = 0;
  for (const LinearTerm& term : weights.terms) {
    const int cell = graph.read({0, term.offset, true}, in.type);
    root = graph.apply(Op::add, root, graph.apply(Op::multiply, graph.constant(term.fixed), cell));
    total += term.fixed;
  }
  if (std::abs(total - 1) < 1e-3 || (target.info && target.keeps_boundary)) return;
  const Inheritance inheritance(std::move(graph), root, {in});
  for (int axis = 3 - in.grid.rank; axis < 3; ++axis) {
    for (const int side : {0, 1}) {
      const Face made = inheritance.face(axis, side);
      out.rule_basis[axis][side] = made.basis;
      target.proposed_rules[axis][side] = made.rule;
    }
  }
}

void require_boundary(const State& state, const Field& field, int axis, int side) {
  if (field.now().rule_basis[axis][side] != Basis::unknown) return;
  const auto is_more = [](const Keys::Entry& entry) { return entry.key.word != "like" && entry.key.word != "type"; };
  const bool says_more = field.declaration != nullptr && std::ranges::any_of(field.declaration->keys.entries, is_more);
  const auto line = [&](bool closed) {
    FieldInfo proposal = field.now();
    for (int face = 0; face < 6; ++face) {
      if (std::exchange(proposal.rule_basis[face / 2][face % 2], Basis::stated) == Basis::unknown)
        proposal.rules[face / 2][face % 2] =
            closed ? FaceRule{Rule::constant} : field.proposed_rules[face / 2][face % 2];
    }
    return text("\n    fields: {", field.name, ": {", says_more ? "..." : declaration_like(state, field),
                ", boundary: ", proposal.boundary_text(), "}}");
  };
  fail("'", field.name, "' has no boundary on its ", side == 0 ? "low " : "high ", "zyx"[axis],
       " face, as it was made in a way that does not keep its fields' boundary. Write its formula into this one, or "
       "declare what lies beyond the face, with the values that are right for it:",
       line(false), "  # for a stage, or a quantity like those fields", line(true),
       "  # for a flux that must not cross the face");
}

}  // namespace tessella::detail
