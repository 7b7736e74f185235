#include "tessella/solve/detail/seams.hpp"

#include "tessella/solve/detail/blas.hpp"

namespace tessella::detail {
namespace {

std::vector<double> on_host(const Space& space, const Array& cells) {
  std::vector<double> values(cells.box.size());
  const Buffer packed = space.allocate("tessella::seams", cells.bytes());
  copy_cells(space, cells, packed_array(packed.get(), Type::float64, 3, cells.box));
  space.download(values.data(), packed.get(), cells.bytes());
  return values;
}

}  // namespace

Seams seams_of(const Space& space, const System& system) {
  const Communicator& comm = system.grid->comm();
  if (comm.alone()) return {};
  double* const pieces = system.work[1];
  fill_cells(space, vector_of(pieces, system.span()), Seams::piece(comm.rank(), 0));
  scale_and_add(space, 1, system.solution, 1, pieces, system.span());
  system.fill_ghosts(pieces);

  std::vector<Seams::Link> joined;
  for (int axis = 0; axis < 3; ++axis) {
    if (system.padded.box.end[axis] == system.own.end[axis]) continue;
    Box3 face = system.own;
    face.begin[axis] = face.end[axis] - 1;
    Index3 step{};
    step[axis] = 1;
    const std::vector<double> links = on_host(space, system.cells_of(system.links[axis]).piece(face));
    const std::vector<double> own = on_host(space, system.cells_of(pieces).piece(face));
    const std::vector<double> next = on_host(space, system.cells_of(pieces).piece(shifted(face, step)));
    for (std::size_t i = 0; i < links.size(); ++i) {
      if (links[i] > 0) joined.push_back({static_cast<Index>(own[i]), static_cast<Index>(next[i])});
    }
  }
  return {space, comm, std::move(joined)};
}

}  // namespace tessella::detail
