#include "tessella/io/detail/stream/shared_files.hpp"

#include "tessella/core/detail/exec/machine.hpp"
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

/// One for each field, or none if the first rank is to write the file.
std::vector<PartWriter> part_writers(std::span<const Distribution> grids, std::span<const Array> blocks,
                                     const Path& path, const Format& format, std::span<const Written> written) {
  const Distribution& first = grids[0];
  if (format.in_parts == nullptr) return {};
  if (blocks.size() == 1 &&
      (first.comm().alone() || has_outsize_planes(first, blocks[0].type, outermost_axis(first.shape(), {})) ||
       first.comm().any(is_stream(path))))
    return {};
  std::vector<PartWriter> parts;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (const auto part = format.in_parts({blocks[i].type, blocks[i].rank, grids[i].shape()}, written[i]))
      parts.push_back(*part);
  }
  return parts;
}

}  // namespace

void through_first_rank(std::span<const Distribution> grids, std::span<const Array> blocks,
                        const std::function<void(std::span<Transfer>)>& work) {
  const Communicator& comm = grids[0].comm();
  struct Request {
    std::size_t field;
    Box3 box;
    Index gets;
  };
  // An empty list of requests ends the service.
  const auto serve = [&](const std::vector<Request>& own, const std::optional<Array>& cells) {
    const std::vector<Request> asked = comm.all_gather(own);
    for (const auto& [field, box, gets] : asked) {
      const Array& block = blocks[field];
      const auto box_of = [&, &wanted = box](int rank) { return rank == 0 ? wanted : Box3{}; };
      gets != 0 ? grids[field].to_boxes(block.type, box_of).run(block, cells.value_or(block))
                : grids[field].from_boxes(block.type, box_of).run(cells.value_or(block), block);
    }
    return !asked.empty();
  };
  if (!comm.is_root()) {
    while (serve({}, {})) continue;
    return;
  }
  std::vector<Transfer> wholes;
  for (std::size_t field = 0; field < blocks.size(); ++field) {
    const Distribution& grid = grids[field];
    const Array& block = blocks[field];
    const auto open = [&serve, field, window = std::make_shared<Window>(grid, block)](const Box3& box, bool gets) {
      const Array cells = window->open(box);
      if (gets) serve({{field, box, 1}}, cells);
      return cells;
    };
    const auto store = [&serve, field](const Array& cells) { serve({{field, cells.box, 0}}, cells); };
    const Array whole = packed_array(nullptr, block.type, block.rank, {{}, grid.shape()});
    wholes.push_back(comm.alone() ? Transfer(grid.space(), block) : Transfer(grid.space(), whole, {open, store}));
  }
  work(wholes);
  if (!comm.alone()) serve({}, {});
}

void through_first_rank(const Distribution& grid, const Array& block, const TransferWork& work) {
  through_first_rank({&grid, 1}, {&block, 1}, [&](std::span<Transfer> wholes) { work(wholes[0]); });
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

void write_in_chunks(const Distribution& grid, const Array& block, const Index3& chunk, const TransferWork& write) {
  const Communicator& comm = grid.comm();
  if (comm.alone()) return transfer(grid.space(), block, write);
  const Tiles<3> chunks({{}, grid.shape()}, chunk);
  const Decomposition owners = Decomposition::fastest(chunks.counts(), grid.order(), comm.size());
  const Index3 round =
      row_tile(owners.largest(), {}, 1, greater<Index>(1, round_bytes / size_of(block.type) / volume(chunk)));
  Window window(grid, block);
  for (Index done = 0; comm.any(done < Tiles<3>(owners.block(comm.rank()), round).size()); ++done) {
    const auto box_of = [&](int rank) {
      const Tiles<3> rounds(owners.block(rank), round);
      return done < rounds.size() ? spanned_by(chunks, rounds[done]) : Box3{};
    };
    const Array cells = window.open(box_of(comm.rank()));
    grid.to_boxes(block.type, box_of).run(block, cells);
    transfer(grid.space(), cells, write);
  }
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
  if (reader.has_chunks && ReadingRanks(grid.comm()).count() == grid.comm().size())
    return transfer(grid.space(), block, read);
  reader.part_axis ? read_in_parts(grid, block, *reader.part_axis, read) : through_first_rank(grid, block, read);
}

void write_fields(std::span<const Distribution> grids, std::span<const Array> blocks, const Path& path,
                  const Format& format, std::span<const Written> written) {
  if (format.write_folder != nullptr) return format.write_folder(grids[0], blocks[0], path, written[0]);
  const Communicator& comm = grids[0].comm();
  const std::vector<PartWriter> parts = part_writers(grids, blocks, path, format, written);
  if (parts.empty()) {
    return through_first_rank(grids, blocks, [&](std::span<Transfer> from) {
      OutputFile output(path);
      from.size() > 1 ? format.write_several(output, from, written) : format.write(output, from[0], written[0]);
      output.commit();
    });
  }
  const auto prepare = [&](OutputFile& output) {
    std::vector<std::uint64_t> places(parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) places[i] = parts[i].prepare(output);
    return places;
  };
  write_together(comm, path, prepare, [&](const Path& draft, const std::vector<std::uint64_t>& places) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      write_in_parts(
          grids[i], blocks[i], [&](Transfer& from) { parts[i].write(draft, places[i], from); },
          comm.any(parts[i].in_turns || needs_writers_in_turn(draft)));
    }
  });
}

void write_slices(const Distribution& grid, const Array& block, std::span<const Path> paths, const Format& format,
                  Written written) {
  const Calibration volume = written.calibration;
  const Index3& shape = grid.shape();
  write_in_chunks(grid, block, {1, shape[1], shape[2]}, [&](Transfer& from) {
    for (Index z = from.array().box.begin[0]; z < from.array().box.end[0]; ++z) {
      written.calibration = volume;
      written.calibration.start_at({static_cast<double>(z), 0, 0});
      written.calibration.settle(2);
      Transfer plane = from.plane(z);
      with_path(paths[z], [&] {
        OutputFile output(paths[z]);
        format.write(output, plane, written);
        output.commit();
      });
    }
  });
}

}  // namespace tessella::detail
