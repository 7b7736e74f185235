#include "tessella/regions/detail/levels/threshold.hpp"

#include "tessella/problem/detail/formulas/reduced_cells.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

namespace tessella::detail {
namespace {

ThresholdOptions options_of(StepSetup& setup) {
  Planner& planner = setup.planner();
  ThresholdOptions options;
  if (setup.has("method"))
    options.method = static_cast<Threshold>(setup.choice("method", {"otsu", "li", "yen", "triangle"}, "a method"));
  if (setup.has("classes"))
    options.classes = static_cast<int>(planner.fixed_whole(planner.keys.at<Formula>("classes"), 2, most_classes));
  if (setup.has("bins")) options.bins = setup.whole("bins", options.classes, most_threshold_bins);
  check_threshold(options);
  return options;
}

StepWork plan_levels(StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldInfo in = planner.input();
  const ThresholdOptions options = options_of(setup);
  if (!setup.has("name") && !setup.has("output")) fail("threshold needs a 'name' for its level, an 'output', or both");
  if (const auto* where = planner.keys.find<Formula>("where"); where != nullptr && table_in(planner.state, *where))
    where->fail("a threshold is of a field's cells, so this cannot name a table's columns");
  const auto field = std::make_shared<const Formula>(formula_from(planner.keys.word("input")));
  const ReducedCells cells(planner, *field, ReducedCells::As::written);
  std::vector<int> results;
  for (int level = 1; level < options.classes && setup.has("name"); ++level)
    results.push_back(planner.result(planner.keys.word("name"), options.classes > 2 ? text('_', level) : ""));
  if (setup.has("output")) planner.output(in.as(options.classes > 2 ? Type::uint8 : Type::boolean));
  setup.set_algorithm("histogram");
  setup.set_workspace(cells.workspace_bytes(Sample::workspace_bytes(planner.space())));
  return [cells, field, options, results](const StepArguments& call) {
    const std::vector<double> levels = threshold_levels(cells.sample(call), options);
    for (std::size_t i = 0; i < results.size(); ++i) call.state.set_result(results[i], {levels[i]});
    if (!call.out.empty()) classify(call.space, call.in[0], levels, call.out[0]);
  };
}

}  // namespace

StepKinds threshold_steps() {
  using enum KeyType;
  return {{"threshold",
           "find the level that parts dark cells from bright ones, as scikit-image does",
           {input_key,
            {"name", "a result for the level", false, result},
            {"output", "a field for the mask of what lies above it, or for the classes from 0", false, output},
            {"method", "otsu (default), li, yen or triangle", false, word},
            {"classes", "otsu only: default 2; with more, the results are NAME_1, NAME_2 and so on", false, formula},
            {"bins", "default: one for each value of an integer, and 256 for floats", false, formula},
            {"where", "a condition that picks the cells from which the level is found", false, formula}},
           plan_levels}};
}

}  // namespace tessella::detail
