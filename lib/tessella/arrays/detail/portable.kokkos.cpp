#include "tessella/arrays/detail/portable.hpp"

#include "tessella/core/detail/exec/portable.hpp"

namespace tessella::detail {
namespace {

template <class T>
struct Copy {
  Volume<const T> in;
  Volume<T> out;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    out(at[0], at[1], at[2]) = in(at[0], at[1], at[2]);
  }
};

/// Between any types, through a `T` that holds their values.
template <class T>
struct Convert {
  Array in, out;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    store_as(out.data, out.type, out.offset(at), load_as<T>(in.data, in.type, in.offset(at)));
  }
};

template <class Cell>
struct Project {
  using T = std::conditional_t<std::is_integral_v<Cell> && sizeof(Cell) == 8, Int128, double>;
  Volume<const Cell> in;
  Array out;
  Projection with;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    const auto length = static_cast<Index>(in.extent(0));
    T total = projection_start<T>(with);
    for (Index z = 0; z < length; ++z) total = projected(with, total, static_cast<T>(in(z, at[1], at[2])));
    store_projection(out, at, with, total, length);
  }
};

/// The cells of a packed array are one row. A part takes every `step`th from its first.
template <class Cell>
struct Survey {
  PackedVolume<const Cell> cells;
  const bool* mask;
  Statistics* partials;
  Index first_step, step, count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& part) const {
    Statistics total;
    for (Index i = part[2] * first_step, left = count; left > 0 && i < static_cast<Index>(cells.extent(2));
         i += step, --left) {
      if (mask != nullptr && !mask[i]) continue;
      const Cell cell = cells(0, 0, i);
      const auto real = static_cast<double>(cell);
      Statistics one{0, highest<Int128>, lowest<Int128>, real, real * real, real, real, 1, cell != 0 ? 1 : 0};
      if constexpr (std::is_integral_v<Cell>)
        one.whole_sum = one.whole_least = one.whole_most = static_cast<Int128>(cell);
      total.merge(one);
    }
    partials[part[2]] = total;
  }
};

template <class Cell>
struct Count {
  PackedVolume<const Cell> cells;
  const bool* mask;
  Bins bins;
  Index* counts;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    if (mask == nullptr || mask[at[2]])
      Kokkos::atomic_add(counts + bins(static_cast<double>(cells(0, 0, at[2]))), Index{1});
  }
};

template <class Visit>
void visit_cell_type(Type type, const Visit& visit) {
  visit_type(type, [&]<class Cell>(Cell zero) {
    if constexpr (sizeof(Cell) <= 8) visit(zero);
  });
}

Array as_row(const Array& packed) { return packed_array(packed.data, packed.type, 1, {{}, {1, 1, packed.box.size()}}); }

}  // namespace

void copy_portably(const Space& space, const Array& in, const Array& out, int across, const Index3& tile) {
  constexpr const char* label = "tessella::portable_copy";
  // A tile that is long on both arrays' rows uses all of each cache line that it touches.
  Index3 sides = tile;
  if (across != 2 && tile[2] == 0) {
    sides = {1, 1, space.on_device() ? 16 : 32};
    sides[across] = sides[2];
  }
  if (in.type == out.type && size_of(in.type) <= 8) {
    return visit_size(size_of(in.type), [&]<class T>(T) {
      for_cells(label, space, out.box, sides, Copy<T>{volume_of<const T>(in), volume_of<T>(out)});
    });
  }
  visit_carrier(exact_carrier(in.type), [&]<class T>(T) {
    for_cells(label, space, out.box, sides, Convert<T>{in, out});
  });
}

void project_portably(const Space& space, const Array& in, const Array& out, Projection with) {
  visit_cell_type(in.type, [&]<class Cell>(Cell) {
    for_cells("tessella::portable_project", space, out.box, {}, Project<Cell>{volume_of<const Cell>(in), out, with});
  });
}

void portable_statistics(const Space& space, const Array& values, const bool* mask, Statistics* partials, Index parts) {
  // Neighbouring threads of a GPU read neighbouring cells, and a thread of the host reads on.
  const Index count = ceil_div(values.box.size(), parts);
  const bool on_device = space.on_device();
  visit_cell_type(values.type, [&]<class Cell>(Cell) {
    for_cells("tessella::portable_statistics", space, {{}, {1, 1, parts}}, on_device ? Index3{} : Index3{1, 1, 1},
              Survey<Cell>{packed_volume_of<const Cell>(as_row(values)), mask, partials, on_device ? 1 : count,
                           on_device ? parts : 1, count});
  });
}

void count_bins_portably(const Space& space, const Array& values, const bool* mask, const Bins& bins, Index* counts) {
  visit_cell_type(values.type, [&]<class Cell>(Cell) {
    for_cells("tessella::portable_histogram", space, as_row(values).box, {},
              Count<Cell>{packed_volume_of<const Cell>(as_row(values)), mask, bins, counts});
  });
}

}  // namespace tessella::detail
