#include "tessella/distributed/detail/shared_files.hpp"

namespace tessella::detail {
namespace {

constexpr Index round_bytes = Index{64} << 20;

/// Pieces of a field that lie, one at a time, in a buffer of a rank's own.
class Window {
 public:
  Window(const Distribution& grid, const Array& subdomain) : grid_(grid), subdomain_(subdomain) {}

  Array open(const Box3& box) {
    const Array cells = packed_array(nullptr, subdomain_.type, subdomain_.rank, box);
    if (cells.bytes() > bytes_) {
      buffer_ = nullptr;
      buffer_ = grid_.channel.space.allocate("tessella::transfer", bytes_ = cells.bytes());
    }
    return cells.with_data(buffer_.get());
  }

 private:
  const Distribution& grid_;
  Array subdomain_;
  Buffer buffer_;
  std::size_t bytes_ = 0;
};

/// Calls `visit(cells, boxes)` with a buffer for each part of this rank's subdomain of `parts`, and each rank's box.
template <class Visit>
void in_rounds(const Distribution& grid, const Array& subdomain, const Split& parts, bool at_once, const Visit& visit) {
  const int axis = parts.axis;
  const Index most = parts.subdomain(0).extent(axis);
  const Index plane_bytes = volume(parts.shape) / parts.shape[axis] * size_of(subdomain.type);
  const Index planes = at_once ? most : greater<Index>(1, round_bytes / plane_bytes);
  Window window(grid, subdomain);
  for (Index done = 0; done < most; done += planes) {
    const auto box_of = [&](int rank) {
      Box3 box = parts.subdomain(rank);
      box.begin[axis] += done;
      box.end[axis] = lesser(box.end[axis], box.begin[axis] + planes);
      return box;
    };
    visit(window.open(box_of(grid.part)), box_of);
  }
}

void transfer(const Space& space, const Array& cells, const TransferWork& work) {
  Transfer own(space, cells);
  if (!cells.box.empty()) work(own);
}

}  // namespace

void through_first_rank(const Distribution& grid, const Array& subdomain, const TransferWork& work) {
  const Communicator& comm = grid.channel.comm;
  if (comm.alone()) return transfer(grid.channel.space, subdomain, work);

  struct Request {
    Box3 box;
    Index gets;
  };
  // An empty list of requests ends the service.
  const auto serve = [&](const std::vector<Request>& own, const Array& cells) {
    const std::vector<Request> asked = comm.all_gather(own);
    for (const auto& [box, gets] : asked) {
      const auto box_of = [&, &wanted = box](int rank) { return rank == 0 ? wanted : Box3{}; };
      gets != 0 ? grid.to_boxes(box_of, {}).run(subdomain, cells) : grid.from_boxes(box_of).run(cells, subdomain);
    }
    return !asked.empty();
  };
  if (!comm.is_root()) {
    while (serve({}, subdomain)) continue;
    return;
  }
  Window window(grid, subdomain);
  const auto open = [&](const Box3& box, bool gets) {
    const Array cells = window.open(box);
    if (gets) serve({{box, 1}}, cells);
    return cells;
  };
  Transfer whole(grid.channel.space, packed_array(nullptr, subdomain.type, subdomain.rank, {{}, grid.split.shape}),
                 {open, [&](const Array& cells) {
                    serve({{cells.box, 0}}, cells);
                  }});
  work(whole);
  serve({}, subdomain);
}

void read_in_parts(const Distribution& grid, const Array& subdomain, int axis, const TransferWork& read) {
  if (grid.channel.comm.alone() || axis == grid.split.axis) return transfer(grid.channel.space, subdomain, read);
  in_rounds(grid, subdomain, grid.split.along(axis), false, [&](const Array& cells, const auto& box_of) {
    transfer(grid.channel.space, cells, read);
    grid.from_boxes(box_of).run(cells, subdomain);
  });
}

void write_in_parts(const Distribution& grid, const Array& subdomain, const TransferWork& write, bool in_turns) {
  const Communicator& comm = grid.channel.comm;
  const auto write_own = [&](const Array& cells) {
    for (int turn = 0; in_turns && turn < comm.rank(); ++turn) comm.barrier();
    transfer(grid.channel.space, cells, write);
    for (int turn = comm.rank(); in_turns && turn < comm.size(); ++turn) comm.barrier();
  };
  const int axis = outermost_axis(grid.split.shape, {});
  if (comm.alone() || axis == grid.split.axis) return write_own(subdomain);
  in_rounds(grid, subdomain, grid.split.along(axis), in_turns, [&](const Array& cells, const auto& box_of) {
    grid.to_boxes(box_of, {}).run(subdomain, cells);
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

void read_field(const Distribution& grid, const Array& subdomain, Reader& reader) {
  const auto read = [&](Transfer& to) { reader.read(to); };
  reader.part_axis ? read_in_parts(grid, subdomain, *reader.part_axis, read)
                   : through_first_rank(grid, subdomain, read);
}

void write_field(const Distribution& grid, const Array& subdomain, const Path& path, const Format& format,
                 const Written& written) {
  const Communicator& comm = grid.channel.comm;
  const FileInfo info{subdomain.type, subdomain.rank, grid.split.shape};
  const auto parts = comm.alone() || format.in_parts == nullptr || comm.any(is_stream(path))
                         ? std::nullopt
                         : format.in_parts(info, written);
  if (!parts) {
    return through_first_rank(grid, subdomain, [&](Transfer& from) {
      OutputFile output(path);
      format.write(output, from, written);
      output.commit();
    });
  }
  write_together(
      comm, path, [&](OutputFile& output) { return std::vector{parts->prepare(output)}; },
      [&](const Path& draft, const std::vector<std::uint64_t>& places) {
        write_in_parts(
            grid, subdomain, [&](Transfer& from) { parts->write(draft, places[0], from); },
            comm.any(parts->in_turns || needs_writers_in_turn(draft)));
      });
}

}  // namespace tessella::detail
