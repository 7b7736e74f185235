#pragma once
#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/morphology/detail/flat/key_packs.hpp"

// A device's copy of a part of the input with its halo, as keys in rows of aligned packs. Bools become bits.
namespace tessella::detail {

/// Of a thread.
inline constexpr int padded_planes = 8;

template <class Key>
struct Padding {
  KeyPass<Key> pass;
  Array in;
  Box3 needed;  ///< of the input
  std::byte* keys;
  Index first_x;       ///< the cell with which a row of `keys` begins
  Index plane, pitch;  ///< in bytes

  /// What a face holds, as a cell whose key is the face's.
  KOKKOS_FORCEINLINE_FUNCTION Key face_cell(int face) const { return pass.code.decode(pass.surround.face_value(face)); }
  KOKKOS_FORCEINLINE_FUNCTION auto face_pack(int face) const {
    typename CellPacks<Key>::Row row;
    TESSELLA_UNROLL
    for (int i = 0; i < CellPacks<Key>::words; ++i) row[i] = KeyWords<Key>::in_all_lanes(face_cell(face));
    return row;
  }

  /// The start of the part of a row, of so many cells, that holds cell `x`.
  Index down(Index x, Index cells) const { return x - (x - first_x) % cells; }
  /// The cells of a row whose packs the input holds side by side.
  std::pair<Index, Index> inner_cells() const {
    constexpr Index cells = CellPacks<Key>::cells;
    const Box3 held = intersection(in.box, pass.surround.edges.box());
    const Index low = down(greater(down(needed.begin[2], cells), held.begin[2]) + cells - 1, cells);
    const Index high = down(greater(low, lesser(needed.end[2] + cells - 1, held.end[2])), cells);
    return low < high ? std::pair(low, high) : std::pair(first_x, first_x);
  }
};

/// A pack of cells that the input holds side by side.
template <class Key, bool Whole>
struct InnerColumns {
  static constexpr int words = CellPacks<Key>::words;
  Index x;

  KOKKOS_FORCEINLINE_FUNCTION InnerColumns(const Padding<Key>& /*padding*/, Index first) : x(first) {}

  KOKKOS_FORCEINLINE_FUNCTION auto fetch(const Padding<Key>& padding, const Folded& z, const Folded& y) const {
    if (z.side < 0 && y.side < 0)
      return CellPacks<Key>::template load<Whole>(padding.in.template at<Key>({z.index, y.index, x}));
    return padding.face_pack(padding.pass.surround.edges.deciding_face(z, y, {x, -1}));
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
  Index left_out = 0;        ///< of a padded row, before `gap_end`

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
    const Index planes = needed.extent(0) - first_plane;
    Row rows[padded_planes]{};
    TESSELLA_UNROLL
    for (int z = 0; z < padded_planes; ++z) {
      if (z < planes) rows[z] = columns.fetch(padding, axes[0].fold(needed.begin[0] + first_plane + z), y);
    }

    std::byte* to = padding.keys + first_plane * padding.plane + thread[1] * padding.pitch +
                    (x - padding.first_x - (x >= gap_end ? left_out : 0)) * Packed::bits / 8;
    TESSELLA_UNROLL
    for (int z = 0; z < padded_planes; ++z) {
      if (z < planes) store(to + z * padding.plane, encoded(padding.pass.code, rows[z]));
    }
  }
};

/// Takes the cells of each row from `begin` to `end`, less a gap.
template <class Packed, class Columns>
void launch_padding(const Space& space, const PadKernel<Packed, Columns>& kernel, Index end) {
  const Box3& needed = kernel.padding.needed;
  const Index columns = ceil_div(end - kernel.begin - (kernel.gap_end - kernel.gap_begin), kernel.cells);
  if (columns <= 0) return;
  const Index3 threads{ceil_div(needed.extent(0), padded_planes), needed.extent(1), columns};
  launch_threads<3>("tessella::morphology::pad", device_of(space), {{}, threads}, {}, kernel);
}

/// Pads all but the inner cells. Keys beyond those that are needed stay as they are, or take any value. Unless
/// it `leaves_room` for the inner cells, the end of a row follows its start.
template <class Packed, class Key>
void pad_row_ends(const Space& space, const Padding<Key>& padding, bool leaves_room) {
  using Kernel = PadKernel<Packed, OuterColumns<Key, Packed::bits == 1 ? 2 : 1>>;
  const auto [low, high] = padding.inner_cells();
  const Index begin = padding.down(padding.needed.begin[2], Kernel::cells);
  const Index end = padding.needed.end[2];
  const auto needed = [&](Index x) { return std::clamp(x, begin, end); };
  launch_padding(space, Kernel{padding, begin, needed(low), needed(high), leaves_room ? 0 : high - low}, end);
}

template <class Packed, class Key>
void pad_keys(const Space& space, const Padding<Key>& padding) {
  const auto [low, high] = padding.inner_cells();
  if (has_packs_at(padding.in, low)) {
    launch_padding(space, PadKernel<Packed, InnerColumns<Key, true>>{padding, low, high, high}, high);
  } else {
    launch_padding(space, PadKernel<Packed, InnerColumns<Key, false>>{padding, low, high, high}, high);
  }
  pad_row_ends<Packed>(space, padding, true);
}

}  // namespace tessella::detail
