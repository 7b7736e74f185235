#include "tessella/regions/detail/components/components.hpp"

#include "tessella/regions/detail/components/contacts.hpp"

// Union-find on runs, whose contacts are found by operations on whole words (Hennequin, Lacassagne, Cabaret and
// Meunier, "A new direct connected component labeling and analysis algorithms for GPUs", 2018).
namespace tessella::detail {
namespace {

/// Words to a tile of the host.
constexpr Index word_batch = 1 << 12;

template <class T>
struct FindRuns {
  PackedVolume<const T> cells;
  PackedVolume<Word32> set, starts;
  T magnitude;  ///< without a float's sign
  Joined joined;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& word) const {
    const T* const first = &cells(word[0], word[1], word[2] * word_bits);
    const Index count = lesser<Index>(static_cast<Index>(cells.extent(2)) - word[2] * word_bits, word_bits);
    Word32 bits = word_of(count, [&](int i) { return (first[i] & magnitude) != 0; });
    if (joined == Joined::zero) bits = ~bits << (word_bits - count) >> (word_bits - count);
    Word32 breaks = ~(bits << 1);
    if (joined == Joined::equal_non_zero)
      breaks |= word_of(count - 1, [&](int i) { return first[i + 1] != first[i]; }) << 1;
    set(word[0], word[1], word[2]) = bits;
    starts(word[0], word[1], word[2]) = bits & breaks;
  }
};

template <class Node>
struct MakeSets {
  UnionFind<Node> sets;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index run) const { sets.make_set(static_cast<Node>(run)); }
};

/// Joins a word's runs to those that they touch in the word before it, and in earlier rows.
template <class Node>
struct JoinRuns {
  /// Its bit -1 is the cell before it in its row.
  struct RowWord {
    Index z, y, word;
    Word32 set, starts;
    bool follows_a_cell;
  };

  Runs<Node> runs;
  CellBits values;  ///< without cells, unless only equal ones are joined
  Index3 shape;
  bool wraps[3];
  int connectivity;

  KOKKOS_FORCEINLINE_FUNCTION Index column(const RowWord& row, int bit) const {
    const Index x = row.word * word_bits + bit;
    return x < 0 ? shape[2] - 1 : x;
  }
  KOKKOS_FORCEINLINE_FUNCTION RowWord load(Index z, Index y, Index word) const {
    RowWord row{z, y, word, runs.set(z, y, word), runs.starts(z, y, word), false};
    const auto x = static_cast<std::uint64_t>(column(row, -1));
    row.follows_a_cell = (word > 0 || wraps[2]) && (runs.set(z, y, x / word_bits) >> x % word_bits & 1) != 0;
    return row;
  }
  KOKKOS_FORCEINLINE_FUNCTION Node run_of(const RowWord& row, int bit) const {
    const auto x = static_cast<std::uint64_t>(column(row, bit));
    return runs.run_at(row.z, row.y, x / word_bits, x % word_bits);
  }
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t value_of(const RowWord& row, int bit) const {
    return values((row.z * shape[1] + row.y) * shape[2] + column(row, bit));
  }

  /// For each bit of `contacts`, joins that cell of `a` to the one of `b` which lies `back` cells before it.
  KOKKOS_FORCEINLINE_FUNCTION void join(const RowWord& a, const RowWord& b, Word32 contacts, int back) const {
    for (; contacts != 0; contacts &= contacts - 1) {
      const int bit = lowest_bit(contacts);
      if (values.cells == nullptr || value_of(a, bit) == value_of(b, bit - back))
        runs.sets.unite(run_of(a, bit), run_of(b, bit - back));
    }
  }
  /// The cells that come right after the end of a run.
  KOKKOS_FORCEINLINE_FUNCTION static Word32 after_ends(const RowWord& row) {
    return (row.set << 1 & (~row.set | row.starts)) | (row.follows_a_cell ? 1 : 0);
  }
  /// The row's index, or -1 beyond a face.
  KOKKOS_FORCEINLINE_FUNCTION Index wrapped(Index index, int axis) const {
    if (index >= 0 && index < shape[axis]) return index;
    return wraps[axis] ? (index < 0 ? shape[axis] - 1 : 0) : -1;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    const RowWord own = load(at[0], at[1], at[2]);
    if (own.set == 0 && !own.follows_a_cell) return;
    if (own.follows_a_cell) join(own, own, own.set & 1, 1);
    // The rows at (0, -1), (-1, 0), (-1, -1) and (-1, 1).
    for (int row = 0; row < (connectivity > 1 ? 4 : 2); ++row) {
      const Index z = wrapped(at[0] - (row > 0 ? 1 : 0), 0);
      const Index y = wrapped(at[1] + (row == 1 ? 0 : (row == 3 ? 1 : -1)), 1);
      if (z < 0 || y < 0) continue;
      const RowWord other = load(z, y, at[2]);
      join(own, other, own.set & other.set & (own.starts | other.starts), 0);
      if (connectivity < (row < 2 ? 2 : 3)) continue;
      join(own, other, own.starts & after_ends(other), 1);
      join(other, own, other.starts & after_ends(own), 1);
    }
  }
};

template <class Node>
struct Flatten {
  UnionFind<Node> sets;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index run) const { sets.flatten(static_cast<Node>(run)); }
};

template <class Node>
struct ReadFace {
  Runs<Node> runs;
  CellBits values;
  Array face;  ///< of FaceCells, with the block's first cell at 0
  Index3 stride;
  Index first_piece;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    const Index word = at[2] / word_bits;
    const int bit = at[2] % word_bits;
    FaceCell cell{FaceCell::none, values.cells != nullptr ? values(dot(at, stride)) : 0};
    if ((runs.set(at[0], at[1], word) >> bit & 1) != 0)
      cell.piece = first_piece + static_cast<Index>(runs.sets.parents(runs.run_at(at[0], at[1], word, bit)));
    *face.at<FaceCell>(at) = cell;
  }
};

template <class Node>
struct NameRuns {
  Line<Node> parents, names;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index run) const { parents(run) = names(parents(run)); }
};

/// Each run has its name in place of its parent.
template <class Node, class T>
struct Paint {
  Runs<Node> runs;
  PackedVolume<T> out;
  T flip;

  template <int Run, int Step>
  KOKKOS_FORCEINLINE_FUNCTION void run(Index z, Index y, Index x) const {
    const auto count = static_cast<int>(lesser<Index>(Run, ceil_div(static_cast<Index>(out.extent(2)) - x, Step)));
    const Index first_word = x / word_bits;
    T names[Run] = {};
    for (int i = 0; i < Run && i < count; ++i) {
      const Index word = first_word + i * Step / word_bits;
      const int bit = static_cast<int>(x % word_bits) + i * Step % word_bits;
      const Word32 cells = runs.set(z, y, word);
      if (cells == 0) continue;
      const Node all_if_set = Node{0} - (cells >> bit & 1);  // noise would defeat a branch's prediction
      names[i] = static_cast<T>(runs.sets.parents(runs.run_at(z, y, word, bit) & all_if_set) & all_if_set);
    }
    T* const cells = out.data() + (z * out.extent(1) + y) * out.extent(2) + x;
    for (int i = 0; i < Run && i < count; ++i) cells[i * Step] = names[i] ^ flip;
  }
};

}  // namespace

template <class Node>
Components<Node>::Components(const RegionGrid& grid, int connectivity, Joined joined, Arena& arena)
    : grid_(grid), connectivity_(grid.checked(connectivity)), joined_(joined) {
  Box3 words{{}, grid.block().own.extents()};
  words.end[2] = ceil_div(words.end[2], word_bits);
  set_ = arena.take(packed_array(nullptr, Type::uint32, 3, words));
  starts_ = arena.take(set_.geometry);
  before_ = arena.take(packed_array(nullptr, type_of<Node>(), 3, words));
  parents_ = arena.take(most_runs() * sizeof(Node));
}

template <class Node>
Index Components<Node>::most_runs() const {
  const Index3 n = grid_.block().own.extents();
  return n[0] * n[1] * (joined_ == Joined::equal_non_zero ? n[2] : ceil_div(n[2], 2));
}

template <class Node>
typename Components<Node>::Found Components<Node>::find(const Array& in, std::byte* workspace) const {
  const Space& space = grid_.space();
  const RegionBlock& block = grid_.block();
  const Array cells = grid_.own(in.type, in.data);
  const Runs<Node> runs{packed_volume_of<Word32>(set_.in(workspace)),
                        packed_volume_of<Word32>(starts_.in(workspace)),
                        packed_volume_of<Node>(before_.in(workspace)),
                        {Line<Node>(parents_.in<Node>(workspace), most_runs())}};
  visit_size(size_of(in.type), [&]<class T>(T) {
    const T magnitude = is_float(in.type) ? highest<T> / 2 : highest<T>;
    for_cells_vectorised("tessella::regions::runs", space, runs.words(), word_batch,
                         FindRuns<T>{packed_volume_of<const T>(cells), runs.set, runs.starts, magnitude, joined_});
  });
  const Index count = count_bits_before(space, runs.starts.data(), runs.words().size(), runs.before.data());
  for_numbers("tessella::regions::sets", space, count, MakeSets<Node>{runs.sets});

  const CellBits values = joined_ == Joined::equal_non_zero ? CellBits(cells) : CellBits();
  JoinRuns<Node> join{runs, values, block.own.extents(), {}, connectivity_};
  for (int axis = 0; axis < 3; ++axis) join.wraps[axis] = block.periodic[axis] && join.shape[axis] == block.shape[axis];
  for_cells_vectorised("tessella::regions::join", space, runs.words(), word_batch, join);
  for_numbers("tessella::regions::flatten", space, count, Flatten<Node>{runs.sets});
  return {runs, count, seams_of(runs, values)};
}

template <class Node>
Seams Components<Node>::seams_of(const Runs<Node>& runs, const CellBits& values) const {
  if (grid_.comm().alone()) return {};
  const Space& space = grid_.space();
  const RegionBlock& block = grid_.block();
  const auto read = [&](const Box3& box) {
    const Buffer memory = space.allocate("tessella::seams", box.size() * sizeof(FaceCell));
    const Array face = packed_array(memory.get(), Type::int128, 3, shifted(box, Index3{} - block.own.begin));
    for_block("tessella::seams", space, face.box,
              ReadFace<Node>{runs, values, face, block.own_stride, Seams::piece(grid_.comm().rank(), 0)});
    return downloaded(space, static_cast<const FaceCell*>(face.data), box.size());
  };
  return {space, grid_.comm(), links_across_faces(grid_, connectivity_, read)};
}

template <class Node>
void Components<Node>::paint(const Found& found, const Line<Node>& names, const Array& out, Node flip) const {
  const Array cells = grid_.own(out.type, out.data);
  if (cells.box.empty()) return;
  for_numbers("tessella::regions::name", grid_.space(), found.count, NameRuns<Node>{found.runs.sets.parents, names});
  visit_size(size_of(out.type), [&]<class T>(T) {
    for_runs("tessella::regions::paint", grid_.space(), cells.box.extents(), {},
             Paint<Node, T>{found.runs, packed_volume_of<T>(cells), static_cast<T>(flip)});
  });
}

template class Components<std::uint32_t>;
template class Components<std::uint64_t>;

}  // namespace tessella::detail
