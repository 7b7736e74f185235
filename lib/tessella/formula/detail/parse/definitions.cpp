#include "tessella/formula/detail/parse/definitions.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "tessella/core/detail/array/whole.hpp"
#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

using Kind = Expression::Kind;

constexpr std::size_t most_expressions = 100'000;
constexpr std::size_t most_work_in_a_problem = 2'000'000;
constexpr int deepest_uses = 250;

std::string named_at(const Definition& definition) { return text("'", definition.name, "' (", definition.where, ")"); }

/// `user` is the definition whose text has the use, or null.
void require_above(const Definition& used, const Definition* user, std::size_t at) {
  if (user == nullptr || used.is_field || used.number < user->number) return;
  if (&used == user) throw FormulaError(named_at(used) + " uses itself", at);
  throw FormulaError(text(named_at(used), " stands below '", user->name, "', which may use only those above it"), at);
}

void require_arguments(const Definition& used, std::size_t given, std::size_t at) {
  const std::size_t wanted = used.arguments();
  if (given == wanted) return;
  std::vector<std::string> example = used.parameters;
  example.resize(wanted, "0");
  throw FormulaError(
      text(named_at(used), " is ", used.kind(), " and takes ", wanted, wanted == 1 ? " argument" : " arguments",
           ", but has ", given, wanted > 0 ? "; write " + used.name + "(" + joined(example) + ")" : ""),
      at);
}

class Expansion {
 public:
  Expansion(const Definitions& definitions, std::vector<Syntax::Use>& uses, std::size_t& work)
      : definitions_(definitions), uses_(uses), work_(work) {}

  std::vector<Expression> of(const Syntax& syntax, const IndexValues& indices) && {
    Frame frame{&syntax};
    for (const auto& [name, value] : indices) frame.bound[name] = {number(value, 0)};
    const int root = part_of(expand(frame, static_cast<int>(syntax.expressions.size()) - 1));
    return only_parts_of(root);
  }

 private:
  /// An expression of the result; or a function or a table, which can only be an argument.
  struct Value {
    int part = -1;
    const Definition* callee = nullptr;
    std::size_t position = 0;
  };
  /// One text that is being expanded.
  struct Frame {
    const Syntax* syntax;
    const Definition* owner = nullptr;
    std::size_t first_position = 0;
    int depth = 0;
    std::map<std::string, Value> bound{};
  };

  int add(Expression part) {
    const auto [place, added] = known_.try_emplace({part.kind, part.op, text(part.value), part.name, part.operands}, 0);
    if (!added) return place->second;
    if (values_.size() == most_expressions)
      throw FormulaError(text("the formula expands to more than ", most_expressions, " operations"), part.position);
    values_.push_back(definitions_.value_of(part, values_));
    return place->second = result_.add(std::move(part));
  }
  int number(Index value, std::size_t at) { return add({.position = at, .value = static_cast<long double>(value)}); }

  static int part_of(const Value& value) {
    if (value.callee != nullptr) require_arguments(*value.callee, 0, value.position);
    return value.part;
  }

  /// The expressions under `root`, but for the terms of generators, which are expanded for each index.
  static std::vector<bool> direct_parts(const Syntax& syntax, int root) {
    std::vector<bool> inside(root + 1);
    inside[root] = true;
    for (int at = root; at >= 0; --at) {
      const Expression& part = syntax.expressions[at];
      for (std::size_t i = part.kind == Kind::generator ? 1 : 0; inside[at] && i < part.operands.size(); ++i)
        inside[part.operands[i]] = true;
    }
    return inside;
  }

  Value expand(const Frame& frame, int root) {
    const std::vector<Expression>& parts = frame.syntax->expressions;
    if ((work_ += root + 1) > most_work_in_a_problem) {
      throw FormulaError(text("the problem's formulas expand to more than ", most_work_in_a_problem, " operations"),
                         frame.first_position + parts[root].position);
    }
    const std::vector<bool> inside = direct_parts(*frame.syntax, root);
    std::vector<Value> values(root + 1);
    for (int at = 0; at <= root; ++at) {
      if (inside[at] && parts[at].kind != Kind::generator) values[at] = value_of(frame, parts[at], values);
    }
    return values[root];
  }

  Value value_of(const Frame& frame, Expression part, const std::vector<Value>& earlier) {
    part.position += frame.first_position;
    std::vector<Value> operands;
    for (const int operand : part.operands) {
      const Expression& given = frame.syntax->expressions[operand];
      if (given.kind == Kind::generator) return {folded(frame, part, given, earlier)};
      operands.push_back(earlier[operand]);
    }
    const auto bound = frame.bound.find(part.name);
    if (bound != frame.bound.end() && part.kind == Kind::name) return bound->second;
    const bool is_passed = bound != frame.bound.end() && bound->second.callee != nullptr;
    if (const Definition* used = is_passed ? bound->second.callee : definitions_.find(part.name)) {
      if (!is_passed) require_above(*used, frame.owner, part.position);
      if (part.kind == Kind::name && used->arguments() > 0) return {-1, used, part.position};
      return {use(*used, operands, frame.depth, part.position)};
    }
    std::ranges::transform(operands, part.operands.begin(), part_of);
    return {add(std::move(part))};
  }

  int use(const Definition& used, const std::vector<Value>& arguments, int depth, std::size_t at) {
    require_arguments(used, arguments.size(), at);
    const std::size_t item = used.shape.empty() ? 0 : item_of(used, arguments, at);
    Frame frame{&used.texts[item]->syntax, &used, 0, depth + 1};
    std::vector<std::pair<int, const Definition*>> key;
    for (const std::string& parameter : used.parameters) {
      const Value& argument = frame.bound[parameter] = arguments[key.size()];
      key.emplace_back(argument.part, argument.callee);
    }
    if (const auto found = used_.find({frame.syntax, key}); found != used_.end()) return found->second;
    if (depth >= deepest_uses) throw FormulaError(text("definitions are nested more than ", deepest_uses, " deep"), at);
    if (used.is_field) return add({.kind = Kind::name, .position = at, .name = used.texts[item]->text});
    uses_.push_back({used.texts[item], at});
    frame.first_position = uses_.size() * Syntax::use_span;
    int part = part_of(expand(frame, static_cast<int>(frame.syntax->expressions.size()) - 1));
    if (used.has_boundary) part = add({.kind = Kind::bounded, .position = at, .name = used.name, .operands = {part}});
    return used_[{frame.syntax, key}] = part;
  }

  Index whole(const Value& value, const std::string& what, std::size_t at) const {
    const std::optional<double> number = values_[part_of(value)];
    if (!number) throw FormulaError(what + " may use only numbers, parameters, tables and other indices", at);
    if (const double near = snapped(*number); near == std::floor(near) && std::abs(near) < 1e9)
      return static_cast<Index>(near);
    throw FormulaError(text(what, " is a whole number below 1e9, not ", *number), at);
  }

  std::size_t item_of(const Definition& table, const std::vector<Value>& arguments, std::size_t at) const {
    Index item = 0;
    for (std::size_t axis = 0; axis < arguments.size(); ++axis) {
      const Index index = whole(arguments[axis], "an index of '" + table.name + "'", at);
      if (index < 0 || index >= table.shape[axis])
        throw FormulaError(text(named_at(table), " has the indices 0 to ", table.shape[axis] - 1, ", not ", index), at);
      item = item * table.shape[axis] + index;
    }
    return item;
  }

  /// Whether it is a product with a factor that is known to be 0.
  bool vanishes(int number) const {
    while (values_[number] != 0) {
      const Expression& part = result_.expressions[number];
      if (part.op != Op::multiply && part.op != Op::divide && part.op != Op::negate) return false;
      if (part.op == Op::multiply && values_[part.operands[1]] == 0) return true;
      number = part.operands[0];
    }
    return true;
  }

  /// sum(term for index in range(from, to)), or the same with min or max.
  int folded(Frame frame, const Expression& call, const Expression& generator, const std::vector<Value>& earlier) {
    const std::size_t at = call.position;
    const Op op = call.name == "sum" ? Op::add : function_named(call.name).value_or(Op::constant);
    if (call.operands.size() != 1 || (op != Op::add && op != Op::minimum && op != Op::maximum))
      throw FormulaError("only sum, min and max take a 'for', as their one argument", at);
    const Index end = whole(earlier[generator.operands[2]], "a range", at);
    ++frame.depth;
    std::optional<int> total, zero;  // if all terms vanish, one stays, and with it their grid
    for (Index index = whole(earlier[generator.operands[1]], "a range", at); index < end; ++index) {
      frame.bound[generator.name] = {number(index, at)};
      const int term = part_of(expand(frame, generator.operands[0]));
      if (op == Op::add && vanishes(term)) {
        zero = term;
        continue;
      }
      total = total ? add({.kind = Kind::operation, .position = at, .op = op, .operands = {*total, term}}) : term;
    }
    if (!total && op != Op::add) throw FormulaError("the range of this " + call.name + " is empty", at);
    return total.value_or(zero.value_or(number(0, at)));
  }

  std::vector<Expression> only_parts_of(int root) {
    const std::vector<bool> inside = result_.parts_of(root);
    std::vector<int> numbers(root + 1);
    std::vector<Expression> kept;
    for (int at = 0; at <= root; ++at) {
      if (!inside[at]) continue;
      numbers[at] = static_cast<int>(kept.size());
      for (int& operand : kept.emplace_back(std::move(result_.expressions[at])).operands) operand = numbers[operand];
    }
    return kept;
  }

  const Definitions& definitions_;
  std::vector<Syntax::Use>& uses_;
  std::size_t& work_;
  Syntax result_;
  std::vector<std::optional<double>> values_;  ///< of the result's expressions that are constant
  std::map<std::tuple<Kind, Op, std::string, std::string, std::vector<int>>, int> known_;
  std::map<std::pair<const Syntax*, std::vector<std::pair<int, const Definition*>>>, int> used_;
};

}  // namespace

std::string Definition::kind() const {
  if (is_field) return "a field with components";
  return !shape.empty() ? "a table" : (parameters.empty() ? "a definition" : "a function");
}

void Definitions::add(Definition definition) {
  if (const Definition* other = find(definition.name)) fail(named_at(*other), " is already ", other->kind());
  definition.number = static_cast<int>(by_name_.size());
  const std::string name = definition.name;
  by_name_.emplace(name, std::move(definition));
}

void Definitions::add_parameter(const std::string& name, const Syntax& syntax) {
  if (const auto value = value_of(syntax)) parameters_[name] = *value;
}

const Definition* Definitions::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? &found->second : nullptr;
}

void Definitions::expand(Syntax& syntax, const IndexValues& indices) const {
  const auto expands = [&](const Expression& part) {
    return part.kind == Kind::generator || find(part.name) != nullptr ||
           std::ranges::count(indices, part.name, &IndexValues::value_type::first) > 0;
  };
  std::size_t own_work = 0;
  if (std::ranges::any_of(syntax.expressions, expands))
    syntax.expressions = Expansion(*this, syntax.uses, is_parsed_ ? own_work : work_).of(syntax, indices);
}

void Definitions::check(const Definition& definition, const DefinedText& text) const {
  std::set<std::string> own(definition.parameters.begin(), definition.parameters.end());
  for (const Expression& part : text.syntax.expressions) {
    if (part.kind == Kind::generator) own.insert(part.name);
  }
  for (const Expression& part : text.syntax.expressions) {
    const Definition* used = own.contains(part.name) ? nullptr : find(part.name);
    if (used != nullptr) require_above(*used, &definition, part.position);
    if (used != nullptr && part.kind == Kind::call) require_arguments(*used, part.operands.size(), part.position);
  }
}

std::optional<double> Definitions::value_of(const Syntax& syntax) const {
  std::vector<std::optional<double>> values;
  values.reserve(syntax.expressions.size());
  for (const Expression& part : syntax.expressions) values.push_back(value_of(part, values));
  return values.back();
}

std::optional<double> Definitions::value_of(const Expression& part,
                                            const std::vector<std::optional<double>>& earlier) const {
  if (part.kind == Kind::number) return static_cast<double>(part.value);
  if (part.kind == Kind::name)
    return parameters_.contains(part.name) ? std::optional(parameters_.at(part.name)) : std::nullopt;
  const Op op = part.kind == Kind::call ? function_named(part.name).value_or(Op::constant) : part.op;
  if (!is_pure(op) || std::ssize(part.operands) != info_of(op).operands) return std::nullopt;
  std::array<double, 3> operands{};
  for (std::size_t i = 0; i < part.operands.size(); ++i) {
    const std::optional<double>& operand = earlier[part.operands[i]];
    if (!operand) return std::nullopt;
    operands.at(i) = *operand;
  }
  return apply_op(op, operands[0], operands[1], operands[2]);
}

}  // namespace tessella::detail
