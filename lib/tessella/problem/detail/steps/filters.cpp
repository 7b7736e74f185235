#include "tessella/stencil/detail/filter/filters.hpp"

#include "tessella/problem/detail/formulas/field_formulas.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

namespace tessella::detail {
namespace {

/// For the stability of a loop.
constexpr std::size_t most_analysed_weights = 1000;

/// `plan(job, edges)` makes the operation.
template <class PlanOperation>
StepWork plan_filter(Planner& planner, const FieldInfo& in, const std::string& operation, const Place& blamed,
                     const Index3& width, const PlanOperation& plan) {
  const bool wide = computed_type(in.type) == Type::float64 ||
                    planner.declared_type("output").value_or(Type::float32) == Type::float64;
  const FieldInfo out = in.as(wide ? Type::float64 : Type::float32);
  const FilterEdges edges{step_boundary(planner, in), in.grid.spacing};
  planner.keys.place(planner.keys.has("boundary") ? "boundary" : "input").blame([&] {
    check_filter_boundary(edges.rules);
  });
  for (int axis = 0; axis < 3; ++axis) {
    if (width[axis] > 0) require_slope_spacing(edges.rules, in.grid, axis);
  }
  planner.output(out);
  Job job = planner.job(in, out, operation);
  job.space = planner.arithmetic_space();
  const Halo halo = halo_of(width, make_edges(edges.rules, job.shape));
  const auto on_piece = [&](const Job& piece) { return plan(piece, edges); };
  return blamed.blame([&] { return planner.work_of(plan_local(job, *job.distribution, halo, {}, on_piece)); });
}

StepWork plan_weights(decltype(&plan_correlation) plan, StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldInfo in = planner.input();
  const auto& given = planner.keys.at<CellsValue>("weights");
  const auto weights =
      planner.cells(given, [](Index number) { return 1.0L + static_cast<long double>(number * number % 7); });
  const Index3& shape = weights->shape;
  const Index3 centre{shape[0] / 2, shape[1] / 2, shape[2] / 2};
  StepWork work = plan_filter(planner, in, "weights of shape " + shape_text(shape, weights->rank), given, centre,
                              [&](const Job& job, const FilterEdges& edges) { return plan(job, *weights, edges); });

  // Validation knows only the weights that the problem lists.
  if (!given.field && weights->values.size() <= most_analysed_weights) {
    LinearRule& rule = planner.contract.linear.emplace_back(LinearRule{planner.contract.writes[0].field});
    const long double* weight = weights->values.data();
    each_cell({{}, shape}, [&](const Index3& cell) {
      const Index3 offset = cell - centre;
      if (*weight != 0)
        rule.terms.push_back({planner.contract.reads[0], plan == plan_correlation ? offset : Index3{} - offset,
                              static_cast<double>(*weight), 0});
      ++weight;
    });
    Contract::Write& write = planner.contract.writes[0];
    settle_boundary(rule, in, write.info, planner.state.fields[write.field]);
  }
  return work;
}

StepWork plan_blur(StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldInfo in = planner.input();
  const auto& given = planner.keys.at<NumberList>("sigma");
  const auto sigma =
      per_axis(given, in.grid.rank, 0, [&](const Formula& number) { return planner.fixed_number(number); });
  const auto lines =
      given.blame([&] { return gaussian_lines(sigma, make_edges(step_boundary(planner, in), in.grid.shape)); });
  Index3 radii{};
  for (const AxisWeights& line : lines) radii[line.axis] = -line.first;
  return plan_filter(planner, in, "gaussian of sigma " + numbers_text(sigma, in.grid.rank), given, radii,
                     [&](const Job& job, const FilterEdges& edges) { return plan_lines(job, lines, edges); });
}

}  // namespace

StepKinds filters_steps() {
  const std::vector<StepKey> keys{
      input_key, output_key, {"weights", "nested lists, or a field", true, KeyType::cells}, boundary_key};
  const StepKey sigma{"sigma", "in cells: one number, or one for each axis", true, KeyType::numbers};
  return {
      {"correlate", "a weighted sum of each cell's neighbours", keys, std::bind_front(plan_weights, plan_correlation)},
      {"convolve", "the same, with the weights reversed", keys, std::bind_front(plan_weights, plan_convolution)},
      {"gaussian",
       "blur by a Gaussian that is cut at 4 sigma",
       {input_key, output_key, sigma, boundary_key},
       plan_blur}};
}

}  // namespace tessella::detail
