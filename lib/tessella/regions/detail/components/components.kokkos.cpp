#include "tessella/regions/detail/components/components.hpp"

#include "tessella/regions/detail/components/contacts.hpp"
#include "tessella/regions/detail/components/join_runs.hpp"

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

template <class Node>
struct Flatten {
  UnionFind<Node> sets;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index run) const { sets.flatten(static_cast<Node>(run)); }
};

/// A GPU makes all joins of a pass at once, so its trees grow deep unless they are flattened on the way.
std::vector<int> join_passes(const Space& space, int connectivity) {
  if (!space.on_device() || connectivity == 1) return {JoinPass::all};
  return {JoinPass::in_plane, JoinPass::across_planes, JoinPass::across_edges};
}

template <class Node>
struct ReadFace {
  Runs<Node> runs;
  CellBits values;
  Array face;  ///< of FaceCells, with the block's first cell at 0
  Index3 stride;
  Index first_piece;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    const Index row = runs.row_of(at);
    const Index word = at[2] / word_bits;
    const int bit = at[2] % word_bits;
    FaceCell cell{FaceCell::none, values.cells != nullptr ? values(dot(at, stride)) : 0};
    if ((runs.set(row, word) >> bit & 1) != 0)
      cell.piece = first_piece + static_cast<Index>(runs.sets.parents(runs.run_at(row, word, bit)));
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

  /// A host takes a word at a time, and blends in each run with a few vector operations.
  KOKKOS_FORCEINLINE_FUNCTION void paint_word(Index row, Index word, T* cells, int count) const {
    const T background = flip;
    for (int i = 0; i < count; ++i) cells[i] = background;
    runs.each_run(row, word, [&](Node run, int /*bit*/, Word32 bits) TESSELLA_INLINE_LAMBDA {
      const auto name = static_cast<T>(runs.sets.parents(run));
      for (int i = 0; i < count; ++i) cells[i] ^= name & static_cast<T>(T{0} - (bits >> i & 1));
    });
  }

  template <int Run, int Step>
  KOKKOS_FORCEINLINE_FUNCTION void run(Index z, Index y, Index x) const {
    const auto row = static_cast<Index>(z * out.extent(1) + y);
    const auto rest = static_cast<Index>(out.extent(2)) - x;
    if constexpr (Run == word_bits && Step == 1) {
      rest >= word_bits ? paint_word(row, x / word_bits, &out(z, y, x), word_bits)
                        : paint_word(row, x / word_bits, &out(z, y, x), static_cast<int>(rest));
    } else {
      static_assert(Run == 1 || Step == word_bits);
      const auto bit = static_cast<int>(x % word_bits);
      T names[Run] = {};
      for (int i = 0; i < Run; ++i) {
        const Index word = x / word_bits + i;
        if (i * Step < rest && (runs.set(row, word) >> bit & 1) != 0)
          names[i] = static_cast<T>(runs.sets.parents(runs.run_at(row, word, bit)));
      }
      for (int i = 0; i < Run && i * Step < rest; ++i) out(z, y, x + i * Step) = names[i] ^ flip;
    }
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
  const Index3 words = set_.geometry.box.end;
  const auto by_rows = [&]<class T>(const Arena::Cells& plane, T) {
    return Rows<T>(plane.part.template in<T>(workspace), words[0] * words[1], words[2]);
  };
  const Runs<Node> runs{words,
                        by_rows(set_, Word32{}),
                        by_rows(starts_, Word32{}),
                        by_rows(before_, Node{}),
                        {Line<Node>(parents_.in<Node>(workspace), most_runs())}};
  visit_size(size_of(in.type), [&]<class T>(T) {
    const T magnitude = is_float(in.type) ? highest<T> / 2 : highest<T>;
    for_cells_vectorised("tessella::regions::runs", space, runs.words(), word_batch,
                         FindRuns<T>{packed_volume_of<const T>(cells), packed_volume_of<Word32>(set_.in(workspace)),
                                     packed_volume_of<Word32>(starts_.in(workspace)), magnitude, joined_});
  });
  const Index count = count_bits_before(space, runs.starts.data(), runs.words().size(), runs.before.data());
  for_numbers("tessella::regions::sets", space, count, MakeSets<Node>{runs.sets});

  const CellBits values = joined_ == Joined::equal_non_zero ? CellBits(cells) : CellBits();
  for (const int pass : join_passes(space, connectivity_)) {
    const JoinRuns<Node> join{
        runs, values, block.own.extents(), {block.wraps(0), block.wraps(1), block.wraps(2)}, connectivity_, pass};
    for_cells_vectorised<4>("tessella::regions::join", space, runs.words(), word_batch, join);
    for_numbers("tessella::regions::flatten", space, count, Flatten<Node>{runs.sets});
  }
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
