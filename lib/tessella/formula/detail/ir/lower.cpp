#include "tessella/formula/detail/ir/lower.hpp"

#include <algorithm>
#include <map>
#include <numbers>
#include <set>

#include "tessella/core/detail/array/whole.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/formula/detail/ir/differences.hpp"

namespace tessella::detail {
namespace {

using Kind = Expression::Kind;

constexpr std::string_view axis_names = "zyx";
constexpr double farthest_offset = 1e6;

const std::map<std::string, double> constants = {
    {"pi", std::numbers::pi}, {"nan", not_a_number<double>}, {"inf", highest<double>}, {"true", 1}, {"false", 0}};

/// What an expression's fields bring to the faces.
struct Faces {
  static constexpr int none = -1;

  /// On each axis, the highest derivative of a field that has a face with a value there.
  std::array<int, 3> degrees{none, none, none};
  FaceRules rules{};  ///< periodic or mirror where a field is

  void set(int axis, const std::array<FaceRule, 2>& own) {
    const auto has_value = [](const FaceRule& face) {
      return !copies_cells(face) && face.rule != Rule::ignore && face != FaceRule{Rule::neumann};
    };
    degrees[axis] = std::ranges::any_of(own, has_value) ? 0 : none;
    rules[axis] = own;
  }
  void merge(const Faces& other) {
    for (int axis = 0; axis < 3; ++axis) {
      degrees[axis] = std::max(degrees[axis], other.degrees[axis]);
      for (const int side : {0, 1}) {
        const Rule rule = other.rules[axis][side].rule;
        if (rule == Rule::periodic || (rule == Rule::mirror && rules[axis][side].rule != Rule::periodic))
          rules[axis][side] = {rule};
      }
    }
  }
};

std::vector<std::string> function_names() {
  std::vector<std::string> names{"laplacian", "random", "d_dx",     "d_dy",  "d_dz", "d2_dx2",
                                 "d2_dy2",    "d2_dz2", "div_grad", "delta", "clip", "sum"};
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
      Faces& faces = faces_.emplace_back();
      for (const int operand : expression.operands) faces.merge(faces_[operand]);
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
      case Kind::bounded: return bounded(expression);
      case Kind::generator: fail("a 'for' cannot stand here");
    }
    __builtin_unreachable();
  }

  int apply(Op op, const Expression& expression) {
    std::array<int, 3> operands{-1, -1, -1};
    std::ranges::transform(expression.operands, operands.begin(), [&](int operand) { return nodes_[operand]; });
    return apply(op, operands);
  }

  int apply(Op op, const std::array<int, 3>& operands) {
    const auto operand = [&](std::size_t i) { return operands.at(i); };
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
    require_grid("'" + word + "'");
    if (axis < 3 - grid_.rank)
      fail("'", word, "' needs an axis ", letter, ", but this grid has ", grid_.rank == 1 ? "only x" : "only y and x");
    return axis;
  }

  int name(const std::string& word) {
    if (const auto symbol = names_.find(word)) {
      if (symbol->kind == Symbol::Kind::field) return read(*symbol);
      return symbol->kind == Symbol::Kind::scalar ? graph_.scalar(symbol->number) : graph_.constant(symbol->value);
    }
    if (const auto found = constants.find(word); found != constants.end()) return graph_.constant(found->second);
    if (is_grid_name(word)) {
      const int axis = axis_named(word.back(), word);
      if (word[0] == 'i') return graph_.index(axis);
      if (word[0] == 'n') return graph_.constant(static_cast<double>(grid_.shape[axis]));
      grid_.require_spacing(axis, grid_.rank, "'" + word + "'");
      if (word[0] == 'h') return graph_.constant(grid_.spacing[axis]);
      grid_.require_true_position(axis);
      const int distance = scaled(grid_.spacing[axis], graph_.index(axis));
      return grid_.origin[axis] == 0 ? distance : graph_.apply(Op::add, graph_.constant(grid_.origin[axis]), distance);
    }
    if (word == "step") fail("'step' has a value only inside a repeat or an evolve");
    const auto functions = function_names();
    if (std::find(functions.begin(), functions.end(), word) != functions.end())
      fail("'", word, "' is a function; write ", word, "(...)");
    fail(not_found("name", word, names_.all()));
  }

  int read(const Symbol& field) {
    const int node = graph_.read({field.number, {}, wide_}, field.type);
    if (field.type == Type::float32) singles_.insert(node);
    for (int axis = 0; axis < 3; ++axis) faces_.back().set(axis, field.rules[axis]);
    return node;
  }
  int scaled(double weight, int node) { return graph_.apply(Op::multiply, graph_.constant(weight), node); }

  void require_grid(const std::string& user) const {
    if (grid_.rank == 0) fail(user, " needs a grid, but this formula has no field to take one from");
  }

  /// The first operand's node. A number's name that is typed right there is taken for a slip; a function may get one.
  int varying_operand(const Expression& expression, const char* need) const {
    const Expression& operand = syntax_.expressions[expression.operands[0]];
    const int node = nodes_[expression.operands[0]];
    if (operand.kind == Kind::name && graph_[node].uniform() && expression.position < Syntax::use_span)
      fail("'", operand.name, "' is not a field, ", need);
    return node;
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
    const int node = varying_operand(expression, "so it has no neighbours");
    const Expression& operand = syntax_.expressions[expression.operands[0]];
    require_grid("an offset");
    if (const Index given = std::ssize(expression.operands) - 1; given != grid_.rank) {
      fail(operand.kind == Kind::name ? "'" + operand.name + "'" : "this", " has rank ", grid_.rank,
           " and needs as many offsets, but has ", given);
    }
    Index3 offset{};
    for (int axis = 0; axis < grid_.rank; ++axis)
      offset[3 - grid_.rank + axis] = whole_number(expression.operands[axis + 1], "an offset");
    const int moved = graph_.moved(graph_.add_nest({node}), offset);
    if (singles_.contains(node)) singles_.insert(moved);
    return moved;
  }

  int bounded(const Expression& expression) {
    const Nest nest{nodes_[expression.operands[0]], names_.boundary_of(expression.name), expression.name};
    for (int axis = 0; axis < 3; ++axis) {
      if (const auto& own = nest.rules[axis]) faces_.back().set(axis, *own);
    }
    const int node = graph_.moved(graph_.add_nest(nest), {});
    if (singles_.contains(nest.node)) singles_.insert(node);
    return node;
  }

  /// A fourth derivative needs a second condition on a face, and a field's value there does not imply one.
  void differentiate_faces(int operand, const Derivative& derivative) {
    for (int axis = derivative.first; axis <= derivative.last; ++axis) {
      if (faces_[operand].degrees[axis] == Faces::none) continue;
      const int degree = faces_[operand].degrees[axis] + derivative.degree;
      faces_.back().degrees[axis] = std::max(faces_.back().degrees[axis], degree);
      if (degree < 4) continue;
      fail("this is a fourth derivative along ", axis_names[axis],
           ", which needs two conditions on a face that has a value. Give its inner part a boundary of its own, as in "
           "define: {mu: {formula: ..., boundary: reflect}}");
    }
  }

  int derivative(const Expression& expression, Derivative wanted) {
    const auto& operands = expression.operands;
    if (operands.empty() || operands.size() > 2)
      fail(expression.name, " takes a field or a formula, and maybe an order, as in ", expression.name, "(u, 4)");
    const int node = varying_operand(expression, "so it has no derivative");
    require_grid(expression.name);
    if (operands.size() == 2) wanted.order = static_cast<int>(whole_number(operands[1], "the order"));
    if (wanted.order < 2 || wanted.order > 16 || wanted.order % 2 != 0)
      fail("the order of a central difference is even, from 2 to 16, not ", wanted.order);
    differentiate_faces(operands[0], wanted);
    return central_difference(graph_, grid_, node, wanted);
  }

  int diffusion(const Expression& expression) {
    if (expression.operands.size() != 2) fail("div_grad takes a conductivity and a field, as in div_grad(k, u)");
    require_grid("div_grad");
    const int u = expression.operands[1];
    differentiate_faces(u, {2, 3 - grid_.rank, 2});
    return div_grad(graph_, grid_, nodes_[expression.operands[0]], nodes_[u], faces_[u].rules);
  }

  int delta(const Expression& expression) {
    require_grid("delta");
    if (std::ssize(expression.operands) != grid_.rank) {
      fail("delta takes a position on each axis, as in delta(",
           std::string_view("z0, y0, x0").substr(12 - 4 * grid_.rank), "), but has ", expression.operands.size());
    }
    std::vector<int> position;
    for (const int operand : expression.operands) {
      if (!graph_[position.emplace_back(nodes_[operand])].uniform())
        throw FormulaError("a position must be the same in every cell", syntax_.expressions[operand].position);
    }
    return point_source(graph_, grid_, position, names_.own_boundary(), wide_);
  }

  int clip(const Expression& expression) {
    const auto& operands = expression.operands;
    if (operands.size() != 3) fail("clip takes 3 arguments, a value and its bounds, but has ", operands.size());
    return apply(Op::minimum, std::array{apply(Op::maximum, std::array{nodes_[operands[0]], nodes_[operands[1]], -1}),
                                         nodes_[operands[2]], -1});
  }

  int random(const Expression& expression) {
    if (expression.operands.size() != 1) fail("random takes one argument, a seed, as in random(7)");
    require_grid("random");
    const GraphNode seed = graph_[nodes_[expression.operands[0]]];
    if (!seed.uniform()) fail("a seed must be the same in every cell");
    if (seed.op == Op::constant && (seed.value != std::floor(seed.value) || std::abs(seed.value) > 0x1p53)) {
      fail("a seed must be a whole number of at most 2^53, not ", seed.value);
    }
    return graph_.random(nodes_[expression.operands[0]], copying_rules(names_.own_boundary()));
  }

  std::vector<std::string> names_and_functions() const {
    std::vector<std::string> all = function_names();
    std::ranges::copy(names_.functions(), std::back_inserter(all));
    return all;
  }

  int call(const Expression& expression) {
    const std::string& word = expression.name;
    if (word == "random") return random(expression);
    if (word == "div_grad") return diffusion(expression);
    if (word == "delta") return delta(expression);
    if (word == "clip") return clip(expression);
    if (word == "sum") fail("sum takes a loop, as in sum(f(q) for q in range(9)); over the cells, use the step reduce");
    if (word == "laplacian") return derivative(expression, {2, 3 - grid_.rank, 2});
    for (const char letter : axis_names) {
      const int degree = word == text("d_d", letter) ? 1 : (word == text("d2_d", letter, "2") ? 2 : 0);
      if (degree > 0) return derivative(expression, {degree, axis_named(letter, word), axis_named(letter, word)});
    }
    if (word == "laplace") fail("unknown function 'laplace'; did you mean 'laplacian'?");
    if (word == "mean") fail("unknown function 'mean'; over the cells, use the step reduce");
    const auto found = function_named(word);
    if (!found) fail("unknown function '", word, "'", suggestion(word, names_and_functions()));
    const Op op = *found;
    const OpInfo* info = &info_of(op);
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
  std::vector<int> nodes_;    ///< of each expression
  std::vector<Faces> faces_;  ///< likewise, with the one that is being lowered
  std::set<int> singles_;     ///< the nodes that are cells of float32 fields, but for their sign
};

}  // namespace

std::string not_found(const std::string& kind, const std::string& name, const std::vector<std::string>& all) {
  if (const std::size_t dot = name.find('.'); kind == "name" && dot != std::string::npos)
    return text("'", name, "' would be a table's column, and only reduce and histogram take those");
  if (kind == "name" && name == "t" && std::ranges::count(all, name) == 0)
    return "unknown name 't'; it is the time only in a problem with an evolve";
  if (std::find(all.begin(), all.end(), name) == all.end())
    return text("unknown ", kind, " '", name, "'", suggestion(name, all));
  return text("'", name, "' has no value yet: the step that makes it has not run");
}

int lower(const Syntax& syntax, Names& names, const Grid& grid, bool wide, Graph& graph) {
  return Lowering(syntax, names, grid, wide, graph).root();
}

bool is_constant_name(const std::string& word) { return constants.contains(word); }

bool is_grid_name(const std::string& word) {
  return axis_names.find(word.back()) != std::string_view::npos &&
         (word.size() == 1 || (word.size() == 2 && (word[0] == 'i' || word[0] == 'h' || word[0] == 'n')));
}

bool is_condition(const Syntax& syntax) {
  const Expression* root = &syntax.root();
  while (root->kind == Kind::neighbour) root = &syntax.expressions[root->operands[0]];
  return root->kind == Kind::operation ? info_of(root->op).condition
                                       : root->kind == Kind::call && root->name == "isnan";
}

}  // namespace tessella::detail
