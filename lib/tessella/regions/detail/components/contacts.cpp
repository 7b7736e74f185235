#include "tessella/regions/detail/components/contacts.hpp"

#include <utility>

#include "tessella/distributed/detail/halos.hpp"

namespace tessella::detail {
namespace {

/// Calls `visit(box, shift)` for each box of the sender's cells that lies beside the receiver's, once it is shifted
/// round the periodic axes.
template <class Visit>
void each_contact(const RegionGrid& grid, int sender, int receiver, const Visit& visit) {
  const RegionBlock& block = grid.block();
  const Box3 from = grid.block_of(sender);
  const Box3 to = grid.block_of(receiver);
  if (to.empty()) return;
  each_image(block.periodic, block.shape, [&](const Index3& shift) {
    const Box3 box = intersection(from, shifted(grown(to, 1), Index3{} - shift));
    if (!box.empty()) visit(box, shift);
  });
}

/// Both arrays hold FaceCells.
void add_links(const Array& theirs, const Array& own, int connectivity, std::vector<Seams::Link>& links) {
  each_cell(theirs.box, [&](const Index3& cell) {
    const FaceCell& other = *theirs.at<FaceCell>(cell);
    if (other.piece == FaceCell::none) return;
    each_cell(intersection(own.box, grown(shifted(no_reach, cell), 1)), [&](const Index3& beside) {
      const FaceCell& mine = *own.at<FaceCell>(beside);
      const Seams::Link link{other.piece, mine.piece};
      if (mine.piece == FaceCell::none || mine.value != other.value || axes_crossed(beside - cell) > connectivity)
        return;
      if (links.empty() || links.back() != link) links.push_back(link);
    });
  });
}

}  // namespace

std::vector<Seams::Link> links_across_faces(const RegionGrid& grid, int connectivity, const FaceReader& read) {
  const int own = grid.comm().rank();
  std::vector<FaceCell> sent;
  std::vector<int> receivers;
  for (int peer = own + 1; peer < grid.comm().size(); ++peer) {
    each_contact(grid, own, peer, [&](const Box3& box, const Index3& /*shift*/) {
      const std::vector<FaceCell> cells = read(box);
      sent.insert(sent.end(), cells.begin(), cells.end());
      receivers.resize(sent.size(), peer);
    });
  }
  std::vector<FaceCell> received = Route(grid.comm(), receivers).send(sent);

  std::vector<Seams::Link> links;
  FaceCell* next = received.data();
  for (int peer = 0; peer < own; ++peer) {
    each_contact(grid, peer, own, [&](const Box3& box, const Index3& shift) {
      const Array theirs = packed_array(std::exchange(next, next + box.size()), Type::int128, 3, shifted(box, shift));
      const Box3 beside = intersection(grid.block().own, grown(theirs.box, 1));
      std::vector<FaceCell> cells = read(beside);
      add_links(theirs, packed_array(cells.data(), Type::int128, 3, beside), connectivity, links);
    });
  }
  return links;
}

}  // namespace tessella::detail
