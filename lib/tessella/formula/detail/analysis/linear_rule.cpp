#include "tessella/formula/detail/analysis/linear_rule.hpp"

namespace tessella::detail {
namespace {

constexpr int most_visits = 20000;

class TermCollector {
 public:
  TermCollector(const Graph& graph, const std::vector<int>& fields, const ScalarValues& scalars)
      : graph_(graph), fields_(fields) {
    graph.evaluate(scalars, values_);
  }

  /// Returns whether the node is linear.
  bool collect(int id, double weight, bool scaled) {
    const GraphNode& node = graph_[id];
    const auto [a, b, unused] = node.operands;
    if (node.varies != Varies::by_field) return true;
    if (++visits_ > most_visits || !std::isfinite(weight)) return false;
    switch (node.op) {
      case Op::read:
        rule.terms.push_back({fields_[node.read.field], node.read.offset, scaled ? 0 : weight, scaled ? weight : 0});
        return true;
      case Op::moved:
      case Op::narrow: return collect(a, weight, scaled);
      case Op::negate: return collect(a, -weight, scaled);
      case Op::add: return collect(a, weight, scaled) && collect(b, weight, scaled);
      case Op::subtract: return collect(a, weight, scaled) && collect(b, -weight, scaled);
      case Op::divide: return graph_[b].uniform() && collect(a, weight / values_[b], scaled);
      case Op::multiply:
        return graph_[a].uniform() ? collect_product(a, b, weight, scaled)
                                   : graph_[b].uniform() && collect_product(b, a, weight, scaled);
      default: return false;
    }
  }

  LinearRule rule;

 private:
  bool collect_product(int factor, int rest, double weight, bool scaled) {
    const bool leads = !scaled && graph_[rest].has_neighbours && graph_[rest].op != Op::read;
    if (leads) rule.factors.push_back(values_[factor]);
    return collect(rest, weight * values_[factor], scaled || leads);
  }

  const Graph& graph_;
  const std::vector<int>& fields_;
  std::vector<double> values_;
  int visits_ = 0;
};

}  // namespace

std::optional<LinearRule> linear_rule(const Graph& graph, int root, const std::vector<int>& fields,
                                      const ScalarValues& scalars) {
  TermCollector collector(graph, fields, scalars);
  return collector.collect(root, 1, false) ? std::optional(collector.rule) : std::nullopt;
}

}  // namespace tessella::detail
