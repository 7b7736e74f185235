#include <algorithm>

#include "tessella/problem/detail/formulas/reduced_cells.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"
#include "tessella/solve/detail/lists/algebra.hpp"

namespace tessella::detail {
namespace {

const std::vector<StepKey> reductions = {
    {"sum", "a formula to add up; exact for a bare integer field", false, KeyType::formula},
    {"mean", "a formula to average", false, KeyType::formula},
    {"min", "a formula whose least value is wanted", false, KeyType::formula},
    {"max", "a formula whose greatest value is wanted", false, KeyType::formula},
    {"norm2", "a formula whose root of the sum of squares is wanted", false, KeyType::formula},
    {"count", "a formula whose non-zero cells are counted", false, KeyType::formula},
    {"std", "a formula whose standard deviation is wanted", false, KeyType::formula},
    {"median", "a formula whose median is wanted", false, KeyType::formula},
    {"percentile", "a formula whose percentile q is wanted", false, KeyType::formula}};
constexpr const char* reduction_names = "sum, mean, min, max, norm2, count, std, median and percentile";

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
Value reduced(const std::string& kind, const ReducedCells& cells, const StepArguments& call) {
  const Statistics total = cells.statistics(call);
  const double largest = std::max(-total.least, total.most);
  const bool lost = kind == "norm2" ? std::isinf(total.squares) || largest < 1e-140
                                    : (kind == "sum" || kind == "mean") && !std::isfinite(total.sum);
  if (cells.type() != Type::float64 || !total.finite() || !(largest > 0) || !lost)
    return pick(kind, total, is_float(cells.type()));
  const int exponent = std::max(std::ilogb(largest), -1000);
  const auto [sum, squares] = cells.scaled_sums(call, std::ldexp(1.0, -exponent));
  return {std::ldexp(kind == "norm2" ? std::sqrt(squares) : sum / static_cast<double>(kind == "mean" ? total.cells : 1),
                     exponent)};
}

/// The sum of a product of two float64 fields, which needs no evaluator.
StepWork plan_dot(Planner& planner, const Formula& source) {
  const FieldFormula formula = bind_formula(planner, source);
  const auto& parts = source.syntax.expressions;
  const auto is_wide_field = [&](const Expression& part) {
    const auto name = part.kind == Expression::Kind::name ? planner.state.find(part.name) : std::nullopt;
    return name && name->is_field && planner.state.fields[name->number].now().type == Type::float64;
  };
  if (parts.size() != 3 || parts[2].op != Op::multiply || !is_wide_field(parts[0]) || !is_wide_field(parts[1]))
    return {};
  for (const int field : formula.fields) planner.read(field);
  planner.contract.algorithm = "Kokkos Kernels dot";
  return [grid = planner.distribution(formula.info.grid),
          result = planner.result(planner.keys.word("name"))](const StepArguments& call) {
    const auto cells = [](const Array& own) { return static_cast<const double*>(own.data); };
    call.state.set_result(result, {grid.sum(solver::dot_product(call.space, cells(call.in.front()),
                                                                cells(call.in.back()), call.in[0].box.size()))});
  };
}

/// The reductions that read the cells more than once.
StepWork plan_spread(StepSetup& setup, const std::string& kind, const ReducedCells& cells) {
  Planner& planner = setup.planner();
  if (kind == "percentile" && !setup.has("q")) setup.refuse(kind, "a percentile needs 'q', from 0 to 100");
  const double q = setup.has("q") ? setup.number("q") : 50;
  if (setup.has("q")) planner.keys.place("q").blame([&] { check_q(q); });
  setup.set_algorithm(kind == "std" ? "two passes" : "narrowing histograms");
  setup.set_workspace(cells.workspace_bytes(Sample::workspace_bytes(planner.space())));
  return [=, result = planner.result(planner.keys.word("name"))](const StepArguments& call) {
    const Statistics total = cells.statistics(call);
    const Sample sample = cells.sample(call);
    call.state.set_result(result,
                          {kind == "std" ? standard_deviation(sample, total) : percentile_of(sample, total, q)});
  };
}

StepWork plan_reduce(StepSetup& setup) {
  Planner& planner = setup.planner();
  std::string kind;
  for (const StepKey& key : reductions) {
    if (!setup.has(key.name)) continue;
    if (!kind.empty())
      planner.keys.entry(key.name).key.fail("a reduce makes one result, but this has '", kind, "' and '", key.name,
                                            "'");
    kind = key.name;
  }
  if (kind.empty()) fail("reduce needs one of ", reduction_names);
  if (setup.has("q") && kind != "percentile") planner.keys.entry("q").key.fail("only a percentile takes 'q'");
  const auto& formula = planner.keys.at<Formula>(kind);
  if (kind == "sum" && !setup.has("where")) {
    if (StepWork dot = plan_dot(planner, formula)) return dot;
  }
  const ReducedCells cells(planner, formula, kind == "count" ? ReducedCells::As::condition : ReducedCells::As::float64);
  setup.set_algorithm(cells.algorithm());
  if (kind == "std" || kind == "median" || kind == "percentile") return plan_spread(setup, kind, cells);
  setup.set_workspace(cells.workspace_bytes(statistics_workspace(planner.space())));
  return [cells, kind, result = planner.result(planner.keys.word("name"))](const StepArguments& call) {
    call.state.set_result(result, reduced(kind, cells, call));
  };
}

}  // namespace

StepKinds reduce_steps() {
  std::vector<StepKey> keys{name_key};
  keys.insert(keys.end(), reductions.begin(), reductions.end());
  keys.insert(keys.end(), {{"q", "of a percentile: from 0 to 100", false, KeyType::formula}, where_key, every_key});
  return {{.name = "reduce",
           .summary = text("make a result from all cells, or a table's rows, with one of ", reduction_names),
           .keys = keys,
           .plan = plan_reduce,
           .traits = {.reduces = true}}};
}

}  // namespace tessella::detail
