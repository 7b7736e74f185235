#include "tessella/io/detail/stream/shared_files.hpp"

#include "tessella/io/detail/stream/reading_ranks.hpp"

namespace tessella::detail {
namespace {

constexpr Index round_bytes = Index{64} << 20;

/// Pieces of a field that lie, one at a time, in a buffer of a rank's own.
class Window {
 public:
  Window(const Distribution& grid, const Array& block) : grid_(grid), block_(block) {}

  Array open(const Box3& box) {
    const Array cells = packed_array(nullptr, block_.type, block_.rank, box);
    if (cells.bytes() > bytes_) {
      buffer_ = nullptr;
      buffer_ = grid_.space().allocate("tessella::transfer", bytes_ = cells.bytes());
    }
    return cells.with_data(buffer_.get());
  }

 private:
  const Distribution& grid_;
  Array block_;
  Buffer buffer_;
  std::size_t bytes_ = 0;
};

/// Calls `visit(cells, boxes)` with a buffer for each part of this rank's slab, and each rank's box.
template <class Visit>
void in_rounds(const Distribution& grid, const Array& block, int axis, const BoxOfRank& slab_of, bool at_once,
               const Visit& visit) {
  const Index most = slab_of(0).extent(axis);
  const Index plane_bytes = volume(grid.shape()) / grid.shape()[axis] * size_of(block.type);
  const Index planes = at_once ? most : greater<Index>(1, round_bytes / plane_bytes);
  Window window(grid, block);
  for (Index done = 0; done < most; done += planes) {
    const auto box_of = [&](int rank) {
      Box3 box = slab_of(rank);
      box.begin[axis] += done;
      box.end[axis] = lesser(box.end[axis], box.begin[axis] + planes);
      return box;
    };
    visit(window.open(box_of(grid.comm().rank())), box_of);
  }
}

/// Whether a whole plane would take far more memory than the rank has been found to need.
bool has_outsize_planes(const Distribution& grid, Type type, int axis) {
  const Index cells = volume(grid.shape()) / grid.shape()[axis];
  return cells * size_of(type) > round_bytes && cells > 2 * volume(grid.largest());
}

void transfer(const Space& space, const Array& cells, const TransferWork& work) {
  Transfer own(space, cells);
  if (!cells.box.empty()) work(own);
}

}  // namespace

void through_first_rank(const Distribution& grid, const Array& block, const TransferWork& work) {
  const Communicator& comm = grid.comm();
  if (comm.alone()) return transfer(grid.space(), block, work);

  struct Request {
    Box3 box;
    Index gets;
  };
  // An empty list of requests ends the service.
  const auto serve = [&](const std::vector<Request>& own, const Array& cells) {
    const std::vector<Request> asked = comm.all_gather(own);
    for (const auto& [box, gets] : asked) {
      const auto box_of = [&, &wanted = box](int rank) { return rank == 0 ? wanted : Box3{}; };
      gets != 0 ? grid.to_boxes(block.type, box_of).run(block, cells)
                : grid.from_boxes(block.type, box_of).run(cells, block);
    }
    return !asked.empty();
  };
  if (!comm.is_root()) {
    while (serve({}, block)) continue;
    return;
  }
  Window window(grid, block);
  const auto open = [&](const Box3& box, bool gets) {
    const Array cells = window.open(box);
    if (gets) serve({{box, 1}}, cells);
    return cells;
  };
  Transfer whole(grid.space(), packed_array(nullptr, block.type, block.rank, {{}, grid.shape()}),
                 {open, [&](const Array& cells) {
                    serve({{cells.box, 0}}, cells);
                  }});
  work(whole);
  serve({}, block);
}

void read_in_parts(const Distribution& grid, const Array& block, int axis, const TransferWork& read) {
  if (has_outsize_planes(grid, block.type, axis)) return through_first_rank(grid, block, read);
  const ReadingRanks readers(grid.comm());
  const Decomposition slabs = Decomposition::slabs(grid.shape(), {}, readers.count(), axis);
  if (readers.count() == grid.comm().size() && grid.matches(slabs)) return transfer(grid.space(), block, read);
  const auto slab_of = [&](int rank) {
    return readers.number_of(rank) < 0 ? Box3{} : slabs.block(readers.number_of(rank));
  };
  in_rounds(grid, block, axis, slab_of, false, [&](const Array& cells, const auto& box_of) {
    transfer(grid.space(), cells, read);
    grid.from_boxes(block.type, box_of).run(cells, block);
  });
}

void write_in_parts(const Distribution& grid, const Array& block, const TransferWork& write, bool in_turns) {
  const Communicator& comm = grid.comm();
  const auto write_own = [&](const Array& cells) {
    for (int turn = 0; in_turns && turn < comm.rank(); ++turn) comm.barrier();
    transfer(grid.space(), cells, write);
    for (int turn = comm.rank(); in_turns && turn < comm.size(); ++turn) comm.barrier();
  };
  const int axis = outermost_axis(grid.shape(), {});
  if (has_outsize_planes(grid, block.type, axis)) return through_first_rank(grid, block, write);
  const Decomposition slabs = Decomposition::slabs(grid.shape(), {}, comm.size(), axis);
  if (grid.matches(slabs)) return write_own(block);
  in_rounds(grid, block, axis, std::bind_front(&Decomposition::block, slabs), in_turns,
            [&](const Array& cells, const auto& box_of) {
              grid.to_boxes(block.type, box_of).run(block, cells);
              write_own(cells);
            });
}

void write_together(const Communicator& comm, const Path& path,
                    const std::function<std::vector<std::uint64_t>(OutputFile&)>& prepare,
                    const std::function<void(const Path&, const std::vector<std::uint64_t>&)>& write,
                    const std::function<void(OutputFile&)>& commit) {
  std::optional<OutputFile> output;
  std::vector<std::uint64_t> places;
  if (comm.is_root()) places = prepare(output.emplace(path));
  if (output && !comm.alone()) output->flush();  // or a page of the header might arrive after the cells that lie in it
  const Path draft = comm.all_gather(output ? absolute(output->draft()).string() : "");
  write(draft, comm.all_gather(places));
  comm.barrier();
  if (output) commit(*output);
}

void read_field(const Distribution& grid, const Array& block, Reader& reader) {
  const auto read = [&](Transfer& to) { reader.read(to); };
  reader.part_axis ? read_in_parts(grid, block, *reader.part_axis, read) : through_first_rank(grid, block, read);
}

void write_field(const Distribution& grid, const Array& block, const Path& path, const Format& format,
                 const Written& written) {
  const Communicator& comm = grid.comm();
  const FileInfo info{block.type, block.rank, grid.shape()};
  const auto parts = comm.alone() || format.in_parts == nullptr ||
                             has_outsize_planes(grid, block.type, outermost_axis(grid.shape(), {})) ||
                             comm.any(is_stream(path))
                         ? std::nullopt
                         : format.in_parts(info, written);
  if (!parts) {
    return through_first_rank(grid, block, [&](Transfer& from) {
      OutputFile output(path);
      format.write(output, from, written);
      output.commit();
    });
  }
  write_together(
      comm, path, [&](OutputFile& output) { return std::vector{parts->prepare(output)}; },
      [&](const Path& draft, const std::vector<std::uint64_t>& places) {
        write_in_parts(
            grid, block, [&](Transfer& from) { parts->write(draft, places[0], from); },
            comm.any(parts->in_turns || needs_writers_in_turn(draft)));
      });
}

}  // namespace tessella::detail
