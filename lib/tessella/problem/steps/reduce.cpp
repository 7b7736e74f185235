#include <algorithm>

#include "tessella/problem/detail/slabs.hpp"
#include "tessella/solve/detail/blas.hpp"

namespace tessella::detail {
namespace {

const std::vector<Key> reductions = {{"sum", "a formula to add up; exact for a bare integer field", false},
                                     {"mean", "a formula to average", false},
                                     {"min", "a formula whose least value is wanted", false},
                                     {"max", "a formula whose greatest value is wanted", false},
                                     {"norm2", "a formula whose root of the sum of squares is wanted", false},
                                     {"count", "a formula whose non-zero cells are counted", false}};

Value pick(const std::string& kind, const Statistics& total, bool real) {
  if (kind == "count") return Value::of_whole(total.non_zero);
  if (kind == "norm2") return {std::sqrt(total.squares)};
  if (kind == "sum") return real ? Value{total.sum} : Value::of_whole(total.whole_sum);
  if (total.cells == 0 || total.has_nan()) return {not_a_number<double>};
  if (kind == "mean")
    return {(real ? total.sum : static_cast<double>(total.whole_sum)) / static_cast<double>(total.cells)};
  // Which of two zeros is found depends on the order of the cells, and adding 0 drops the sign.
  if (real) return {(kind == "min" ? total.least : total.most) + 0.0};
  return Value::of_whole(kind == "min" ? total.whole_least : total.whole_most);
}

/// Takes the sum again in another scale if it has overflowed, or if the squares may have left float64's range.
Value reduced(const std::string& kind, const Slabs& slabs, const StepArguments& call) {
  const Statistics total = slabs.statistics(call);
  const double largest = std::max(-total.least, total.most);
  const bool lost = kind == "norm2" ? std::isinf(total.squares) || largest < 1e-140
                                    : (kind == "sum" || kind == "mean") && !std::isfinite(total.sum);
  if (slabs.type() != Type::float64 || !total.finite() || !(largest > 0) || !lost)
    return pick(kind, total, is_float(slabs.type()));
  const int exponent = std::max(std::ilogb(largest), -1000);
  const auto [sum, squares] = slabs.scaled_sums(call, std::ldexp(1.0, -exponent));
  return {std::ldexp(kind == "norm2" ? std::sqrt(squares) : sum / static_cast<double>(kind == "mean" ? total.cells : 1),
                     exponent)};
}

/// The sum of a product of two float64 fields, which needs no evaluator.
std::optional<Action> plan_dot(Setup& setup, const Node& node) {
  const FieldFormula formula = analyse_formula(setup, node);
  const auto& parts = formula.syntax.expressions;
  const auto is_wide_field = [&](const Expression& part) {
    const auto name = part.kind == Expression::Kind::name ? setup.state.find(part.name) : std::nullopt;
    return name && name->is_field && setup.state.fields[name->number].array.type == Type::float64;
  };
  if (parts.size() != 3 || parts[2].op != Op::multiply || !is_wide_field(parts[0]) || !is_wide_field(parts[1]))
    return std::nullopt;
  for (const int field : formula.fields) setup.read(field);
  const auto run = [space = setup.space(), comm = setup.comm(),
                    result = setup.result(setup.keys.at("name"))](const StepArguments& call) {
    const auto cells = [](const Array& share) { return static_cast<const double*>(share.data); };
    call.state.set_result(
        result, {comm.sum(dot_product(space, cells(call.in.front()), cells(call.in.back()), call.in[0].box.size()))});
  };
  return Action{run, "Kokkos Kernels dot"};
}

Action plan_reduce(Setup& setup) {
  std::string kind;
  for (const Key& key : reductions) {
    if (setup.keys.find(key.name) == nullptr) continue;
    if (!kind.empty())
      setup.keys.key(key.name).fail("a reduce makes one result, but this has '", kind, "' and '", key.name, "'");
    kind = key.name;
  }
  if (kind.empty()) fail("reduce needs one of sum, mean, min, max, norm2 and count");
  const Node& formula = setup.keys.at(kind);
  if (kind == "sum" && setup.keys.find("where") == nullptr) {
    if (auto dot = plan_dot(setup, formula)) return *dot;
  }
  const Slabs slabs(setup, formula, kind == "count");
  return {[slabs, kind, result = setup.result(setup.keys.at("name"))](const StepArguments& call) {
            call.state.set_result(result, reduced(kind, slabs, call));
          },
          slabs.algorithm(), slabs.workspace_bytes() + statistics_workspace(setup.space())};
}

std::string tallied_field(const Node& keys) {
  for (const Key& key : reductions) {
    if (const Node* formula = keys.find(key.name); formula != nullptr && keys.keys.size() == 2) return formula->word;
  }
  return {};
}

}  // namespace

void define_reduce(StepDefinitions& steps) {
  std::vector<Key> keys{name_key};
  keys.insert(keys.end(), reductions.begin(), reductions.end());
  keys.insert(keys.end(), {{"where", "a condition that picks the cells", false}, every_key});
  steps.push_back({"reduce", "make a result from all cells, with one of sum, mean, min, max, norm2 and count", keys,
                   plan_reduce, false, tallied_field});
}

}  // namespace tessella::detail
