#pragma once
#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/morphology/detail/flat/cell_packs.hpp"
#include "tessella/morphology/detail/flat/staircase.hpp"

// A device's copy of a part of the input with its halo, as keys in rows of aligned packs. Bools become bits. On the
// way, each plane can become the maximum of a run of planes.
namespace tessella::detail {

template <class Key>
struct Padding {
  KeyPass<Key> pass;
  Array in;
  Box3 needed;  ///< of the input
  int run;      ///< 1, or at least `padded_planes`
  std::byte* keys;
  Index first_x;       ///< the cell with which a row of `keys` begins
  Index plane, pitch;  ///< in bytes

  /// What a face holds, as a cell whose key is the face's.
  KOKKOS_FORCEINLINE_FUNCTION Key face_cell(int face) const { return pass.code.decode(pass.surround.face_value(face)); }
};

/// A pack of cells that the input holds side by side.
template <class Key, bool Whole>
struct InnerColumns {
  using Words = KeyWords<Key>;
  static constexpr int words = CellPacks<Key>::words;
  Index x;

  KOKKOS_FORCEINLINE_FUNCTION InnerColumns(const Padding<Key>& /*padding*/, Index first) : x(first) {}

  KOKKOS_FORCEINLINE_FUNCTION auto fetch(const Padding<Key>& padding, const Folded& z, const Folded& y) const {
    if (z.side < 0 && y.side < 0)
      return CellPacks<Key>::template load<Whole>(padding.in.template at<Key>({z.index, y.index, x}));
    typename CellPacks<Key>::Row row;
    const Key cell = padding.face_cell(padding.pass.surround.edges.deciding_face(z, y, {x, -1}));
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) row[i] = Words::in_all_lanes(cell);
    return row;
  }
};

/// A few cells at the end of a row, wherever the boundary leads each.
template <class Key, int Count>
struct OuterColumns {
  using Words = KeyWords<Key>;
  static constexpr int words = Count;
  Folded x[words * Words::lanes];

  KOKKOS_FORCEINLINE_FUNCTION OuterColumns(const Padding<Key>& padding, Index first) {
    TESSELLA_UNROLL
    for (int i = 0; i < words * Words::lanes; ++i) {
      const Index needed = greater(padding.needed.begin[2], lesser(first + i, padding.needed.end[2] - 1));
      x[i] = padding.pass.surround.edges.axes[2].fold(needed);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION auto fetch(const Padding<Key>& padding, const Folded& z, const Folded& y) const {
    const Key* cells = padding.in.template at<Key>({z.index, y.index, 0});
    Pack<typename Words::Word, words> row{};
    TESSELLA_UNROLL
    for (int i = 0; i < words * Words::lanes; ++i) {
      const int face = padding.pass.surround.edges.deciding_face(z, y, x[i]);
      const Key cell = face < 0 ? load_constant(cells + x[i].index) : padding.face_cell(face);
      row[i / Words::lanes] |= Words::in_lane(cell, i % Words::lanes);
    }
    return row;
  }
};

template <class Packed, class Columns>
struct PadThread {
  using Key = typename Packed::Key;
  using Words = KeyWords<Key>;
  using Word = typename Words::Word;
  static constexpr int words = Columns::words;
  static constexpr int cells = words * Words::lanes;
  using Row = Pack<Word, words>;

  const Padding<Key>& padding;

  struct Peaks {
    typename Words::Peak peaks[words];

    KOKKOS_FORCEINLINE_FUNCTION void raise(const Row& keys) {
      TESSELLA_UNROLL
      for (int i = 0; i < words; ++i) peaks[i].raise(keys[i]);
    }
    KOKKOS_FORCEINLINE_FUNCTION Row keys() const {
      Row row;
      TESSELLA_UNROLL
      for (int i = 0; i < words; ++i) row[i] = peaks[i].word();
      return row;
    }
  };

  KOKKOS_FORCEINLINE_FUNCTION Row encoded(Row row) const {
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) row[i] = Words::encode(padding.pass.code, row[i]);
    return row;
  }

  /// Neighbouring runs are a suffix of the first planes, a part that all share, and a prefix of the planes behind that
  /// (van Herk 1992). `rows` come with the first planes, and leave with the runs.
  template <class Fetch>
  KOKKOS_FORCEINLINE_FUNCTION void merge_runs(Row (&rows)[padded_planes], const Fetch& fetch) const {
    Peaks prefix;
    for (int z = padded_planes; z < padding.run; ++z) prefix.raise(encoded(fetch(z)));
    Peaks suffix;
    TESSELLA_UNROLL
    for (int z = padded_planes - 1; z >= 0; --z) {
      suffix.raise(rows[z]);
      rows[z] = suffix.keys();
    }
    TESSELLA_UNROLL
    for (int z = 0; z < padded_planes; ++z) {
      if (z > 0) prefix.raise(encoded(fetch(padding.run - 1 + z)));
      Peaks whole = prefix;
      whole.raise(rows[z]);
      rows[z] = whole.keys();
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static void store(std::byte* to, const Row& keys) {
    if constexpr (Packed::bits == 1) {
      std::conditional_t<words == 4, std::uint16_t, std::uint8_t> bits = 0;
      TESSELLA_UNROLL
      for (int i = 0; i < words; ++i) bits |= bits_of_bools(keys[i]) << 4 * i;
      *reinterpret_cast<decltype(bits)*>(to) = bits;
    } else {
      store_pack(to, keys);
    }
  }

  /// The plane and the row count from the first that is needed.
  KOKKOS_FORCEINLINE_FUNCTION void pad(Index first_plane, Index own_row, Index x) const {
    const Box3& needed = padding.needed;
    const AxisEdges(&axes)[3] = padding.pass.surround.edges.axes;
    const Columns columns(padding, x);
    const Folded y = axes[1].fold(needed.begin[1] + own_row);
    const auto fetch = [&](int z) {
      return columns.fetch(padding, axes[0].fold(lesser(needed.begin[0] + first_plane + z, needed.end[0] - 1)), y);
    };

    const Index planes = needed.extent(0) - first_plane;
    Row rows[padded_planes]{};
    TESSELLA_UNROLL
    for (int z = 0; z < padded_planes; ++z) {
      if (z < planes) rows[z] = fetch(z);
    }
    TESSELLA_UNROLL
    for (Row& row : rows) row = encoded(row);
    if (padding.run > 1) merge_runs(rows, fetch);

    std::byte* to =
        padding.keys + first_plane * padding.plane + own_row * padding.pitch + (x - padding.first_x) * Packed::bits / 8;
    TESSELLA_UNROLL
    for (int z = 0; z < padded_planes; ++z) {
      if (z + padding.run <= planes) store(to + z * padding.plane, rows[z]);
    }
  }
};

/// The first teams take the ends of the rows, whose slow loads then overlap the rest.
template <class Packed, bool Whole>
struct PadKernel {
  using Key = typename Packed::Key;
  using Inner = PadThread<Packed, InnerColumns<Key, Whole>>;
  using Outer = PadThread<Packed, OuterColumns<Key, Packed::bits == 1 ? 2 : 1>>;

  Padding<Key> padding;
  Index begin, low, high;  ///< of a row: its first cell, and its inner packs
  unsigned rows, marches;  ///< a thread has one row, and one march through `padded_planes` planes
  unsigned inner_columns, outer_columns;

  KOKKOS_FORCEINLINE_FUNCTION unsigned teams_for(unsigned columns) const {
    return (marches * rows * columns + block_threads - 1) / block_threads;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    const unsigned outer_teams = teams_for(outer_columns);
    const bool is_outer = static_cast<unsigned>(team.league_rank()) < outer_teams;
    const unsigned columns = is_outer ? outer_columns : inner_columns;
    const unsigned thread = (team.league_rank() - (is_outer ? 0 : outer_teams)) * block_threads + team.team_rank();
    const unsigned line = thread / columns;
    if (line >= marches * rows) return;
    const Index plane = line / rows * padded_planes;
    if (is_outer) {
      const Index x = begin + thread % columns * Outer::cells;
      Outer{padding}.pad(plane, line % rows, x < low ? x : x + high - low);
    } else {
      Inner{padding}.pad(plane, line % rows, low + thread % columns * Inner::cells);
    }
  }
};

/// Keys beyond those that are needed stay as they are, or take any value. If the input has `Whole` packs at `first_x`,
/// it is read faster.
template <class Packed, bool Whole, class Key>
void pad_keys(const Space& space, const Padding<Key>& padding) {
  using Kernel = PadKernel<Packed, Whole>;
  constexpr Index cells = Kernel::Inner::cells;
  const auto down = [&](Index x, Index unit) { return x - (x - padding.first_x) % unit; };
  const Index begin = down(padding.needed.begin[2], Kernel::Outer::cells);
  const Index end = padding.needed.end[2];
  const Box3 held = intersection(padding.in.box, padding.pass.surround.edges.box());
  Index low = down(greater(begin, held.begin[2]) + cells - 1, cells);
  Index high = down(greater(low, lesser(end, held.end[2])), cells);
  if (low == high) low = high = begin;

  const Index3 size = padding.needed.extents();
  const Kernel kernel{padding,
                      begin,
                      low,
                      high,
                      static_cast<unsigned>(size[1]),
                      static_cast<unsigned>(ceil_div(size[0] - padding.run + 1, padded_planes)),
                      static_cast<unsigned>((high - low) / cells),
                      static_cast<unsigned>(ceil_div(end - begin - (high - low), Kernel::Outer::cells))};
  launch_teams<block_threads, 3>("tessella::morphology::pad", device_of(space),
                                 kernel.teams_for(kernel.outer_columns) + kernel.teams_for(kernel.inner_columns),
                                 block_threads, 0, kernel);
}

}  // namespace tessella::detail
