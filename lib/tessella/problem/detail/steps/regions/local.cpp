#include "tessella/regions/detail/filters/local.hpp"

#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"
#include "tessella/problem/detail/steps/elements.hpp"

namespace tessella::detail {
namespace {

StepWork plan_local_step(bool deviation, StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldInfo in = planner.input();
  const ElementSpec element = element_on(planner, in.grid);
  const Window window =
      planner.keys.place("element").blame([&] { return flat_window(element, in.grid.shape, in.grid.rank); });
  const Index3 width = width_of(window.reach());
  const LocalStatistic what{window, deviation, filter_edges(planner, in, width)};
  const Type type = planner.output(in.as(filtered_type(planner, in.type))).info.type;

  const auto plan_each = [&](std::span<const Piece> pieces, std::span<const Array> outputs) {
    std::vector<OperationPtr> kernels;
    for (const Piece& piece : pieces) {
      Job job{planner.space(), piece.geometry(in.type, in.grid.rank), outputs[kernels.size()], piece.shape};
      job.out.type = type;
      kernels.push_back(plan_local_statistic(job, what, piece.out.begin - piece.box().begin));
    }
    return kernels;
  };
  const Distribution grid = planner.distribution(in.grid);
  const Halo halo = halo_of(width, make_edges(what.edges.rules, in.grid.shape));
  return planner.work_of(plan_local(grid, grid, {in.grid.rank, {{in.type, halo}}, {type}, plan_each}));
}

}  // namespace

StepKinds local_steps() {
  const std::vector<StepKey> keys{
      input_key, output_key, {"element", flat_elements, true, KeyType::element}, boundary_key};
  return {{"local_mean", "the mean of the cells under a flat element", keys, std::bind_front(plan_local_step, false)},
          {"local_std", "the standard deviation of the cells under a flat element", keys,
           std::bind_front(plan_local_step, true)}};
}

}  // namespace tessella::detail
