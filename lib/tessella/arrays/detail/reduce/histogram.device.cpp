#include "tessella/arrays/detail/reduce/histogram.hpp"

#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"

namespace tessella::detail {
namespace {

/// A team counts its cells in shared memory, if the bins fit there, and adds them to the total once.
struct CountBins {
  static constexpr int cells_each = 1 << 16;
  static constexpr int most_shared_bins = 8192;
  Array values;
  const bool* mask;
  Bins bins;
  unsigned long long* counts;

  KOKKOS_FORCEINLINE_FUNCTION int shared_bins() const { return bins.count <= most_shared_bins ? bins.all() : 0; }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    auto* own = team_scratch<unsigned>(team, shared_bins());
    for (int bin = team.team_rank(); bin < shared_bins(); bin += block_threads) own[bin] = 0;
    team.team_barrier();
    const Index first = Index{team.league_rank()} * cells_each;
    const Index end = lesser(first + cells_each, values.box.size());
    for (Index i = first + team.team_rank(); i < end; i += block_threads) {
      const int bin = mask == nullptr || mask[i] ? bins(load_as<double>(values.data, values.type, i)) : -1;
      if (bin >= 0 && shared_bins() > 0) Kokkos::atomic_add(own + bin, 1U);
      if (bin >= 0 && shared_bins() == 0) Kokkos::atomic_add(counts + bin, 1ULL);
    }
    team.team_barrier();
    for (int bin = team.team_rank(); bin < shared_bins(); bin += block_threads) {
      if (own[bin] > 0) Kokkos::atomic_add(counts + bin, static_cast<unsigned long long>(own[bin]));
    }
  }
};

}  // namespace

void count_bins_on_device(const Space& space, const Array& values, const bool* mask, const Bins& bins, Index* counts) {
  const CountBins kernel{values, mask, bins, reinterpret_cast<unsigned long long*>(counts)};
  launch_teams("tessella::histogram", device_of(space), ceil_div(values.box.size(), CountBins::cells_each),
               block_threads, kernel.shared_bins() * Index{sizeof(unsigned)}, kernel);
}

}  // namespace tessella::detail
