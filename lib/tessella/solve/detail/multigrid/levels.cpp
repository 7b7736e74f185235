#include "tessella/solve/detail/multigrid/levels.hpp"

namespace tessella::detail::solver {
namespace {

constexpr double most_eliminated = 400;
/// Launches and messages cost more than the work on a level of this size.
constexpr double most_replicated = 4096;
/// Two steps on a level double the work below it, so only one that has shrunk by this much takes them.
constexpr double shrinkage_to_accelerate = 3;
/// Coarsening that gains less has stalled.
constexpr double least_shrinkage = 1.5;
/// For each node, with the levels below it.
constexpr std::size_t replica_bytes = 200;

/// For a level that is too small to share among threads.
Space one_thread(const Space& space) {
  if (Space::built(Space::Kind::serial)) return Space::default_instance(Space::Kind::serial);
  return space.on_device() ? Space::default_instance(Space::Kind::host) : space;
}

std::unique_ptr<Level> make_level(const Resources& resources, const Graph& graph, double size, Descent descent) {
  const Space& space = resources.space();
  const bool is_alone = resources.comm().alone();
  const bool has_stalled = size * least_shrinkage > descent.finer_size;
  if (size <= most_replicated && (!is_alone || one_thread(space).kind() != space.kind()))
    return make_replica(resources, graph, one_thread(space), descent);
  if (size <= most_eliminated) return make_elimination(resources, graph);
  // The strong links that are left may be those between the ranks.
  if (has_stalled && !is_alone) {
    resources.require_room(
        static_cast<std::size_t>(size) * replica_bytes,
        "a coarse level on each rank, as their blocks cut its strongest links (try another decomposition)");
    return make_replica(resources, graph, space, {highest<double>, descent.accelerated_size});
  }

  const bool is_accelerated = size * shrinkage_to_accelerate <= descent.accelerated_size;
  if (is_accelerated) descent.accelerated_size = size;
  if (has_stalled) descent.most_cost *= 2;
  descent.finer_size = size;
  return make_cycle(resources, graph, descent, is_accelerated);
}

}  // namespace

Coarser make_coarser(const Resources& resources, const Graph& graph, Descent descent) {
  const double size = resources.comm().sum(graph.size());
  // Links whose costs overflow a float never pair up.
  if (size == 0 || std::isinf(descent.most_cost)) return {};
  return {make_level(resources, graph, size, descent), resources.filled(graph.size(), 0.0),
          resources.filled(graph.links.width, 0.0)};
}

}  // namespace tessella::detail::solver
