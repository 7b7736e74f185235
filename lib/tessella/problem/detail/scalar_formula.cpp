#include "tessella/problem/detail/scalar_formula.hpp"

#include <algorithm>

namespace tessella::detail {
namespace {

class ScalarNames final : public Names {
 public:
  ScalarNames(const State& state, std::vector<int>& used) : state_(state), used_(used) {}

  std::optional<Symbol> find(const std::string& name) override {
    const auto found = state_.find(name);
    if (!found) return std::nullopt;
    if (found->is_field) fail("'", name, "' is a field, but one number is needed here; reduce or probe it first");
    const Symbol symbol = scalar_symbol(state_, found->number);
    if (symbol.kind == Symbol::Kind::scalar && std::count(used_.begin(), used_.end(), symbol.number) == 0)
      used_.push_back(symbol.number);
    return symbol;
  }
  double fixed_value(int scalar) override { return state_.scalar_value(scalar); }
  std::vector<std::string> all() const override { return state_.all_names(); }

 private:
  const State& state_;
  std::vector<int>& used_;
};

}  // namespace

void with_caret(const Node& node, const std::function<void()>& work) {
  try {
    work();
  } catch (const FormulaError& error) {
    constexpr std::size_t margin = 60;
    const std::size_t at = std::min(error.position, node.word.size());
    const std::size_t begin = at - std::min(at, margin);
    std::string shown = node.word.substr(begin, 2 * margin);
    std::replace_if(
        shown.begin(), shown.end(), [](char c) { return c >= 0 && c < ' '; }, ' ');
    const auto columns = std::count_if(shown.begin(), shown.begin() + static_cast<Index>(at - begin),
                                       [](char c) { return (c & 0xc0) != 0x80; });
    node.fail(error.what(), "\n    ", shown, "\n    ", std::string(columns, ' '), "^");
  }
}

Syntax parse_node(const Node& node) {
  Syntax syntax;
  const std::string word = lower_case(node.scalar("a formula"));
  const bool yaml_number = word == ".inf" || word == "-.inf" || word == ".nan";
  with_caret(node,
             [&] { syntax = parse_formula(yaml_number ? (word[0] == '-' ? "-inf" : word.substr(1)) : node.word); });
  return syntax;
}

Symbol scalar_symbol(const State& state, int scalar) {
  const Scalar& named = state.scalars[scalar];
  if (named.kind == Scalar::Kind::histogram) fail("'", named.name, "' is a histogram, not one number");
  if (named.kind == Scalar::Kind::parameter) return {Symbol::Kind::constant, state.scalar_value(scalar)};
  return {Symbol::Kind::scalar, 0, scalar};
}

ScalarFormula::ScalarFormula(const State& state, const Node& node) {
  const Syntax syntax = parse_node(node);
  ScalarNames names(state, scalars_);
  with_caret(node, [&] { root_ = lower(syntax, names, {}, true, graph_); });
}

bool ScalarFormula::ready(const State& state) const {
  return std::all_of(scalars_.begin(), scalars_.end(),
                     [&](int scalar) { return state.scalars[scalar].value.has_value(); });
}

double ScalarFormula::operator()(const State& state) const {
  return graph_.value_of(root_, [&](int scalar) { return state.scalar_value(scalar); });
}

std::string ScalarFormula::values_text(const State& state) const {
  std::vector<std::string> parts;
  for (const int number : scalars_) {
    const Scalar& scalar = state.scalars[number];
    parts.push_back(scalar.value ? text(scalar.name, " = ", *scalar.value) : scalar.name + " has no value");
  }
  return parts.empty() ? "" : " (" + joined(parts) + ")";
}

}  // namespace tessella::detail
