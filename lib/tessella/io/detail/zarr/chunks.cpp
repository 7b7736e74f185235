#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <numeric>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/zarr/chunked_array.hpp"

namespace tessella::detail::zarr {
namespace {

/// The tiles of a grid from 0 that meet the box.
Tiles<3> covering(Box3 box, const Index3& tile) {
  for (int axis = 0; axis < 3; ++axis) box.begin[axis] -= box.begin[axis] % tile[axis];
  return {box, tile};
}

}  // namespace

std::size_t ChunkedArray::chunk_bytes() const {
  return std::accumulate(chunk.begin(), chunk.end(), Index{stored_size()}, std::multiplies());
}

std::string ChunkedArray::key_of(const std::vector<Index>& cell) const {
  std::string key = key_prefix;
  for (std::size_t axis = 0; axis < cell.size(); ++axis)
    key.append(axis > 0 ? 1 : 0, separator).append(std::to_string(cell[axis] / shard[axis]));
  return key;
}

ChunkReader::ChunkReader(const ChunkedArray& array, const AxisChoice& axes)
    : array_(array), kept_(axes.kept), strides_(array.shape.size()), cell_(array.shape.size()) {
  for (const auto& [axis, index] : axes.picks) cell_[axis] = index;
  for (std::size_t i = 0; i < kept_.size(); ++i) chunk_shape_.values[3 - kept_.size() + i] = array.chunk[kept_[i]];
  Index stride = 1;
  for (auto axis = array.order.rbegin(); axis != array.order.rend(); ++axis)
    strides_[*axis] = std::exchange(stride, stride * array.chunk[*axis]);
}

bool ChunkReader::open(const std::string& key) {
  if (key == open_key_) return file_ != nullptr;
  open_key_ = key;
  file_ = nullptr;
  // A link that leads nowhere is a lost chunk, not an empty one.
  std::error_code ignored;
  if (symlink_status(array_.folder / key, ignored).type() == std::filesystem::file_type::not_found) return false;
  file_ = std::make_unique<InputFile>(array_.folder / key);
  if (array_.index) read_index();
  return true;
}

void ChunkReader::read_index() {
  const auto [at_end, big_endian, has_checksum] = array_.index.value_or(ChunkedArray::ShardIndex{});
  double words = 2;
  for (std::size_t axis = 0; axis < cell_.size(); ++axis) {
    const Index chunks = array_.shard[axis] / array_.chunk[axis];
    words *= static_cast<double>(chunks);
  }
  if (8 * words + (has_checksum ? 4 : 0) > static_cast<double>(file_->size()))
    fail("is cut off: it is shorter than its index");
  index_.resize(static_cast<std::size_t>(words));
  const Bytes bytes = stored_.take(8 * index_.size() + (has_checksum ? 4 : 0));
  file_->read(at_end ? file_->size() - bytes.size() : 0, bytes.data(), bytes.size());
  std::memcpy(index_.data(), (has_checksum ? without_checksum(bytes) : bytes).data(), 8 * index_.size());
  settle_cells(packed_array(index_.data(), Type::uint64, 1, {{}, {1, 1, std::ssize(index_)}}), big_endian);
}

std::optional<Bytes> ChunkReader::load(const std::string& key) {
  if (!open(key)) return std::nullopt;
  std::uint64_t offset = 0, bytes = file_->size();
  if (array_.index) {
    Index number = 0;
    for (std::size_t axis = 0; axis < cell_.size(); ++axis)
      number =
          number * (array_.shard[axis] / array_.chunk[axis]) + cell_[axis] % array_.shard[axis] / array_.chunk[axis];
    std::tie(offset, bytes) = std::pair(index_[2 * number], index_[2 * number + 1]);
    if (offset == highest<std::uint64_t> && bytes == offset) return std::nullopt;
    if (offset > file_->size() || bytes > file_->size() - offset)
      fail("is cut off or damaged: its index points beyond its end");
  }
  if (bytes > encoded_bound(array_.chunk_bytes()))
    fail("is damaged: it has ", bytes, " bytes, but its cells need ", array_.chunk_bytes());
  const Bytes stored = stored_.take(bytes);
  file_->read(offset, stored.data(), stored.size());
  return stored;
}

void ChunkReader::copy_out(Bytes chunk, const Array& cells) const {
  const Type stored = array_.halves ? Type::uint16 : array_.type;
  const Index size = size_of(stored);
  settle_cells(packed_array(chunk.data(), stored, 1, {{}, {1, 1, std::ssize(chunk) / size}}), array_.big_endian);
  Index first = 0;
  for (std::size_t axis = 0; axis < cell_.size(); ++axis) first += cell_[axis] % array_.chunk[axis] * strides_[axis];
  Array from{&chunk[first * size], stored, cells.rank, cells.box};
  for (std::size_t i = 0; i < kept_.size(); ++i) from.stride.values[3 - kept_.size() + i] = strides_[kept_[i]];
  const Index count = cells.box.extent(2), step = from.stride[2];
  visit_size(size_of(stored), [&]<class T>(T) {
    each_row(cells.box, [&](const Index3& row) {
      const T* source = from.at<T>(row);
      if (step == 1 && !array_.halves) return void(std::memcpy(cells.address(row), source, count * sizeof(T)));
      for (Index x = 0; x < count; ++x)
        array_.halves ? void(cells.at<float>(row)[x] = from_half(source[x * step]))
                      : void(cells.at<T>(row)[x] = source[x * step]);
    });
  });
}

bool ChunkReader::read(const Array& cells) {
  for (std::size_t i = 0; i < kept_.size(); ++i) cell_[kept_[i]] = cells.box.begin.values[3 - kept_.size() + i];
  const std::string key = array_.key_of(cell_);
  try {
    if (const std::optional<Bytes> stored = load(key)) {
      copy_out(coder_.decode(array_.codecs, *stored, array_.chunk_bytes()), cells);
      return true;
    }
  } catch (const Error& error) {
    open_key_.clear();
    fail("has the ", array_.index ? "shard" : "chunk", " '", key, "', which ", error.what());
  }
  visit_type(cells.type, [&]<class T>(T) {
    const auto fill = static_cast<T>(array_.fill.value_or(0));
    each_row(cells.box, [&](const Index3& row) { std::fill_n(cells.at<T>(row), cells.box.extent(2), fill); });
  });
  return false;
}

void each_part(const Box3& box, const Index3& tile, const std::function<void(const Box3&)>& visit) {
  for (const Box3 part : covering(box, tile)) visit(intersection(part, box));
}

void each_part(const Space& host, const Box3& box, const Index3& tile,
               const std::function<void(const Box3&, int)>& visit) {
  const Tiles<3> parts = covering(box, tile);
  std::atomic<Index> next = 0;
  std::mutex guard;
  std::map<Index, std::exception_ptr> failures;
  // Chunks differ in cost, so each thread takes the next one.
  host.for_tiles("tessella::chunks", {{}, {1, 1, lesser<Index>(host.workers(), parts.size())}}, {1, 1, 1},
                 [&](const Box3& own, int) {
                   for (Index number = 0; (number = next++) < parts.size();) {
                     try {
                       visit(intersection(parts[number], box), static_cast<int>(own.begin[2]));
                     } catch (...) {
                       const std::lock_guard lock(guard);
                       failures[number] = std::current_exception();
                       next = parts.size();
                     }
                   }
                 });
  if (!failures.empty()) std::rethrow_exception(failures.begin()->second);
}

Index3 piece_shape(const Box3& box, const Index3& chunk, Type type, int threads) {
  Index chunks = greater<Index>(threads, (Index{64} << 20) / size_of(type) / volume(chunk));
  const Index3 counts = covering(box, chunk).counts();
  Index3 piece{};
  for (int axis = 2; axis >= 0; --axis) {
    // A piece that spans the box must not be cut by the grid of pieces.
    piece[axis] = counts[axis] <= chunks ? round_up(box.end[axis], chunk[axis]) : chunks * chunk[axis];
    chunks = greater<Index>(1, chunks / counts[axis]);
  }
  return piece;
}

}  // namespace tessella::detail::zarr
