#pragma once
#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/morphology/detail/flat/cell_packs.hpp"
#include "tessella/morphology/detail/staircase/staircase.hpp"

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
struct PadKernel {
  using Key = typename Packed::Key;
  using Words = KeyWords<Key>;
  using Word = typename Words::Word;
  static constexpr int words = Columns::words;
  static constexpr int cells = words * Words::lanes;
  using Row = Pack<Word, words>;

  Padding<Key> padding;
  Index begin;               ///< the first thread's cell
  Index gap_begin, gap_end;  ///< cells that no thread takes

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

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Box3& needed = padding.needed;
    const AxisEdges(&axes)[3] = padding.pass.surround.edges.axes;
    Index x = begin + thread[2] * cells;
    if (x >= gap_begin) x += gap_end - gap_begin;
    const Index first_plane = thread[0] * padded_planes;
    const Columns columns(padding, x);
    const Folded y = axes[1].fold(needed.begin[1] + thread[1]);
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

    std::byte* to = padding.keys + first_plane * padding.plane + thread[1] * padding.pitch +
                    (x - padding.first_x) * Packed::bits / 8;
    TESSELLA_UNROLL
    for (int z = 0; z < padded_planes; ++z) {
      if (z + padding.run <= planes) store(to + z * padding.plane, rows[z]);
    }
  }
};

/// Takes the cells of each row from `begin` to `end`, less a gap.
template <class Packed, class Columns>
void launch_padding(const Space& space, const PadKernel<Packed, Columns>& kernel, Index end) {
  const Box3& needed = kernel.padding.needed;
  const Index columns = ceil_div(end - kernel.begin - (kernel.gap_end - kernel.gap_begin), kernel.cells);
  if (columns <= 0) return;
  const Index3 threads{ceil_div(needed.extent(0) - kernel.padding.run + 1, padded_planes), needed.extent(1), columns};
  launch_threads<3>("tessella::morphology::pad", device_of(space), {{}, threads}, {}, kernel);
}

/// Keys beyond those that are needed stay as they are, or take any value.
template <class Packed, class Key>
void pad_keys(const Space& space, const Padding<Key>& padding) {
  using Outer = PadKernel<Packed, OuterColumns<Key, Packed::bits == 1 ? 2 : 1>>;
  constexpr Index cells = CellPacks<Key>::cells;
  const auto down = [&](Index x, Index unit) { return x - (x - padding.first_x) % unit; };
  const Index begin = down(padding.needed.begin[2], Outer::cells);
  const Index end = padding.needed.end[2];
  const Box3 held = intersection(padding.in.box, padding.pass.surround.edges.box());
  Index low = down(greater(begin, held.begin[2]) + cells - 1, cells);
  Index high = down(greater(low, lesser(end, held.end[2])), cells);
  if (low == high) low = high = begin;

  if (has_packs_at(padding.in, low)) {
    launch_padding(space, PadKernel<Packed, InnerColumns<Key, true>>{padding, low, high, high}, high);
  } else {
    launch_padding(space, PadKernel<Packed, InnerColumns<Key, false>>{padding, low, high, high}, high);
  }
  launch_padding(space, Outer{padding, begin, low, high}, end);
}

}  // namespace tessella::detail
