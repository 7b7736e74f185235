#include "tessella/formula/detail/analysis/storing.hpp"

#include <algorithm>
#include <set>

#include "tessella/core/detail/text.hpp"
#include "tessella/formula/detail/analysis/faces.hpp"

namespace tessella::detail {
namespace {

using AxisFaces = std::array<FaceRule, 2>;
/// For each nest that is stored, its rules.
using StoredNests = std::vector<std::optional<FaceRules>>;

constexpr AxisFaces no_rule{{{Rule::ignore}, {Rule::ignore}}};

bool has_node(const Graph& graph, Op op, int number = 0) {
  for (int node = 0; node < graph.size(); ++node) {
    if (graph[node].op == op && graph[node].number == number) return true;
  }
  return false;
}

bool is_homogeneous(const GraphInput& input) {
  const auto is_zero = [](const FaceRule& face) { return face.value == 0 && face.formula == nullptr; };
  return std::ranges::all_of(input.rules, [&](const AxisFaces& axis) { return std::ranges::all_of(axis, is_zero); });
}

/// The rules that give the value beyond the faces of that axis, if there are such.
AxisFaces implied_rules(const KernelGraph& value, const Grid& grid, int axis) {
  const auto count = [&](Rule rule) {
    return std::ranges::count_if(value.inputs, [&](const GraphInput& input) {
      return input.rules[axis][0].rule == rule || input.rules[axis][1].rule == rule;
    });
  };
  if (const Index wrapping = count(Rule::periodic); wrapping > 0) {
    const bool wraps = wrapping == std::ssize(value.inputs) && !has_node(value.graph, Op::index, axis);
    return wraps ? AxisFaces{{{Rule::periodic}, {Rule::periodic}}} : no_rule;
  }
  if (count(Rule::ignore) > 0) return no_rule;
  AxisFaces rules;
  for (const int side : {0, 1}) {
    FormulaFace face{axis, side, grid.spacing[axis], {}};
    for (const GraphInput& input : value.inputs) face.fields.push_back(input.rules[axis][side]);
    const std::array<FaceRule, 4> candidates{{{Rule::reflect}, {Rule::dirichlet}, {Rule::mirror}, {Rule::constant}}};
    const auto* found = std::ranges::find_if(
        candidates, [&](const FaceRule& rule) { return obeys_rule(value.graph, value.roots[0], face, rule); });
    if (found == candidates.end()) return no_rule;
    rules.at(side) = *found;
  }
  return rules;
}

/// Whether it is a function of its cell's fields alone, so that to copy their cells is to copy its own.
bool is_pointwise(const Graph& graph, int root) {
  const std::vector<bool> inside = graph.needed({&root, 1});
  for (int id = 0; id <= root; ++id) {
    const GraphNode& node = graph[id];
    const bool is_own = node.op == Op::read ? node.read.offset == Index3{} : is_pure(node.op) || node.op == Op::narrow;
    if (inside[id] && !node.uniform() && !is_own) return false;
  }
  return true;
}

/// Decides from the outermost nest inwards.
class StoringChoice {
 public:
  StoringChoice(Extraction& extraction, const std::vector<int>& roots)
      : extraction_(extraction), graph_(extraction.whole), roots_(roots), stored_(graph_.nests().size()) {}

  StoredNests for_analysis() && {
    return choose([&](const Nest& nest, const Use& use) {
      const bool is_input = !nest.name.empty() || (nest.has_rules() && use.crosses != Axes{});
      return is_input ? std::optional(rules_of(nest, {true, true, true})) : std::nullopt;
    });
  }

  StoredNests for_kernel(int cost_of_storing) && {
    Index spare_inputs =
        most_inputs - std::ssize(extraction_.fields) - std::ranges::count_if(graph_.nests(), &Nest::has_rules);
    return choose([&](const Nest& nest, const Use& use) -> std::optional<FaceRules> {
      if (must_store(nest, use)) return required_rules(nest, use);
      if (spare_inputs <= 0 || saving(nest, use) <= cost_of_storing) return std::nullopt;
      const auto rules = equivalent_rules(nest, use);
      spare_inputs -= rules ? 1 : 0;
      return rules;
    });
  }

 private:
  using Axes = std::array<bool, 3>;
  /// How the roots read a nest.
  struct Use {
    int nest;
    int offsets = 0;
    Axes crosses{};
  };

  StoredNests choose(const std::function<std::optional<FaceRules>(const Nest&, const Use&)>& decide) {
    needed_ = needed_now(roots_);
    for (int number = static_cast<int>(stored_.size()) - 1; number >= 0; --number) {
      const Nest& nest = graph_.nests()[number];
      const GraphNode& base = graph_[nest.node];
      if (!nest.has_rules() && (base.op == Op::read || base.varies != Varies::by_field)) continue;
      if (const Use use = use_of(number); use.offsets > 0) stored_[number] = decide(nest, use);
      if (stored_[number]) needed_ = needed_now(roots_);
    }
    return std::move(stored_);
  }

  std::vector<bool> needed_now(std::span<const int> roots, int also_stored = -1) const {
    std::set<int> bases;
    const auto is_stored = [&](int nest) { return stored_[nest] || nest == also_stored; };
    for (int nest = 0; nest < std::ssize(stored_); ++nest) {
      if (is_stored(nest) && !graph_.nests()[nest].has_rules()) bases.insert(graph_.nests()[nest].node);
    }
    return graph_.needed(roots, [&](int id) {
      return bases.contains(id) || (graph_[id].op == Op::moved && is_stored(graph_[id].number));
    });
  }

  Use use_of(int nest) const {
    Use use{nest};
    for (int id = 0; id < std::ssize(needed_); ++id) {
      if (!needed_[id] || graph_[id].op != Op::moved || graph_[id].number != nest) continue;
      ++use.offsets;
      for (int axis = 0; axis < 3; ++axis) use.crosses.at(axis) |= graph_[id].read.offset[axis] != 0;
    }
    return use;
  }

  int saving(const Nest& nest, const Use& use) const {
    const auto cost = [&](const std::vector<bool>& needed) {
      int total = 0;
      for (int id = 0; id < std::ssize(needed); ++id)
        total += needed[id] && !graph_[id].uniform() && graph_[id].op != Op::moved ? cost_of(graph_[id].op) : 0;
      return total;
    };
    return cost(needed_) - cost(needed_now(roots_, use.nest)) - use.offsets - cost(needed_now({&nest.node, 1}));
  }

  bool must_store(const Nest& nest, const Use& use) const {
    for (int axis = 0; axis < 3; ++axis) {
      const auto& rules = nest.rules[axis];
      if (use.crosses.at(axis) && rules &&
          !(std::ranges::all_of(*rules, copies_cells) && is_pointwise(graph_, nest.node)))
        return true;
    }
    return false;
  }

  /// Its own; and on those of the axes where it has none, the ones that its fields imply.
  FaceRules rules_of(const Nest& nest, const Axes& wanted) const {
    FaceRules rules{};
    for (int axis = 3 - extraction_.grid.rank; axis < 3; ++axis) {
      rules[axis] = nest.rules[axis].value_or(no_rule);
      if (!nest.rules[axis] && wanted.at(axis))
        rules[axis] = implied_rules(extraction_.for_analysis(nest.node), extraction_.grid, axis);
    }
    return rules;
  }

  FaceRules required_rules(const Nest& nest, const Use& use) const {
    const FaceRules rules = rules_of(nest, use.crosses);
    for (int axis = 0; axis < 3; ++axis) {
      if (use.crosses.at(axis) && rules[axis] == no_rule)
        fail("'", nest.name, "' is read along ", "zyx"[axis],
             ", but its boundary does not name that axis, and its fields' faces imply no rule there");
    }
    return rules;
  }

  /// Those under which the stored nest has the values of the expanded one.
  std::optional<FaceRules> equivalent_rules(const Nest& nest, const Use& use) const {
    const FaceRules rules = rules_of(nest, use.crosses);
    for (int axis = 0; axis < 3; ++axis) {
      if (!use.crosses.at(axis) || nest.rules[axis]) continue;
      const KernelGraph& value = extraction_.for_analysis(nest.node);
      // Noise has rules of its own. Where faces with values meet, a corner's ghost obeys only one of them.
      if (rules[axis] == no_rule || has_node(value.graph, Op::random) ||
          !std::ranges::all_of(value.inputs, is_homogeneous))
        return std::nullopt;
    }
    return rules;
  }

  Extraction& extraction_;
  const Graph& graph_;
  const std::vector<int>& roots_;
  StoredNests stored_;
  std::vector<bool> needed_;
};

class Copy {
 public:
  Copy(const Extraction& extraction, StoredNests stored, Extraction::OnRead on_read)
      : extraction_(extraction), whole_(extraction.whole), stored_(std::move(stored)), on_read_(std::move(on_read)) {
    for (int nest = 0; nest < std::ssize(stored_); ++nest) {
      if (stored_[nest] && !whole_.nests()[nest].has_rules()) bases_[whole_.nests()[nest].node] = nest;
    }
  }

  KernelGraph of(const std::vector<int>& roots) && {
    for (const int root : roots) kernel_.roots.push_back(copy(root, -1));
    return std::move(kernel_);
  }

 private:
  /// A kernel needs an input's rules only for its neighbours, so one field under two of them is often one input.
  int input_for(const GraphInput& input, bool is_neighbour) {
    std::vector<GraphInput>& inputs = kernel_.inputs;
    int number = 0;
    for (; number < std::ssize(inputs) && inputs[number] != input; ++number) {
      const bool is_same_array = inputs[number].field == input.field && inputs[number].node == input.node;
      if (on_read_ && is_same_array && (!is_neighbour || !have_neighbours_.contains(number))) break;
    }
    if (number == std::ssize(inputs)) inputs.push_back(input);
    if (is_neighbour && have_neighbours_.insert(number).second) inputs[number] = input;
    return number;
  }

  int read(const GraphInput& input, const Index3& offset, bool wide) {
    const int node = kernel_.graph.read({input_for(input, offset != Index3{}), offset, wide}, input.type);
    return on_read_ ? on_read_(kernel_.graph, node, input) : node;
  }

  /// Inside the nest `around`, if there is one, fields are read under its rules.
  int copy(int id, int around) {
    if (const auto found = copies_.find({id, around}); found != copies_.end()) return found->second;
    const bool is_stored = around < 0 && bases_.contains(id);
    const int made = is_stored ? moved({.number = bases_[id], .wide = whole_[id].wide}) : make(whole_[id], around);
    return copies_[{id, around}] = made;
  }

  int make(const GraphNode& node, int around) {
    Graph& graph = kernel_.graph;
    if (node.op == Op::constant) return graph.constant(node.value);
    if (node.op == Op::scalar) return graph.scalar(node.number);
    if (node.op == Op::index) return graph.index(node.number);
    if (node.op == Op::read) return read(field_under(node.read.field, around), node.read.offset, node.wide);
    if (node.op == Op::moved) return moved(node);
    std::array<int, 3> operands = node.operands;
    for (int& operand : operands) operand = operand < 0 ? operand : copy(operand, around);
    return graph.like(node, operands);
  }

  GraphInput field_under(int field, int nest) const {
    GraphInput input = extraction_.fields[field];
    for (int axis = 0; axis < 3 && nest >= 0; ++axis)
      input.rules[axis] = whole_.nests()[nest].rules[axis].value_or(input.rules[axis]);
    return input;
  }

  int moved(const GraphNode& node) {
    const Nest& nest = whole_.nests()[node.number];
    const Index3& offset = node.read.offset;
    if (const auto& rules = stored_[node.number])
      return read({-1, nest.node, real_type(node.wide), *rules}, offset, node.wide);
    bool has_own_rule = false;
    for (int axis = 0; axis < 3; ++axis) has_own_rule |= offset[axis] != 0 && nest.rules[axis];
    return kernel_.graph.held(copy(node.operands[0], has_own_rule ? node.number : -1), node.has_neighbours);
  }

  const Extraction& extraction_;
  const Graph& whole_;
  StoredNests stored_;
  Extraction::OnRead on_read_;  ///< none for an analysis
  KernelGraph kernel_;
  std::set<int> have_neighbours_;
  std::map<int, int> bases_;  ///< the stored nests that are nothing but their node, by that
  std::map<std::pair<int, int>, int> copies_;
};

}  // namespace

KernelGraph Extraction::for_kernel(const std::vector<int>& roots, int cost_of_storing, const OnRead& on_read) {
  return Copy(*this, StoringChoice(*this, roots).for_kernel(cost_of_storing), on_read).of(roots);
}

const KernelGraph& Extraction::for_analysis(int root) {
  if (const auto found = analysed_.find(root); found != analysed_.end()) return found->second;
  const std::vector roots{root};
  return analysed_[root] = Copy(*this, StoringChoice(*this, roots).for_analysis(), {}).of(roots);
}

}  // namespace tessella::detail
