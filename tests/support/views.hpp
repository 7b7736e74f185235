#pragma once
#include "errors.hpp"
#include "grids.hpp"
#include "tessella/tessella.hpp"

// Views of a Resident's cells. nvcc allows no KOKKOS_LAMBDA in a test's body, so kernels stand in free functions.
namespace tessella::test {

using Exec = Kokkos::DefaultExecutionSpace;

template <class Data, class Arrangement = Kokkos::LayoutStride>
using Unmanaged = Kokkos::View<Data, Arrangement, Exec::memory_space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

template <class Data>
Unmanaged<Data> strided(const Resident& resident) {
  const Array& array = resident.array();
  Kokkos::LayoutStride layout;
  for (int axis = 0; axis < array.rank; ++axis) {
    layout.dimension[axis] = array.box.extent(3 - array.rank + axis);
    layout.stride[axis] = array.stride[3 - array.rank + axis];
  }
  return Unmanaged<Data>(static_cast<typename Unmanaged<Data>::pointer_type>(array.data), layout);
}

inline Space default_space() { return erase_space(Exec()); }

inline const Random::Placement left_placement{{{2, 1, 0}}, {}, 1};

}  // namespace tessella::test
