#pragma once

#include "tessella/regions/detail/cells.hpp"

// The threads that work on one tile. A host's thread runs plain loops, which vectorise; a GPU's team shares them out.
namespace tessella::detail {

/// A tile's extent. Numbers below 2^15 are divided by it with a multiplication.
struct Divisor {
  int count;
  std::uint32_t inverse;

  KOKKOS_FORCEINLINE_FUNCTION explicit Divisor(int given)
      : count(given), inverse(0x7fffffffU / static_cast<std::uint32_t>(given) + 1) {}
  KOKKOS_FORCEINLINE_FUNCTION int quotient(int number) const {
    return static_cast<int>(std::uint64_t{2U * number} * inverse >> 32);
  }
};

struct HostCrew {
  /// Calls `work(row, column)` for cells that do not depend on each other. Returns the union of the bits it returns.
  template <class Work>
  KOKKOS_FORCEINLINE_FUNCTION auto each(int rows, const Divisor& columns, const Work& work) const {
    decltype(work(0, 0)) bits = 0;
    const int count = columns.count;
    for (int row = 0; row < rows; ++row) {
      TESSELLA_INDEPENDENT
      for (int column = 0; column < count; ++column) bits |= work(row, column);
    }
    return bits;
  }
  KOKKOS_FORCEINLINE_FUNCTION void barrier() const {}
  /// It is a barrier too.
  KOKKOS_FORCEINLINE_FUNCTION bool any(bool holds) const { return holds; }
  KOKKOS_FORCEINLINE_FUNCTION bool is_first() const { return true; }
};

struct TeamCrew {
  const TeamMember<DeviceExec>& team;

  /// Each thread gets the bits of its own cells.
  template <class Work>
  KOKKOS_FORCEINLINE_FUNCTION auto each(int rows, const Divisor& columns, const Work& work) const {
    decltype(work(0, 0)) bits = 0;
    for (int i = team.team_rank(); i < rows * columns.count; i += block_threads) {
      const int row = columns.quotient(i);
      bits |= work(row, i - row * columns.count);
    }
    return bits;
  }
  KOKKOS_FORCEINLINE_FUNCTION void barrier() const { team.team_barrier(); }
  KOKKOS_FORCEINLINE_FUNCTION bool any(bool holds) const {
#ifdef __CUDA_ARCH__
    return __syncthreads_or(holds) != 0;
#else
    int votes = holds ? 1 : 0;
    team.team_reduce(Kokkos::Max<int>(votes));
    return votes != 0;
#endif
  }
  KOKKOS_FORCEINLINE_FUNCTION bool is_first() const { return team.team_rank() == 0; }
};

}  // namespace tessella::detail
