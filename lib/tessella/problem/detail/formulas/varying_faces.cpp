#include "tessella/problem/detail/formulas/varying_faces.hpp"

#include <algorithm>

#include "tessella/formula/detail/ir/ghosts.hpp"
#include "tessella/problem/detail/formulas/field_formulas.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {
namespace {

std::string no_field_text(const std::string& field) {
  return "a face's value may use the position, t and results, but not the field '" + field + "'";
}

bool calls(const Expression& part, std::string_view name) {
  return part.kind == Expression::Kind::call && part.name == name;
}

/// 0 while a result has no value.
long double value_now(Planner& planner, const FaceFormula& formula, const Graph& graph, int node) {
  if (planner.state.find(formula.bare_name())) return planner.number(formula).value_or(0);  // with all 64 bits
  bool is_ready = true;
  const double value = graph.value_of(node, [&](int scalar) {
    planner.depend_on(scalar);
    is_ready &= planner.space().can_run() || planner.state.scalars[scalar].value;
    return is_ready ? planner.state.scalar_value(scalar) : 0;
  });
  return is_ready ? value : 0;
}

}  // namespace

bool is_fixed(const State& state, const Formula& formula) {
  return std::ranges::all_of(formula.syntax.expressions, [&](const Expression& part) {
    if (part.kind != Expression::Kind::name) return !calls(part, "delta");
    const auto found = state.find(part.name);
    return found ? !found->is_field && state.scalars[found->number].kind == Scalar::Kind::parameter
                 : is_constant_name(part.name);
  });
}

int lower_face(Planner& planner, const FaceFormula& formula, const Grid& grid, Graph& graph) {
  if (std::ranges::any_of(formula.syntax.expressions, [](const Expression& part) { return calls(part, "random"); }))
    formula.fail("a face's value cannot use random");
  std::vector<int> fields;
  const int root = lower_formula(planner, {&formula, {}, {.grid = grid}, true}, fields, graph);
  if (!fields.empty()) formula.fail(no_field_text(planner.state.fields[fields[0]].name));
  return root;
}

FaceRules even_faces(Planner& planner, FaceRules rules, const Grid& grid) {
  for (int face = 0; face < 6; ++face) {
    FaceRule& rule = rules[face / 2][face % 2];
    const FaceFormula* formula = std::exchange(rule.formula, nullptr);
    if (formula == nullptr) continue;
    Graph graph;
    const int node = value_beside_face(graph, grid, face / 2, face % 2, lower_face(planner, *formula, grid, graph));
    if (!graph[node].uniform()) {
      fail("this step needs one value for a whole face, but '", formula->word, "' (", formula->where(),
           ") varies along the ", face % 2 == 0 ? "low " : "high ", "zyx"[face / 2],
           " face; give the step a 'boundary' of its own");
    }
    rule.value = value_now(planner, *formula, graph, node);
  }
  return rules;
}

void check_face_names(const Model& model, const State& at_end) {
  for (const auto& [key, formula] : model.face_formulas) {
    for (const Expression& part : formula.syntax.expressions) {
      const std::string& name = part.name;
      if (part.kind != Expression::Kind::name || std::ranges::count(at_end.scalars, name, &Scalar::name) > 0) continue;
      const bool is_field = std::ranges::count(at_end.fields, name, &Field::name) > 0;
      if (!is_field && (is_grid_name(name) || is_constant_name(name))) continue;
      const std::string message = is_field ? no_field_text(name) : not_found("name", name, at_end.all_names());
      formula.with_caret([&] { throw FormulaError(message, part.position); });
    }
  }
}

}  // namespace tessella::detail
