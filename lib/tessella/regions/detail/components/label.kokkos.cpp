#include "tessella/regions/detail/components/label.hpp"

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/regions/detail/components/components.hpp"

// Numbers regions in the row-major order of their first cells, whatever the layout. Those cells are marked in a plane
// of bits that lies in row-major order, so a region's label is the count of the bits up to its own.
namespace tessella::detail {
namespace {

template <class Node>
inline constexpr Node unnamed = highest<Node>;

/// Names each piece by the row-major index, within the block, of its first cell.
template <class Node>
struct FindFirstCells {
  Runs<Node> runs;
  Line<Node> names;
  Index3 row_major;
  bool is_row_major;  ///< whether memory is, so that a piece's first run has its first cell

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& word) const {
    runs.each_run(runs.row_of(word), word[2], [&](Node run, int bit, Word32 /*cells*/) {
      const auto index = static_cast<Node>(dot({word[0], word[1], word[2] * word_bits + bit}, row_major));
      const Node piece = runs.sets.parents(run);
      if (is_row_major) {
        if (piece == run) names(piece) = index;
      } else if (index < names(piece)) {
        Kokkos::atomic_fetch_min(&names(piece), index);
      }
    });
  }
};

template <class Node>
struct FirstCells {
  Line<Word32> bits;
  Line<Node> before;

  KOKKOS_FORCEINLINE_FUNCTION Node count_before(Node index) const {
    return before(index / word_bits) + count_ones(bits(index / word_bits) & ((Word32{1} << index % word_bits) - 1));
  }
};

template <class Node>
struct MarkFirstCells {
  Line<Node> names;
  Line<Word32> bits;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index run) const {
    if (const Node index = names(run); index != unnamed<Node>)
      Kokkos::atomic_fetch_or(&bits(index / word_bits), Word32{1} << index % word_bits);
  }
};

template <class Node>
struct CountBeforeRows {
  FirstCells<Node> firsts;
  Index* counts;
  Index row_length;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index row) const {
    counts[row] = static_cast<Index>(firsts.count_before(static_cast<Node>(row * row_length)));
  }
};

template <class Node>
struct NumberPieces {
  FirstCells<Node> firsts;
  Line<Node> names;
  const Index* elsewhere;  ///< for each row, the regions that begin before it on other ranks; or null
  Index row_length;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index run) const {
    const Node index = names(run);
    if (index == unnamed<Node>) return;
    names(run) = 1 + firsts.count_before(index) + (elsewhere != nullptr ? elsewhere[index / row_length] : 0);
  }
};

template <class Node>
class Labelling final : public Operation {
 public:
  Labelling(const RegionGrid& grid, Type out, int connectivity, bool by_value)
      : grid_(grid),
        box_(grid.distribution().own()),
        components_(grid, connectivity, by_value ? Joined::equal_non_zero : Joined::non_zero, arena_),
        names_in_output_(size_of(out) >= static_cast<int>(sizeof(Node))),
        names_(arena_.take(names_in_output_ ? 0 : components_.most_runs() * sizeof(Node))),
        bits_(arena_.take(packed_array(nullptr, Type::uint32, 1, {{}, {1, 1, box_.size() / word_bits + 1}}))),
        before_(arena_.take(packed_array(nullptr, type_of<Node>(), 1, bits_.geometry.box))),
        rows_(arena_.take(grid.comm().alone() ? 0 : (row_count() + 1) * sizeof(Index))) {}

  void run(const Call& call) const override {
    const Space& space = grid_.space();
    const Array& out = call.out[0];
    const auto found = components_.find(call.in[0], call.workspace);
    const Line<Node> names(names_in_output_ ? static_cast<Node*>(out.data) : names_.in<Node>(call.workspace),
                           found.count);
    find_first_cells(found, names);

    const FirstCells<Node> firsts{line_of<Word32>(bits_.in(call.workspace)), line_of<Node>(before_.in(call.workspace))};
    fill_cells(space, bits_.in(call.workspace), 0);
    for_numbers("tessella::label::mark", space, found.count, MarkFirstCells<Node>{names, firsts.bits});
    const double count = grid_.comm().sum(static_cast<double>(
        count_bits_before(space, firsts.bits.data(), bits_.geometry.box.size(), firsts.before.data())));
    if (stored_value(out.type, count) != count)
      fail("there are ", count, " regions, more than ", type_name(out.type), " can number; use a wider type");

    const Index* const elsewhere = grid_.comm().alone() ? nullptr : count_elsewhere(firsts, call.workspace);
    for_numbers("tessella::label::number", space, found.count,
                NumberPieces<Node>{firsts, names, elsewhere, box_.extent(2)});
    found.seams.all_reduce(names.data(), lesser<Node>);
    components_.paint(found, names, out);
    if (call.results != nullptr) call.results->push_back(count);
  }
  std::string algorithm() const override { return "union-find on runs"; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  Index row_count() const { return box_.empty() ? 0 : box_.extent(0) * box_.extent(1); }
  /// From a row-major index in the block to that in the grid.
  Index in_grid(Index index) const {
    const Index3 n = box_.extents();
    const Index3 cell = box_.begin + Index3{index / (n[1] * n[2]), index / n[2] % n[1], index % n[2]};
    return dot(grid_.order()(cell), grid_.block().row_major);
  }

  /// Of a region's pieces, only the one with its first cell gets a name.
  void find_first_cells(const typename Components<Node>::Found& found, const Line<Node>& names) const {
    const Index3 row_major = grid_.order()(packed_array(nullptr, Type::uint8, 3, box_).stride);
    const bool is_row_major =
        same_cells(grid_.own(Type::uint8), {nullptr, Type::uint8, 3, grid_.block().own, row_major});
    fill_cells(grid_.space(), array_of(names), unnamed<Node>);
    for_block("tessella::label::first", grid_.space(), found.runs.words(),
              FindFirstCells<Node>{found.runs, names, row_major, is_row_major});

    std::vector<Node> firsts = found.seams.picked(names.data());
    std::vector<Index> own(firsts.size());
    for (std::size_t i = 0; i < own.size(); ++i) own[i] = in_grid(static_cast<Index>(firsts[i]));
    const std::vector<Index> least = found.seams.combined(own, lesser<Index>);
    for (std::size_t i = 0; i < own.size(); ++i) firsts[i] = own[i] == least[i] ? firsts[i] : unnamed<Node>;
    found.seams.put(names.data(), firsts);
  }

  const Index* count_elsewhere(const FirstCells<Node>& firsts, std::byte* workspace) const {
    const Space& space = grid_.space();
    auto* const counts = rows_.in<Index>(workspace);
    for_numbers("tessella::label::rows", space, row_count() + 1, CountBeforeRows<Node>{firsts, counts, box_.extent(2)});
    std::vector<Index> rows = downloaded(space, counts, row_count() + 1);
    std::vector<Weighted> used;
    for (Index row = 0; row < row_count(); ++row) {
      const auto start = static_cast<std::uint64_t>(in_grid(row * box_.extent(2)));
      if (rows[row + 1] > rows[row]) used.push_back({{start, 0}, rows[row + 1] - rows[row]});
    }
    const std::vector<Index> before = weights_before(grid_.comm(), used);
    for (Index row = 0, next = 0; row < row_count(); ++row)
      rows[row] = rows[row + 1] > rows[row] ? before[next++] - rows[row] : 0;
    space.upload(counts, rows.data(), rows.size() * sizeof(Index));
    return counts;
  }

  RegionGrid grid_;
  Box3 box_;  ///< the block, in logical order
  Arena arena_;
  Components<Node> components_;
  bool names_in_output_;
  Arena::Part names_;
  Arena::Cells bits_, before_;
  Arena::Part rows_;
};

}  // namespace

OperationPtr plan_label(const RegionGrid& grid, Type out, int connectivity, bool by_value) {
  if (grid.is_huge) return std::make_shared<Labelling<std::uint64_t>>(grid, out, connectivity, by_value);
  return std::make_shared<Labelling<std::uint32_t>>(grid, out, connectivity, by_value);
}

}  // namespace tessella::detail
