#include "tessella/formula/detail/ir/lower.hpp"

#include <algorithm>
#include <map>
#include <numbers>
#include <set>

#include "tessella/core/detail/array/whole.hpp"
#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

using Kind = Expression::Kind;

constexpr std::string_view axis_names = "zyx";
constexpr double farthest_offset = 1e6;

const std::map<std::string, double> constants = {
    {"pi", std::numbers::pi}, {"nan", not_a_number<double>}, {"inf", highest<double>}, {"true", 1}, {"false", 0}};

/// The weight of offset `k`, from 1 to order / 2, in a central difference for the first or second derivative.
double central_weight(int derivative, int order, int k) {
  const int half = order / 2;
  double weight = (k % 2 == 1 ? 1.0 : -1.0) * (derivative == 1 ? 1.0 / k : 2.0 / (k * k));
  for (int j = 1; j <= k; ++j) weight = weight * (half - j + 1) / (half + j);
  return weight;
}

std::vector<std::string> function_names() {
  std::vector<std::string> names{"laplacian", "random", "d_dx", "d_dy", "d_dz", "d2_dx2", "d2_dy2", "d2_dz2"};
  for (const OpInfo& info : op_infos) {
    if (*info.function != '\0') names.emplace_back(info.function);
  }
  return names;
}

class Lowering {
 public:
  Lowering(const Syntax& syntax, Names& names, const Grid& grid, bool wide, Graph& graph)
      : syntax_(syntax), names_(names), grid_(grid), wide_(wide), graph_(graph) {}

  int root() {
    for (const Expression& expression : syntax_.expressions) {
      try {
        nodes_.push_back(node_for(expression));
      } catch (const FormulaError&) {
        throw;
      } catch (const Error& error) {
        throw FormulaError(error.what(), expression.position);
      }
    }
    return wide_ ? nodes_.back() : graph_.narrowed(nodes_.back());
  }

 private:
  int node_for(const Expression& expression) {
    switch (expression.kind) {
      case Kind::number: return graph_.constant(static_cast<double>(expression.value));
      case Kind::name: return name(expression.name);
      case Kind::neighbour: return neighbour(expression);
      case Kind::call: return call(expression);
      case Kind::operation: return apply(expression.op, expression);
    }
    __builtin_unreachable();
  }

  int apply(Op op, const Expression& expression) {
    const auto operand = [&](std::size_t i) {
      return i < expression.operands.size() ? nodes_[expression.operands[i]] : -1;
    };
    if (op >= Op::less && op <= Op::unequal)
      return graph_.apply(op, compared_with(operand(0), operand(1)), compared_with(operand(1), operand(0)));
    const int node = graph_.apply(op, operand(0), operand(1), operand(2));
    const auto is_single = [&](int part) { return part < 0 || graph_[part].uniform() || singles_.contains(part); };
    const bool selects = op == Op::negate || op == Op::abs || op == Op::minimum || op == Op::maximum || op == Op::where;
    if (selects && (op == Op::where || is_single(operand(0))) && is_single(operand(1)) && is_single(operand(2)) &&
        (singles_.contains(operand(0)) || singles_.contains(operand(1)) || singles_.contains(operand(2))))
      singles_.insert(node);
    return node;
  }

  /// A number is compared with the cells of a float32 field in their type, as in NumPy 2.
  int compared_with(int node, int other) {
    return wide_ && graph_[node].uniform() && singles_.contains(other) ? graph_.rounded(node) : node;
  }

  int axis_named(char letter, const std::string& word) const {
    const auto axis = static_cast<int>(axis_names.find(letter));
    if (grid_.rank == 0) fail("'", word, "' needs a grid, but this formula has no field to take one from");
    if (axis < 3 - grid_.rank)
      fail("'", word, "' needs an axis ", letter, ", but this grid has ", grid_.rank == 1 ? "only x" : "only y and x");
    return axis;
  }

  int name(const std::string& word) {
    if (const auto symbol = names_.find(word)) {
      if (symbol->kind == Symbol::Kind::field) return read(*symbol, {});
      return symbol->kind == Symbol::Kind::scalar ? graph_.scalar(symbol->number) : graph_.constant(symbol->value);
    }
    if (const auto found = constants.find(word); found != constants.end()) return graph_.constant(found->second);
    if (axis_names.find(word.back()) != std::string_view::npos &&
        (word.size() == 1 || (word.size() == 2 && (word[0] == 'i' || word[0] == 'h' || word[0] == 'n')))) {
      const int axis = axis_named(word.back(), word);
      if (word[0] == 'i') return graph_.index(axis);
      if (word[0] == 'n') return graph_.constant(static_cast<double>(grid_.shape[axis]));
      grid_.require_spacing(axis, grid_.rank, "'" + word + "'");
      if (word[0] == 'h') return graph_.constant(grid_.spacing[axis]);
      grid_.require_true_position(axis);
      const int distance = scaled(grid_.spacing[axis], graph_.index(axis));
      return grid_.origin[axis] == 0 ? distance : graph_.apply(Op::add, graph_.constant(grid_.origin[axis]), distance);
    }
    if (word == "step") fail("'step' has a value only inside a repeat");
    const auto functions = function_names();
    if (std::find(functions.begin(), functions.end(), word) != functions.end())
      fail("'", word, "' is a function; write ", word, "(...)");
    fail(not_found("name", word, names_.all()));
  }

  int read(const Symbol& field, const Index3& offset) {
    const int node = graph_.read({field.number, offset, wide_}, field.type);
    if (field.type == Type::float32) singles_.insert(node);
    return node;
  }
  int scaled(double weight, int node) { return graph_.apply(Op::multiply, graph_.constant(weight), node); }

  Symbol field_named(const std::string& word, const std::string& need) {
    const auto symbol = names_.find(word);
    if (!symbol) fail(not_found("field", word, names_.all()));
    if (symbol->kind != Symbol::Kind::field) fail("'", word, "' is not a field, ", need);
    return *symbol;
  }

  Index whole_number(int operand, const std::string& what) {
    const int node = nodes_[operand];
    const std::size_t at = syntax_.expressions[operand].position;
    if (!graph_[node].uniform()) throw FormulaError(what + " must be the same in every cell", at);
    const double value = snapped(graph_.value_of(node, [&](int scalar) { return names_.fixed_value(scalar); }));
    if (value != std::floor(value) || std::abs(value) > farthest_offset) {
      throw FormulaError(text(what, " must be a whole number of at most ", farthest_offset, ", not ", value), at);
    }
    return static_cast<Index>(value);
  }

  int neighbour(const Expression& expression) {
    const Symbol field = field_named(expression.name, "so it has no neighbours");
    if (static_cast<int>(expression.operands.size()) != grid_.rank) {
      fail("'", expression.name, "' has rank ", grid_.rank, " and needs as many offsets, but has ",
           expression.operands.size());
    }
    Index3 offset{};
    for (int axis = 0; axis < grid_.rank; ++axis)
      offset[3 - grid_.rank + axis] = whole_number(expression.operands[axis], "an offset");
    return read(field, offset);
  }

  /// The derivative along the axes from `first` to `last`, summed.
  int derivative(const Expression& expression, int degree, int first, int last) {
    const auto& operands = expression.operands;
    if (operands.empty() || operands.size() > 2 || syntax_.expressions[operands[0]].kind != Kind::name) {
      fail(expression.name, " takes a field's name and maybe an order, as in ", expression.name, "(u, 4)");
    }
    const Symbol field = field_named(syntax_.expressions[operands[0]].name, "so it has no derivative");
    const auto order = static_cast<int>(operands.size() == 2 ? whole_number(operands[1], "the order") : 2);
    if (order < 2 || order > 16 || order % 2 != 0)
      fail("the order of a central difference is even, from 2 to 16, not ", order);

    // The last axis's spacing stands outside the sum, so that on an even grid the weights inside it are exact.
    const double unit = std::pow(grid_.spacing[last], degree);
    int sum = -1;
    double centre = 0;
    const auto add = [&](double weight, const Index3& offset) {
      const int term = scaled(weight, read(field, offset));
      sum = sum < 0 ? term : graph_.apply(Op::add, sum, term);
    };
    for (int axis = first; axis <= last; ++axis) {
      grid_.require_spacing(axis, grid_.rank, "this derivative");
      for (int k = order / 2; k >= 1; --k) {
        const double weight = central_weight(degree, order, k) * (unit / std::pow(grid_.spacing[axis], degree));
        Index3 offset{};
        offset[axis] = k;
        add(degree == 1 ? -weight : weight, Index3{} - offset);
        add(weight, offset);
        centre -= 2 * weight;
      }
    }
    if (degree == 2) add(centre, {});
    return scaled(1 / unit, sum);
  }

  int random(const Expression& expression) {
    if (expression.operands.size() != 1) fail("random takes one argument, a seed, as in random(7)");
    if (grid_.rank == 0) fail("random needs a grid, but this formula has no field to take one from");
    const GraphNode seed = graph_[nodes_[expression.operands[0]]];
    if (!seed.uniform()) fail("a seed must be the same in every cell");
    if (seed.op == Op::constant && (seed.value != std::floor(seed.value) || std::abs(seed.value) > 0x1p53)) {
      fail("a seed must be a whole number of at most 2^53, not ", seed.value);
    }
    return graph_.random(nodes_[expression.operands[0]]);
  }

  int call(const Expression& expression) {
    const std::string word = expression.name.starts_with("arc") ? "a" + expression.name.substr(3) : expression.name;
    if (word == "random") return random(expression);
    if (word == "laplacian") return derivative(expression, 2, 3 - grid_.rank, 2);
    for (const char letter : axis_names) {
      const int degree = word == text("d_d", letter) ? 1 : (word == text("d2_d", letter, "2") ? 2 : 0);
      if (degree > 0) return derivative(expression, degree, axis_named(letter, word), axis_named(letter, word));
    }
    const auto* info = std::find_if(std::begin(op_infos), std::end(op_infos),
                                    [&](const OpInfo& entry) { return word == entry.function; });
    if (info == std::end(op_infos))
      fail("unknown function '", expression.name, "'", suggestion(expression.name, function_names()));
    const auto op = static_cast<Op>(info - std::begin(op_infos));
    const auto given = static_cast<int>(expression.operands.size());
    if ((op == Op::minimum || op == Op::maximum) && given > 2 && given <= deepest_formula) {
      int result = nodes_[expression.operands[0]];
      for (int i = 1; i < given; ++i) result = graph_.apply(op, result, nodes_[expression.operands[i]]);
      return result;
    }
    if (given != info->operands)
      fail(word, " takes ", info->operands, info->operands == 1 ? " argument" : " arguments", ", but has ", given);
    return apply(op, expression);
  }

  const Syntax& syntax_;
  Names& names_;
  const Grid& grid_;
  bool wide_;
  Graph& graph_;
  std::vector<int> nodes_;
  std::set<int> singles_;  ///< the nodes that are cells of float32 fields, but for their sign
};

}  // namespace

std::string not_found(const std::string& kind, const std::string& name, const std::vector<std::string>& all) {
  if (const std::size_t dot = name.find('.'); kind == "name" && dot != std::string::npos)
    return text("'", name, "' would be a table's column, and only reduce and histogram take those");
  if (std::find(all.begin(), all.end(), name) == all.end())
    return text("unknown ", kind, " '", name, "'", suggestion(name, all));
  return text("'", name, "' has no value yet: the step that makes it has not run");
}

int lower(const Syntax& syntax, Names& names, const Grid& grid, bool wide, Graph& graph) {
  return Lowering(syntax, names, grid, wide, graph).root();
}

bool is_condition(const Syntax& syntax) {
  const Expression& root = syntax.root();
  return root.kind == Kind::operation ? info_of(root.op).condition : root.kind == Kind::call && root.name == "isnan";
}

}  // namespace tessella::detail
