#include "tessella/regions/detail/flood/drainage.hpp"

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/regions/detail/components/label.hpp"
#include "tessella/regions/detail/components/union_find.hpp"

// The cells of a padded block form a forest. Its roots are the markers, the ghosts, and one more node behind the last
// cell, to which lead those that no marker reaches.
namespace tessella::detail {
namespace {

template <class Node>
struct LinkParents {
  RegionBlock block;
  Line<std::uint8_t> status;
  Line<Node> parents;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index place = block.place(cell);
    const auto nowhere = static_cast<Node>(status.size());
    const int neighbour = status(place) >> status_bits;
    const bool is_root = !block.own.contains(cell) || status(place) % (1 << status_bits) == marker;
    const auto next = static_cast<Node>(is_root ? place : block.place(block.wrapped(cell + offset_of(neighbour))));
    parents(place) = is_root || neighbour != no_neighbour ? next : nowhere;
    if (place == 0) parents(nowhere) = nowhere;
  }
};

template <class Node>
struct TakeLabels {
  RegionBlock block;
  UnionFind<Node> forest;
  CellBits labels;   ///< padded
  int* has_changed;  ///< or null

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const auto place = static_cast<Node>(block.place(cell));
    const Node root = forest.find(place);
    if (root == place) return;
    const std::uint64_t label = root + 1 == forest.parents.size() ? 0 : labels(root);
    if (has_changed != nullptr && label != labels(place)) Flag::set(has_changed);
    labels.store(place, label);
  }
};

}  // namespace

Drainage::Drainage(const RegionGrid& grid, Type markers, Type out)
    : grid_(grid),
      labelling_(markers == Type::boolean ? plan_label(grid, out, grid.rank(), false) : nullptr),
      ghosts_(grid, out),
      parents_(arena_.take((grid.block().padded.size() + 1) * (grid.is_huge ? 8 : 4))),
      has_changed_(arena_) {
  if (labelling_) arena_.lend(labelling_->workspace_bytes());
  if (grid.has_ghosts()) arena_.lend(grid.padded(out).bytes());
}

void Drainage::run(const Line<std::uint8_t>& status, const Array& markers, const Array& out,
                   std::byte* workspace) const {
  grid_.is_huge ? run_with<std::uint64_t>(status, markers, out, workspace)
                : run_with<std::uint32_t>(status, markers, out, workspace);
}

template <class Node>
void Drainage::run_with(const Line<std::uint8_t>& status, const Array& markers, const Array& out,
                        std::byte* workspace) const {
  const Space& space = grid_.space();
  const RegionBlock& block = grid_.block();
  const Line<Node> parents(parents_.in<Node>(workspace), block.padded.size() + 1);
  for_block("tessella::watershed::link", space, block.padded, LinkParents<Node>{block, status, parents});
  labelling_ ? run_unary(*labelling_, markers, out, arena_.scratch(workspace)) : copy_cells(space, markers, out);

  const Array own = grid_.own(out.type, out.data);
  const Array labels = grid_.has_ghosts() ? grid_.padded(out.type, arena_.scratch(workspace)) : own;
  const auto take_labels = [&](const Box3& box, int* flag) {
    for_block("tessella::watershed::label", space, box, TakeLabels<Node>{block, {parents}, CellBits(labels), flag});
  };
  const auto take_at_faces = [&] {
    int* const flag = has_changed_.cleared(space, workspace);
    const Box3 inner{block.own.begin + (block.own.begin - block.padded.begin),
                     block.own.end + (block.own.end - block.padded.end)};
    for (const Box3& face : outside_of(block.own, inner)) take_labels(face, flag);
    return has_changed_.is_set(grid_, workspace);
  };
  if (grid_.has_ghosts()) {
    fill_cells(space, labels, 0);
    copy_cells(space, own, labels.piece(block.own));
  }
  // Each round takes the labels across one more face.
  take_at_faces();
  do {
    ghosts_.run(labels.data);
  } while (take_at_faces());
  take_labels(block.own, nullptr);
  if (grid_.has_ghosts()) copy_cells(space, labels.piece(block.own), own);
}

}  // namespace tessella::detail
