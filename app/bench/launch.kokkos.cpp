#include "tessella/arrays/for_each.hpp"
#include "volumes.hpp"

// x(i, j, k) += 1 on a LayoutRight View, mapped to the hardware in several ways.
namespace tessella::app {
namespace {

/// Teams divide the cells of a flat array, however few teams there are.
template <class Exec>
struct TeamsLoop {
  float* cells;
  Index count;
  KOKKOS_FUNCTION void operator()(const detail::TeamMember<Exec>& team) const {
    const Index per_team = detail::ceil_div(count, team.league_size());
    const Index end = detail::lesser(count, (team.league_rank() + 1) * per_team);
    for (Index i = team.league_rank() * per_team + team.team_rank(); i < end; i += team.team_size()) cells[i] += 1;
  }
};

template <class Exec>
std::vector<LaunchRow> measure(const Bench& bench, const Exec& exec) {
  const Index n = bench.side;
  const RandomView<float***, Exec> x(exec, n, n, n);
  const Increment<decltype(x.view)> kernel{x.view};
  std::vector<LaunchRow> rows;
  const auto add = [&](const char* group, const std::string& name, const auto& work) {
    rows.push_back(
        {group, name, 8.0 * static_cast<double>(n * n * n) / detail::median_seconds(bench.space, work, 0.1)});
  };
  const auto in_order = [&]<class Rank>(Rank) {
    return [&] {
      Kokkos::parallel_for("tessella::bench::launch", Kokkos::MDRangePolicy<Exec, Rank>(exec, {0, 0, 0}, {n, n, n}),
                           kernel);
    };
  };
  add("index order", "MDRangePolicy, opposite order", in_order(detail::Rank3<Kokkos::Iterate::Left>()));
  add("index order", "MDRangePolicy, matching order", in_order(detail::Rank3<Kokkos::Iterate::Right>()));
  add("index order", "tessella::for_each", [&] { for_each("tessella::bench::launch", exec, x.view, kernel); });

  const Index threads = detail::runs_on_host<Exec> ? 1 : detail::block_threads;
  const auto with_teams = [&](Index teams) {
    return [&, teams] {
      detail::launch_teams("tessella::bench::launch", exec, teams, threads, 0,
                           TeamsLoop<Exec>{x.view.data(), n * n * n});
    };
  };
  add("teams", "one team looping", with_teams(1));
  add("teams", "a team for each worker", with_teams(bench.space.workers()));
  add("teams", "a full grid", with_teams(detail::ceil_div(n * n * n, 1024)));

  for (const detail::Index3 tile : {detail::Index3{64, 16, 1},
                                    {16, 16, 4},
                                    {16, 8, 8},
                                    {8, 8, 16},
                                    {4, 8, 32},
                                    {4, 4, 64},
                                    {4, 2, 128},
                                    {4, 1, 256},
                                    {4, 1, 32},
                                    {16, 16, 512}}) {
    add("tile", detail::shape_text(tile, 3), [&] {
      for_each("tessella::bench::launch", exec, x.view, kernel, {.tile = {tile[0], tile[1], tile[2]}});
    });
  }
  return rows;
}

}  // namespace

std::vector<LaunchRow> launch_table(const Bench& bench) {
  return on_space(bench, [&](const auto& exec) { return measure(bench, exec); });
}

}  // namespace tessella::app
