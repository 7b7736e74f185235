#include "tessella/regions/detail/filters/local.hpp"

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {

Window flat_window(const ElementSpec& element, const Index3& shape, int rank) {
  if (element.heights || element.kind == ElementSpec::Kind::paraboloid ||
      element.kind == ElementSpec::Kind::rolling_ball)
    fail("a local mean or deviation needs a flat element: a box, a ball, a diamond or a footprint");
  const Window window(element, rank, Type::float64);
  for (int axis = 0; axis < 3; ++axis) {
    if (const Index most = 8 * shape[axis] + 1000; window.reach().extent(axis) > most)
      fail("the element is ", window.reach().extent(axis), " cells long on an axis of ", shape[axis], "; the most is ",
           most);
  }
  return window;
}

OperationPtr plan_local_statistic(const Job& job, const LocalStatistic& what, const Index3& origin) {
  check_filter_boundary(what.edges.rules);
  const bool is_box = what.window.is_full();
  const bool is_narrow = exact_carrier(job.in.type) == Type::float32 && job.out.type == Type::float32;
  const Type real = is_narrow && !(is_box && what.deviation) ? Type::float32 : Type::float64;
  std::vector<Stage> stages =
      is_box ? box_stages(job, what, origin, real) : std::vector{footprint_stage(job, what, real)};
  if (is_box && job.in.type != real) stages.insert(stages.begin(), copy_stage(job.space, real));
  return plan_chain(job, make_edges(what.edges.rules, job.shape, what.edges.spacing), std::move(stages),
                    is_box ? "running sums" : "direct");
}

}  // namespace tessella::detail
