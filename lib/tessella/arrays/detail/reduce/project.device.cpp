#include "tessella/arrays/detail/reduce/project.hpp"

#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"

namespace tessella::detail {
namespace {

/// A team takes 32 outputs if neighbouring outputs have neighbouring inputs, and else 8 with a warp along each.
template <class T>
struct Project {
  Array in, out;
  Projection with;
  int ways;  ///< threads for each output

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    T* totals = team_scratch<T>(team, block_threads);
    const int thread = team.team_rank();
    const int outputs = block_threads / ways;
    const int way = ways == 32 ? thread % ways : thread / outputs;
    const int own = ways == 32 ? thread / ways : thread % outputs;
    const Index number = Index{team.league_rank()} * outputs + own;
    const Index3 cell{0, number / out.box.end[2], number % out.box.end[2]};
    T total = projection_start<T>(with);
    for (Index z = way; number < out.box.size() && z < in.box.end[0]; z += ways) {
      total = projected(with, total, load_as<T>(in.data, in.type, in.offset(cell) + z * in.stride[0]));
    }
    totals[own * ways + way] = total;
    team.team_barrier();
    if (way != 0 || number >= out.box.size()) return;
    for (int other = 1; other < ways; ++other) total = projected(with, total, totals[own * ways + other]);
    store_projection(out, cell, with, total, in.box.end[0]);
  }
};

}  // namespace

void project_on_device(const Space& space, const Array& in, const Array& out, Projection with) {
  const int ways = memory_order(in).logical[2] == 0 ? 32 : 8;
  visit_projection_type(in.type, [&]<class T>(T) {
    launch_teams("tessella::project", device_of(space), ceil_div(out.box.size(), block_threads / ways), block_threads,
                 block_threads * Index{sizeof(T)}, Project<T>{in, out, with, ways});
  });
}

}  // namespace tessella::detail
