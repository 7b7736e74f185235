#include "tessella/problem/detail/formulas/formula_gaps.hpp"

#include <algorithm>
#include <utility>

namespace tessella::detail {
namespace {

using Kind = Expression::Kind;

class GapWalk {
 public:
  GapWalk(const State& state, const Syntax& syntax, bool reads_fields)
      : state_(state), syntax_(syntax), reads_fields_(reads_fields) {}

  GapSources from_root() {
    visit(static_cast<int>(syntax_.expressions.size()) - 1);
    return found_;
  }

 private:
  const Expression& at(int part) const { return syntax_.expressions[part]; }
  static bool calls(const Expression& part, std::string_view name) {
    return part.kind == Kind::call && part.name == name;
  }

  void visit(int number) {
    const Expression& part = at(number);
    // A part that several use is guarded only by what they all have tested.
    const auto [earlier, is_new] = guards_met_.try_emplace(number, guarded_);
    const auto is_open = [&](const std::string& name) { return std::ranges::count(guarded_, name) == 0; };
    if (!is_new && std::erase_if(earlier->second, is_open) == 0) return;
    if (calls(part, "isnan") || (part.kind == Kind::operation && info_of(part.op).condition)) return;
    if (calls(part, "where") && part.operands.size() == 3) return visit_branches(part);
    if (part.kind == Kind::name || part.kind == Kind::number) add(part);
    const bool moves = part.kind == Kind::neighbour || calls(part, "laplacian") || calls(part, "div_grad") ||
                       (part.kind == Kind::call && part.name.find("_d") != std::string::npos);
    // A test of this cell says nothing of the others.
    const std::vector<std::string> guarded = moves ? std::exchange(guarded_, {}) : guarded_;
    for (const int operand : part.operands) {
      if (!(calls(part, "min") || calls(part, "max")) || !std::isinf(value_of(at(operand)))) visit(operand);
    }
    guarded_ = guarded;
  }

  void visit_branches(const Expression& where) {
    const Expression* test = &at(where.operands[0]);
    const bool inverted = test->kind == Kind::operation && test->op == Op::invert;
    if (inverted) test = &at(test->operands[0]);
    const bool guards = calls(*test, "isnan") && test->operands.size() == 1 && at(test->operands[0]).kind == Kind::name;
    visit(where.operands[inverted ? 2 : 1]);
    guarded_.push_back(guards ? at(test->operands[0]).name : "");
    visit(where.operands[inverted ? 1 : 2]);
    guarded_.pop_back();
  }

  /// Of a number, a constant or a parameter, but for its sign; else 0.
  long double value_of(const Expression& part) const {
    if (part.kind == Kind::operation && part.op == Op::negate) return value_of(at(part.operands[0]));
    if (part.kind != Kind::name) return part.kind == Kind::number ? part.value : 0;
    const auto name = state_.find(part.name);
    if (!name) return part.name == "nan" ? not_a_number<double> : (part.name == "inf" ? highest<double> : 0);
    const bool is_parameter = !name->is_field && state_.scalars[name->number].kind == Scalar::Kind::parameter;
    return is_parameter ? state_.scalar_value(name->number) : 0;
  }

  void add(const Expression& part) {
    if (const long double value = value_of(part); !std::isfinite(value))
      found_.own = std::max(found_.own, !reads_fields_ ? Gaps::any : (is_nan(value) ? Gaps::some_nan : Gaps::some));
    const auto name = state_.find(part.name);
    if (!name || !name->is_field) return;
    const bool is_guarded = std::ranges::count(guarded_, part.name) > 0;
    (is_guarded ? found_.filled : found_.fields).push_back(name->number);
    if (const auto& info = state_.fields[name->number].info) found_.own = std::max(found_.own, gaps_of(info->rules));
  }

  const State& state_;
  const Syntax& syntax_;
  bool reads_fields_;
  std::vector<std::string> guarded_;                    ///< the names that are known not to be NaN here
  std::map<int, std::vector<std::string>> guards_met_;  ///< those of all visits so far, for each part
  GapSources found_;
};

}  // namespace

Gaps gaps_of(const FaceRules& rules) {
  const auto is_finite = [](const auto& axis) { return std::isfinite(axis[0].value) && std::isfinite(axis[1].value); };
  return std::ranges::all_of(rules, is_finite) ? Gaps::none : Gaps::some;
}

GapSources gap_sources(const State& state, const Syntax& syntax, bool reads_fields) {
  return GapWalk(state, syntax, reads_fields).from_root();
}

}  // namespace tessella::detail
