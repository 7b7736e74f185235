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
Face common_face(const std::vector<const FieldInfo*>& fields, int axis, int side) {
  Face common;
  for (const FieldInfo* field : fields) {
    const Face own{field->rules[axis][side], field->rule_basis[axis][side]};
    if (own.basis == Basis::assumed) continue;
    if (common.basis == Basis::assumed) common = own;
    if (own.basis == Basis::unknown || canonical(own.rule) != canonical(common.rule)) common.basis = Basis::unknown;
  }
  return common;
}

class Inheritance {
 public:
  Inheritance(Planner& planner, const FieldFormula& formula) : spacing_(formula.info.grid.spacing) {
    root_ = lower_formula(planner, formula, numbers_, graph_);
    for (const int field : numbers_) fields_.push_back(&planner.state.fields[field].now());
  }

  /// Whether the formula reads that field; with an axis, in a neighbour along it.
  bool reads(const FieldInfo& field, int axis = -1) const {
    const auto is_it = [&](const Read& read) {
      return fields_[read.field] == &field && (axis < 0 || read.offset[axis] != 0);
    };
    return std::ranges::any_of(graph_.reads(), is_it);
  }

  /// An unknown face comes with the rule to propose.
  Face face(int axis, int side) const {
    const Face common = common_face(fields_, axis, side);
    if (common.basis == Basis::unknown || common.rule.rule == Rule::periodic) return common;
    FormulaFace face{axis, side, spacing_[axis], {}};
    for (const FieldInfo* field : fields_) {
      const bool follows = field->rule_basis[axis][side] == Basis::assumed && common.rule.rule < Rule::periodic;
      face.fields.push_back(follows ? common.rule : field->rules[axis][side]);
    }
    if (obeys_rule(graph_, root_, face, common.rule)) return common;
    if (const auto value = value_on_face(graph_, root_, face)) return {{common.rule.rule, *value}, Basis::unknown};
    return {graph_[root_].has_neighbours ? FaceRule{Rule::constant} : common.rule, Basis::unknown};
  }

 private:
  Spacing spacing_;
  Graph graph_;
  std::vector<int> numbers_;
  std::vector<const FieldInfo*> fields_;
  int root_ = 0;
};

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
  const Inheritance inheritance(planner, formula);
  for (int axis = 3 - value.grid.rank; axis < 3; ++axis) {
    for (const int side : {0, 1}) {
      const Face own{value.rules[axis][side], value.rule_basis[axis][side]};
      // A field that evolves by its own formula keeps the boundary under which it does so.
      const bool evolves = target.info && !planner.state.loops.empty() &&
                           inheritance.reads(*target.info, own.basis == Basis::assumed ? -1 : axis);
      if (evolves || (formula.fields.empty() && own.basis != Basis::unknown)) continue;
      const Face made = formula.fields.empty() ? Face{} : inheritance.face(axis, side);
      if (made.basis == Basis::assumed && own.rule.rule == Rule::periodic && target.declaration != nullptr) continue;
      value.rules[axis][side] = made.basis == Basis::unknown ? FaceRule{} : made.rule;
      value.rule_basis[axis][side] = made.basis;
      target.proposed_rules[axis][side] = made.rule;
    }
  }
}

void require_boundary(const State& state, const Field& field, int axis, int side) {
  FieldInfo proposal = field.now();
  if (proposal.rule_basis[axis][side] != Basis::unknown) return;
  for (int face = 0; face < 6; ++face) {
    Basis& basis = proposal.rule_basis[face / 2][face % 2];
    if (basis == Basis::unknown) proposal.rules[face / 2][face % 2] = field.proposed_rules[face / 2][face % 2];
    basis = Basis::stated;
  }
  const auto is_more = [](const Keys::Entry& entry) { return entry.key.word != "like" && entry.key.word != "type"; };
  const bool says_more = field.declaration != nullptr && std::ranges::any_of(field.declaration->keys.entries, is_more);
  const std::string boundary = "boundary: " + proposal.boundary_text();
  fail("'", field.name, "' has no boundary on its ", side == 0 ? "low " : "high ", "zyx"[axis],
       " face, as the formula that made it keeps no boundary of its fields. Write that formula into this one, or say "
       "what lies beyond the face, as in\n    ",
       says_more ? text(field.name, ": {..., ", boundary, "}")
                 : text("fields: {", field.name, ": {", declaration_like(state, field), ", ", boundary, "}}"));
}

}  // namespace tessella::detail
