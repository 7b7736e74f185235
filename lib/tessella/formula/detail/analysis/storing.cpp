#include "tessella/formula/detail/analysis/storing.hpp"

#include <algorithm>
#include <set>

#include "tessella/core/detail/text.hpp"
#include "tessella/formula/detail/analysis/faces.hpp"

namespace tessella::detail {
namespace {

using AxisFaces = std::array<FaceRule, 2>;

int cost_of(const GraphNode& node) {
  if (node.uniform() || node.op == Op::moved) return 0;
  if (node.op == Op::divide || node.op == Op::sqrt) return 4;
  return node.op == Op::modulo || is_approximated(node.op) ? 30 : 1;
}

bool uses_index(const Graph& graph, int axis) {
  for (int node = 0; node < graph.size(); ++node) {
    if (graph[node].op == Op::index && graph[node].number == axis) return true;
  }
  return false;
}

/// Where faces with values meet, a corner's ghost obeys only one of them.
bool has_face_values(const GraphInput& input) {
  const auto has_value = [](const FaceRule& face) { return face.value != 0 || face.formula != nullptr; };
  return std::ranges::any_of(input.rules, [&](const AxisFaces& axis) { return std::ranges::any_of(axis, has_value); });
}

/// The rules that give the value beyond the faces of that axis, if there are such.
std::optional<AxisFaces> implied_rules(const KernelGraph& value, const Grid& grid, int axis) {
  const auto count = [&](Rule rule) {
    return std::ranges::count_if(value.inputs, [&](const GraphInput& input) {
      return input.rules[axis][0].rule == rule || input.rules[axis][1].rule == rule;
    });
  };
  if (const Index wrapping = count(Rule::periodic); wrapping > 0) {
    const bool wraps = wrapping == std::ssize(value.inputs) && !uses_index(value.graph, axis);
    return wraps ? std::optional(AxisFaces{{{Rule::periodic}, {Rule::periodic}}}) : std::nullopt;
  }
  if (count(Rule::ignore) > 0) return std::nullopt;
  AxisFaces rules;
  for (const int side : {0, 1}) {
    FormulaFace face{axis, side, grid.spacing[axis], {}};
    for (const GraphInput& input : value.inputs) face.fields.push_back(input.rules[axis][side]);
    const std::array<FaceRule, 4> candidates{{{Rule::reflect}, {Rule::dirichlet}, {Rule::mirror}, {Rule::constant}}};
    const auto* found = std::ranges::find_if(
        candidates, [&](const FaceRule& rule) { return obeys_rule(value.graph, value.roots[0], face, rule); });
    if (found == candidates.end()) return std::nullopt;
    rules.at(side) = *found;
  }
  return rules;
}

/// Decides from the outermost nest inwards.
class StoringChoice {
 public:
  StoringChoice(const Extraction& extraction, const std::vector<int>& roots)
      : extraction_(extraction), graph_(extraction.whole), roots_(roots), stored_(graph_.nests().size()) {}

  /// For each nest that is stored, its rules.
  std::vector<std::optional<FaceRules>> choose() && {
    needed_ = needed_now(roots_);
    for (int nest = static_cast<int>(stored_.size()) - 1; nest >= 0; --nest) {
      const GraphNode& base = graph_[graph_.nests()[nest].node];
      if (!graph_.nests()[nest].has_rules() && (base.op == Op::read || base.varies != Varies::by_field)) continue;
      if (const std::vector<Index3> offsets = offsets_of(nest); !offsets.empty()) stored_[nest] = decide(nest, offsets);
      if (stored_[nest]) needed_ = needed_now(roots_);
    }
    return std::move(stored_);
  }

 private:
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
  int cost(const std::vector<bool>& needed) const {
    int total = 0;
    for (int node = 0; node < std::ssize(needed); ++node) total += needed[node] ? cost_of(graph_[node]) : 0;
    return total;
  }
  std::vector<Index3> offsets_of(int nest) const {
    std::vector<Index3> offsets;
    for (int id = 0; id < std::ssize(needed_); ++id) {
      if (needed_[id] && graph_[id].op == Op::moved && graph_[id].number == nest)
        offsets.push_back(graph_[id].read.offset);
    }
    return offsets;
  }

  /// Whether it is a function of its cell's fields alone, so that to copy their cells is to copy its own.
  bool is_pointwise(int base) const {
    const std::vector<bool> inside = graph_.needed({&base, 1});
    for (int id = 0; id <= base; ++id) {
      const GraphNode& node = graph_[id];
      if (inside[id] && (node.op > Op::read ? node.op != Op::narrow : node.read.offset != Index3{})) return false;
    }
    return true;
  }

  bool must_store(const Nest& nest, const Box3& reach) const {
    for (int axis = 0; axis < 3; ++axis) {
      const auto& rules = nest.rules[axis];
      if (reach.extent(axis) == 1 || !rules) continue;
      if ((*rules)[0].rule > Rule::periodic || (*rules)[1].rule > Rule::periodic || !is_pointwise(nest.node))
        return true;
    }
    return false;
  }

  bool pays(int nest, Index uses) const {
    const int base = graph_.nests()[nest].node;
    const Index stored = cost(needed_now(roots_, nest)) + uses + cost(needed_now({&base, 1})) +
                         (getenv("STORE") ? atoi(getenv("STORE")) : extraction_.cost_of_storing);  // TUNING
    return stored < cost(needed_);
  }

  std::optional<FaceRules> decide(int number, const std::vector<Index3>& offsets) const {
    const Nest& nest = graph_.nests()[number];
    Box3 reach = no_reach;
    for (const Index3& offset : offsets)
      reach = reach_of({{0, reach.begin}, {0, reach.end - no_reach.end}, {0, offset}});
    const bool is_analysed = extraction_.storing == Storing::if_bounded;
    const bool must =
        must_store(nest, reach) || (is_analysed && (reach != no_reach ? nest.has_rules() : !nest.name.empty()));
    if (!must && (is_analysed || !pays(number, std::ssize(offsets)))) return std::nullopt;

    FaceRules rules{};
    std::optional<KernelGraph> value;
    for (int axis = 3 - extraction_.grid.rank; axis < 3; ++axis) {
      std::optional<AxisFaces> own = nest.rules[axis];
      if (!own && (reach.extent(axis) > 1 || is_analysed)) {
        if (!value)
          value = Extraction{graph_, extraction_.fields, extraction_.grid, Storing::if_bounded}.of({nest.node});
        if (must || std::ranges::none_of(value->inputs, has_face_values))
          own = implied_rules(*value, extraction_.grid, axis);
        if (!own && !must) return std::nullopt;
        if (!own && reach.extent(axis) > 1)
          fail("'", nest.name, "' is read along ", "zyx"[axis],
               ", but its boundary does not name that axis, and its fields' faces imply no rule there");
      }
      rules[axis] = own.value_or(AxisFaces{{{Rule::ignore}, {Rule::ignore}}});
    }
    return rules;
  }

  const Extraction& extraction_;
  const Graph& graph_;
  const std::vector<int>& roots_;
  std::vector<std::optional<FaceRules>> stored_;
  std::vector<bool> needed_;
};

class Copy {
 public:
  Copy(const Extraction& extraction, const std::vector<int>& roots)
      : extraction_(extraction), whole_(extraction.whole), stored_(StoringChoice(extraction, roots).choose()) {
    for (int nest = 0; nest < std::ssize(stored_); ++nest) {
      if (stored_[nest] && !whole_.nests()[nest].has_rules()) bases_[whole_.nests()[nest].node] = nest;
    }
    for (const int root : roots) kernel.roots.push_back(copy(root, -1));
  }

  KernelGraph kernel;

 private:
  int read(const GraphInput& input, const Index3& offset, bool wide) {
    std::vector<GraphInput>& inputs = kernel.inputs;
    const auto number = static_cast<int>(std::ranges::find(inputs, input) - inputs.begin());
    if (number == std::ssize(inputs)) inputs.push_back(input);
    const int node = kernel.graph.read({number, offset, wide}, input.type);
    return extraction_.on_read ? extraction_.on_read(kernel.graph, node, input) : node;
  }

  /// Inside the nest `around`, if there is one, fields are read under its rules.
  int copy(int id, int around) {
    if (const auto found = copies_.find({id, around}); found != copies_.end()) return found->second;
    const bool is_stored = around < 0 && bases_.contains(id);
    const int made = is_stored ? moved({.number = bases_[id], .wide = whole_[id].wide}) : make(whole_[id], around);
    return copies_[{id, around}] = made;
  }

  int make(const GraphNode& node, int around) {
    Graph& graph = kernel.graph;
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
    return kernel.graph.held(copy(node.operands[0], has_own_rule ? node.number : -1), node.has_neighbours);
  }

  const Extraction& extraction_;
  const Graph& whole_;
  std::vector<std::optional<FaceRules>> stored_;
  std::map<int, int> bases_;  ///< the stored nests that are nothing but their node, by that
  std::map<std::pair<int, int>, int> copies_;
};

}  // namespace

KernelGraph Extraction::of(const std::vector<int>& roots) const { return Copy(*this, roots).kernel; }

}  // namespace tessella::detail
