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
  const FieldInfo out = in.as(filtered_type(planner, in.type));
  const FilterEdges edges = filter_edges(planner, in, width);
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

Gaussian gaussian_of(StepSetup& setup, const Grid& grid) {
  Planner& planner = setup.planner();
  Gaussian blur{per_axis(planner.keys.at<NumberList>("sigma"), grid.rank, 0,
                         [&](const Formula& number) { return planner.fixed_number(number); })};
  if (const auto* order = planner.keys.find<NumberList>("order")) {
    const auto whole = [&](const Formula& number) { return planner.fixed_whole(number, 0, highest_order); };
    std::ranges::copy(per_axis(*order, grid.rank, 0, whole), blur.order.begin());
  }
  if (setup.has("units") && setup.choice("units", {"cells", "physical"}, "a unit") == 1) {
    for (int axis = 0; axis < 3; ++axis) {
      if (blur.sigma[axis] != 0 && grid.shape[axis] > 1)
        planner.keys.place("units").blame([&] { grid.require_spacing(axis, grid.rank, "a physical size"); });
    }
    blur.cell = grid.spacing;
  }
  return blur;
}

/// A derivative does not have its field's boundary. A central difference of that order stands for it.
void settle_derivative(Planner& planner, const Gaussian& blur, const FieldInfo& in) {
  LinearRule difference{.terms = {{0, {}, 1, 0}}};
  for (int axis = 0; axis < 3; ++axis) {
    for (Index taken = 0; taken < lesser<Index>(blur.order[axis], 2 + blur.order[axis] % 2); ++taken) {
      for (LinearTerm before : std::exchange(difference.terms, {})) {
        LinearTerm after = before;
        ++after.offset[axis];
        --before.offset[axis];
        before.fixed = -before.fixed;
        difference.terms.insert(difference.terms.end(), {before, after});
      }
    }
  }
  Contract::Write& write = planner.contract.writes[0];
  settle_boundary(difference, in, write.info, planner.state.fields[write.field]);
}

StepWork plan_blur(StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldInfo in = planner.input();
  const Place& given = planner.keys.place("sigma");
  const Gaussian blur = gaussian_of(setup, in.grid);
  const auto lines =
      given.blame([&] { return gaussian_lines(blur, make_edges(step_boundary(planner, in), in.grid.shape)); });
  Index3 radii{};
  for (const AxisWeights& line : lines) radii[line.axis] = -line.first;
  StepWork work = plan_filter(planner, in, "gaussian of sigma " + numbers_text(blur.sigma, in.grid.rank), given, radii,
                              [&](const Job& job, const FilterEdges& edges) { return plan_lines(job, lines, edges); });
  settle_derivative(planner, blur, in);
  return work;
}

}  // namespace

StepKinds filters_steps() {
  const std::vector<StepKey> keys{
      input_key, output_key, {"weights", "nested lists, or a field", true, KeyType::cells}, boundary_key};
  const StepKey sigma{"sigma", "in cells: one number, or one for each axis", true, KeyType::numbers};
  const StepKey order{"order", "of the derivative, likewise; default 0", false, KeyType::numbers};
  const StepKey units{"units", "of sigma and the derivatives: cells (default) or physical", false, KeyType::word};
  return {
      {"correlate", "a weighted sum of each cell's neighbours", keys, std::bind_front(plan_weights, plan_correlation)},
      {"convolve", "the same, with the weights reversed", keys, std::bind_front(plan_weights, plan_convolution)},
      {"gaussian",
       "blur by a Gaussian that is cut at 4 sigma, or by its derivative",
       {input_key, output_key, sigma, order, units, boundary_key},
       plan_blur}};
}

}  // namespace tessella::detail
