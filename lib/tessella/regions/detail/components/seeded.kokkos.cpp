#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/regions/detail/components/components.hpp"
#include "tessella/regions/detail/components/label.hpp"

// Binary reconstruction by components, so a maze costs no more than any other mask.
namespace tessella::detail {
namespace {

template <class Node>
struct MarkSeeded {
  Runs<Node> runs;
  Line<Node> marks;
  RegionBlock block;
  const std::uint8_t* seeds;  ///< null for the grid's faces
  bool seed_value;

  KOKKOS_FORCEINLINE_FUNCTION Word32 seeds_in(const Index3& word) const {
    const Index3 first = block.own.begin + Index3{word[0], word[1], word[2] * word_bits};
    if (seeds != nullptr) {
      const std::uint8_t* const cells = seeds + block.own_place(first);
      return word_of(block.own.end[2] - first[2], [&](int i) { return (cells[i] != 0) == seed_value; });
    }
    if (block.on_face(first, 0) || block.on_face(first, 1)) return highest<Word32>;
    const Index last = block.shape[2] - 1 - first[2];
    return block.bounded[2] ? (first[2] == 0 ? 1 : 0) | (last < word_bits ? Word32{1} << last : 0) : 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& word) const {
    const Word32 seeded = seeds_in(word);
    if (seeded == 0) return;
    runs.each_run(runs.row_of(word), word[2], [&](Node run, int /*bit*/, Word32 cells) {
      if ((cells & seeded) != 0 && marks(runs.sets.parents(run)) == 0) marks(runs.sets.parents(run)) = 1;
    });
  }
};

template <class Node>
class BinaryReconstruction final : public Operation {
 public:
  BinaryReconstruction(const RegionGrid& grid, int connectivity, bool erodes)
      : grid_(grid),
        erodes_(erodes),
        components_(grid, connectivity, erodes ? Joined::zero : Joined::non_zero, arena_),
        marks_(arena_.take(components_.most_runs() * sizeof(Node))) {}

  void run(const Call& call) const override {
    const auto found = components_.find(call.in.back(), call.workspace);
    const Line<Node> marks(marks_.in<Node>(call.workspace), found.count);
    const auto* const seeds = static_cast<const std::uint8_t*>(call.in.size() > 1 ? call.in[0].data : nullptr);
    fill_cells(grid_.space(), array_of(marks), 0);
    for_block("tessella::reconstruct::seeded", grid_.space(), found.runs.words(),
              MarkSeeded<Node>{found.runs, marks, grid_.block(), seeds, !erodes_});
    found.seams.all_reduce(marks.data(), greater<Node>);
    components_.paint(found, marks, call.out[0], erodes_ ? 1 : 0);
  }
  std::string algorithm() const override { return "union-find on runs"; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  RegionGrid grid_;
  bool erodes_;
  Arena arena_;
  Components<Node> components_;
  Arena::Part marks_;
};

}  // namespace

OperationPtr plan_binary_reconstruction(const RegionGrid& grid, int connectivity, bool erodes) {
  if (grid.is_huge) return std::make_shared<BinaryReconstruction<std::uint64_t>>(grid, connectivity, erodes);
  return std::make_shared<BinaryReconstruction<std::uint32_t>>(grid, connectivity, erodes);
}

}  // namespace tessella::detail
