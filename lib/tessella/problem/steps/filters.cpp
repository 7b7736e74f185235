#include "tessella/stencil/detail/filter/filters.hpp"

#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

/// For the stability of a loop.
constexpr std::size_t most_analysed_weights = 1000;

/// `plan(job, edges)` makes the operation.
template <class Planner>
Action plan_filter(Setup& setup, const FieldInfo& in, const std::string& operation, const Node& blamed,
                   const Index3& width, const Planner& plan) {
  const Node& output = setup.keys.at("output");
  const bool wide = computed_type(in.type) == Type::float64 || setup.kept_type(output, Type::float32) == Type::float64;
  const FieldInfo out = in.as(wide ? Type::float64 : Type::float32);
  const FilterEdges edges{step_boundary(setup, in), in.grid.spacing};
  const Node* boundary = setup.keys.find("boundary");
  (boundary != nullptr ? *boundary : setup.keys.at("input")).blame([&] { check_filter_boundary(edges.rules); });
  for (int axis = 0; axis < 3; ++axis) {
    if (width[axis] > 0) require_slope_spacing(edges.rules, in.grid, axis);
  }
  setup.write(output, out);
  Job job = setup.job(in, out, operation);
  job.space = setup.arithmetic_space();
  const auto on_piece = [&](const Job& piece, const FaceRules& rules) { return plan(piece, {rules, edges.spacing}); };
  return blamed.blame([&] {
    return action_of(setup.plan_local(job, in.grid, out.grid, {width, edges.rules, on_piece}));
  });
}

Action plan_weights(Setup& setup, decltype(plan_correlation) plan) {
  const FieldInfo in = setup.input();
  const Node& given = setup.keys.at("weights");
  const auto weights = given.blame([&] {
    return lists_or_field(setup, given,
                          [](Index number) { return 1.0L + static_cast<long double>(number * number % 7); });
  });
  const Index3& shape = weights->shape;
  const Index3 centre{shape[0] / 2, shape[1] / 2, shape[2] / 2};
  Action action = plan_filter(setup, in, "weights of shape " + shape_text(shape, weights->rank), given, centre,
                              [&](const Job& job, const FilterEdges& edges) { return plan(job, *weights, edges); });

  // A rehearsal knows only the weights that the problem lists.
  if (given.is_list() && weights->values.size() <= most_analysed_weights) {
    LinearRule& rule = action.linear.emplace_back(LinearRule{setup.contract.writes[0].field, {}, 0});
    const long double* weight = weights->values.data();
    each_cell({{}, shape}, [&](const Index3& cell) {
      const Index3 offset = cell - centre;
      if (*weight != 0)
        rule.terms.push_back({setup.contract.reads[0], plan == plan_correlation ? offset : Index3{} - offset,
                              static_cast<double>(*weight), 0});
      ++weight;
    });
  }
  return action;
}

Action plan_blur(Setup& setup) {
  const FieldInfo in = setup.input();
  const Node& given = setup.keys.at("sigma");
  const auto sigma =
      per_axis(given, in.grid.rank, 0, [&](const Node& node) { return static_cast<double>(setup.fixed_number(node)); });
  const auto lines =
      given.blame([&] { return gaussian_lines(sigma, make_edges(step_boundary(setup, in), in.grid.shape)); });
  Index3 radii{};
  for (const AxisWeights& line : lines) radii[line.axis] = -line.first;
  return plan_filter(setup, in, "gaussian of sigma " + numbers_text(sigma, in.grid.rank), given, radii,
                     [&](const Job& job, const FilterEdges& edges) { return plan_lines(job, lines, edges); });
}

}  // namespace

void define_filters(StepDefinitions& steps) {
  const std::vector<Key> keys{input_key, output_key, {"weights", "nested lists, or a field"}, boundary_key};
  steps.push_back({"correlate", "a weighted sum of each cell's neighbours", keys,
                   [](Setup& setup) { return plan_weights(setup, plan_correlation); }});
  steps.push_back({"convolve", "the same, with the weights reversed", keys,
                   [](Setup& setup) { return plan_weights(setup, plan_convolution); }});
  steps.push_back({"gaussian",
                   "blur by a Gaussian that is cut at 4 sigma",
                   {input_key, output_key, {"sigma", "in cells: one number, or one for each axis"}, boundary_key},
                   plan_blur});
}

}  // namespace tessella::detail
