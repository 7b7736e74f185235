#include "tessella/arrays/detail/reduce/statistics.hpp"

#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/gpu/packs.hpp"

namespace tessella::detail {
namespace {

template <class T>
struct StatisticsKernel {
  static constexpr int batch = 8;
  static constexpr bool real = std::is_floating_point_v<T>;
  // A thread sees fewer than 2^31 cells, so 64 bits hold its sum of 32-bit integers.
  using Sum = std::conditional_t<real, double, std::conditional_t<sizeof(T) == 8, Int128, Index>>;
  const T* cells;
  const bool* mask;
  Index count;
  Statistics* team_results;

  KOKKOS_FORCEINLINE_FUNCTION Statistics accumulate(Index first, Index step) const {
    Sum sum = 0;
    double squares = 0;
    T least = highest<T>;
    T most = lowest<T>;
    int seen = 0;
    int non_zero = 0;
    for (; first < count; first += step) {
      T values[batch];
      bool wanted[batch];
      TESSELLA_UNROLL
      for (int i = 0; i < batch; ++i) {
        const Index at = first + Index{i} * block_threads;
        values[i] = at < count ? load_constant(cells + at) : T{};
        wanted[i] = at < count && (mask == nullptr || mask[at]);
      }
      TESSELLA_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (!wanted[i]) continue;
        sum += values[i];
        squares = std::fma(static_cast<double>(values[i]), static_cast<double>(values[i]), squares);
        least = lesser(least, values[i]);
        most = greater(most, values[i]);
        ++seen;
        non_zero += values[i] != T{} ? 1 : 0;
      }
    }
    if (seen == 0) return {};
    if constexpr (real) {
      return {0, highest<Int128>, lowest<Int128>, sum, squares, least, most, seen, non_zero};
    } else {
      return {sum, least, most, 0, squares, highest<double>, lowest<double>, seen, non_zero};
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    auto* partial = team_scratch<Statistics>(team, block_threads);
    const int thread = team.team_rank();
    constexpr Index span = Index{batch} * block_threads;
    partial[thread] = accumulate(team.league_rank() * span + thread, team.league_size() * span);
    for (int half = block_threads / 2; half > 0; half /= 2) {
      team.team_barrier();
      if (thread < half) partial[thread].merge(partial[thread + half]);
    }
    if (thread == 0) team_results[team.league_rank()] = partial[0];
  }
};

}  // namespace

Statistics statistics_on_device(const Space& space, const Array& values, const bool* mask, std::byte* workspace) {
  const Index count = values.box.size();
  std::vector<Statistics> team_results(
      lesser<Index>(ceil_div(count, 8192), Index{statistics_teams_each} * space.workers()));
  visit_type(values.type == Type::boolean ? Type::uint8 : values.type, [&]<class T>(T) {
    if constexpr (sizeof(T) <= 8 && !std::is_same_v<T, bool>) {
      launch_teams<block_threads, statistics_teams_each>(
          "tessella::statistics", device_of(space), static_cast<Index>(team_results.size()), block_threads,
          block_threads * sizeof(Statistics),
          StatisticsKernel<T>{static_cast<const T*>(values.data), mask, count,
                              reinterpret_cast<Statistics*>(workspace)});
    }
  });
  space.download(team_results.data(), workspace, team_results.size() * sizeof(Statistics));
  Statistics total;
  for (const Statistics& result : team_results) total.merge(result);
  return total;
}

}  // namespace tessella::detail
