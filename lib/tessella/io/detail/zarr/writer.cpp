#include "tessella/io/detail/zarr/writer.hpp"

#include <bit>
#include <cstring>

#include "tessella/io/detail/stream/output_folder.hpp"
#include "tessella/io/detail/stream/shared_files.hpp"
#include "tessella/io/detail/zarr/chunked_array.hpp"
#include "tessella/io/detail/zarr/halving.hpp"
#include "tessella/io/detail/zarr/ome.hpp"
#include "tessella/io/detail/zarr/store.hpp"

namespace tessella::detail {
namespace {

using namespace zarr;

constexpr Index most_chunks = Index{1} << 24;

/// About 2^20 cells, with what short axes leave going to the others.
Index3 default_chunk(const Index3& shape) {
  Index3 chunk{};
  chunk[0] = lesser<Index>(shape[0], 64);
  const Index rest = (Index{1} << 20) / static_cast<Index>(std::bit_ceil<std::uint64_t>(chunk[0]));
  chunk[1] = lesser(shape[1], Index{1} << (std::bit_width<std::uint64_t>(rest) - 1) / 2);
  chunk[2] = lesser(shape[2], static_cast<Index>(std::bit_floor<std::uint64_t>(rest / chunk[1])));
  return chunk;
}

Index3 halved(const Index3& shape) { return {ceil_div(shape[0], 2), ceil_div(shape[1], 2), ceil_div(shape[2], 2)}; }

std::vector<Level> levels_of(const FileInfo& first, Index count) {
  std::vector<Level> levels;
  Spacing factors{1, 1, 1};
  for (Index3 shape = first.shape; std::ssize(levels) < count; shape = halved(shape)) {
    Level& level = levels.emplace_back(Level{{first.type, first.rank, shape, first.calibration}, {}});
    level.info.calibration.stretch(factors, first.rank);
    for (int axis = 0; axis < 3; ++axis) {
      level.scale[axis] = first.calibration.spacing[axis] * factors[axis];
      if (shape[axis] > 1) factors[axis] *= 2;
    }
  }
  return levels;
}

void write_file(const Path& path, std::string_view bytes) {
  FilePart file(path);
  file.write(bytes);
  file.finish();
}

void write_metadata(const Path& folder, Json metadata) {
  std::error_code ignored;  // writing the file names the cause
  create_directory(folder, ignored);
  metadata["zarr_format"] = 3;
  write_file(folder / "zarr.json", metadata.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

/// One level's array.
class LevelWriter {
 public:
  LevelWriter(const Path& folder, Level level, const Written& written)
      : level_(std::move(level)),
        chunk_(Tiles<3>({{}, level_.info.shape}, written.chunk.value_or(default_chunk(level_.info.shape))).shape()),
        array_{.folder = folder, .type = level_.info.type, .big_endian = is_big_machine, .key_prefix = "c/"} {
    const std::vector<Index> shape = own_axes(level_.info.shape, level_.info.rank);
    array_.shape.assign(shape.begin(), shape.end());
    array_.shard = array_.chunk = own_axes(chunk_, level_.info.rank);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) array_.order.push_back(axis);
    if (written.compress) array_.codecs = {Codec::zstd};
  }

  const Index3& chunk() const { return chunk_; }

  void describe() const {
    const auto named = [](const char* name, const Json& settings) {
      return Json{{"name", name}, {"configuration", settings}};
    };
    Json codecs = Json::array({named("bytes", {{"endian", is_big_machine ? "big" : "little"}})});
    if (!array_.codecs.empty()) codecs.push_back(named("zstd", {{"level", Coder::zstd_level}, {"checksum", true}}));
    const std::vector<std::string> names{"z", "y", "x"};
    write_metadata(array_.folder, {{"node_type", "array"},
                                   {"shape", array_.shape},
                                   {"data_type", type_name(array_.type)},
                                   {"chunk_grid", named("regular", {{"chunk_shape", array_.chunk}})},
                                   {"chunk_key_encoding", named("default", {{"separator", "/"}})},
                                   {"fill_value", array_.type == Type::boolean ? Json(false) : Json(0)},
                                   {"codecs", codecs},
                                   {"dimension_names", std::vector(names.end() - level_.info.rank, names.end())},
                                   {"attributes", level_attributes(level_)}});
  }

  /// The chunks of the transfer's box.
  void write(Transfer& from) const {
    const Space host = host_beside(from.space());
    const Box3 box = from.array().box;
    each_part(box, piece_shape(box, chunk_, array_.type, host.workers()), [&](const Box3& piece) {
      const Array cells = from.get(piece);
      write_chunks(host, piece, [&](const Array& chunk, int /*thread*/) {
        each_row(chunk.box, [&](const Index3& row) {
          std::memcpy(chunk.address(row), cells.address(row), chunk.box.extent(2) * size_of(chunk.type));
        });
      });
    });
  }

  /// This rank's chunks, from the files of the level before. So a pyramid takes neither memory nor messages.
  void write_halved(const LevelWriter& finer, const Space& host, const Communicator& comm) const {
    const Tiles<3> chunks({{}, level_.info.shape}, chunk_);
    const Box3 own = Decomposition::fastest(chunks.counts(), {}, comm.size()).block(comm.rank());
    if (own.empty()) return;
    std::vector<ChunkReader> readers;
    readers.reserve(host.workers());
    for (int thread = 0; thread < host.workers(); ++thread)
      readers.emplace_back(finer.array_, AxisChoice{array_.order});
    std::vector<Scratch> buffers(host.workers());
    write_chunks(host, spanned_by(chunks, own), [&](const Array& chunk, int thread) {
      Array fine = packed_array(nullptr, chunk.type, chunk.rank, cells_under(chunk.box, finer.level_.info.shape));
      fine.data = buffers[thread].take(fine.bytes()).data();
      each_part(fine.box, finer.chunk_, [&](const Box3& part) {
        if (!readers[thread].read(fine.piece(part))) fail("cannot be written: its folder is not shared by all ranks");
      });
      halve(fine, chunk);
    });
  }

 private:
  Path file_of(const Box3& chunk) const {
    return array_.folder / array_.key_of(own_axes(chunk.begin, level_.info.rank));
  }

  /// `fill` sets the cells of a chunk that lie in the array.
  void write_chunks(const Space& host, const Box3& box, const std::function<void(const Array&, int)>& fill) const {
    refresh_folders_of(array_.folder / "zarr.json");
    if (!is_zarr(array_.folder)) fail("cannot be written: its folder is not shared by all ranks");
    // The threads make no folder, which might bring back a draft that a signal has removed.
    each_part(box, {chunk_[0], chunk_[1], box.end[2]}, [&](const Box3& row) {
      std::error_code ignored;  // writing the file names the cause
      create_directories(file_of(row).parent_path(), ignored);
    });
    std::vector<std::pair<Scratch, Coder>> threads(host.workers());
    each_part(host, box, chunk_, [&](const Box3& part, int thread) {
      Bytes bytes = threads[thread].first.take(array_.chunk_bytes());
      if (part.extents() != chunk_) std::ranges::fill(bytes, std::byte{0});
      fill(packed_array(bytes.data(), array_.type, level_.info.rank, {part.begin, part.begin + chunk_}).piece(part),
           thread);
      if (!array_.codecs.empty()) bytes = threads[thread].second.encode(bytes);
      write_file(file_of(part), {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    });
  }

  Level level_;
  Index3 chunk_;
  ChunkedArray array_;
};

}  // namespace

void set_pyramid(const Format& format, const FileInfo& info, Index levels, const std::vector<Index>& chunks,
                 Written& written) {
  if (levels != 1) require_keys(format, {"levels"});
  const Index most = 1 + static_cast<Index>(std::bit_width<std::uint64_t>(std::ranges::max(info.shape.values) - 1));
  if (levels < 1 || levels > most)
    fail("cannot have ", levels, " levels: the shape ", shape_text(info.shape, info.rank), " gives 1 to ", most);
  written.levels = levels;
  if (chunks.empty()) return;
  require_keys(format, {"chunks"});
  if ((chunks.size() > 1 && std::ssize(chunks) != info.rank) || std::ranges::min(chunks) < 1)
    fail("needs chunks with a length of at least 1 for each of its ", info.rank, " axes");
  Index3 chunk{1, 1, 1};
  for (int axis = 0; axis < info.rank; ++axis) chunk[3 - info.rank + axis] = chunks[chunks.size() > 1 ? axis : 0];
  const Tiles<3> tiles({{}, info.shape}, chunk);
  if (tiles.size() > most_chunks)
    fail("would have ", tiles.size(), " chunks, but may have ", most_chunks, "; make them larger");
  if (volume(tiles.shape()) * size_of(info.type) > most_chunk_bytes)
    fail("would have chunks of over ", bytes_text(most_chunk_bytes), "; make them smaller");
  written.chunk = chunk;
}

void write_zarr(const Distribution& grid, const Array& block, const Path& path, const Written& written) {
  const Communicator& comm = grid.comm();
  const std::vector<Level> levels =
      levels_of({block.type, block.rank, grid.shape(), written.calibration}, written.levels);
  std::optional<OutputFolder> output;
  if (comm.is_root()) output.emplace(path);
  const Path draft = comm.all_gather(output ? absolute(output->draft()).string() : "");
  std::vector<LevelWriter> writers;
  for (const Level& level : levels) {
    writers.emplace_back(draft / text(writers.size()), level, written);
    if (output) writers.back().describe();
  }
  comm.barrier();
  write_in_chunks(grid, block, writers[0].chunk(), [&](Transfer& from) { writers[0].write(from); });
  for (std::size_t level = 1; level < writers.size(); ++level) {
    comm.barrier();
    writers[level].write_halved(writers[level - 1], host_beside(grid.space()), comm);
  }
  comm.barrier();
  if (!output) return;
  write_metadata(draft, {{"node_type", "group"}, {"attributes", image_attributes(written.name, levels)}});
  require_zarr_or_nothing(path);
  output->commit();
}

}  // namespace tessella::detail
