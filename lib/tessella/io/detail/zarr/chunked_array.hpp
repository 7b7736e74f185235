#pragma once

#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/zarr/codecs.hpp"

// How an array of Zarr's lies in its files.
namespace tessella::detail::zarr {

struct Node;

inline constexpr Index most_chunk_bytes = Index{1} << 31;

struct ChunkedArray {
  /// Of a shard: an offset and a length for each chunk.
  struct ShardIndex {
    bool at_end = true;
    bool big_endian = false;
    bool has_checksum = false;
  };

  Path folder{};
  std::vector<std::uint64_t> shape{};
  std::vector<Index> shard{};  ///< the cells in one file; the chunk's, if there is no `index`
  std::vector<Index> chunk{};
  std::vector<std::size_t> order{};  ///< the axes as a chunk stores them, the slowest first
  Type type = Type::float64;
  bool halves = false;  ///< whether float32 is stored in 16 bits
  bool big_endian = false;
  std::optional<long double> fill{};  ///< of the chunks that are missing; else 0
  std::vector<Codec> codecs{};
  std::optional<ShardIndex> index{};
  std::string key_prefix{};
  char separator = '/';

  int stored_size() const { return halves ? 2 : size_of(type); }
  std::size_t chunk_bytes() const;
  /// The name of the file that holds that cell.
  std::string key_of(const std::vector<Index>& cell) const;
};

/// Throws for what tessella cannot read.
ChunkedArray chunked_array(const Node& node);

/// One thread's reader of a field's cells.
class ChunkReader {
 public:
  ChunkReader(const ChunkedArray& array, const AxisChoice& axes);

  /// On the field's three axes.
  const Index3& chunk_shape() const { return chunk_shape_; }
  /// Fills an array whose box lies in one chunk. Returns false if that is missing, and so has the fill value.
  bool read(const Array& cells);

 private:
  /// What is stored of the chunk, or nothing.
  std::optional<Bytes> load(const std::string& key);
  bool open(const std::string& key);
  void read_index();
  void copy_out(Bytes chunk, const Array& cells) const;

  const ChunkedArray& array_;
  std::vector<std::size_t> kept_;
  Index3 chunk_shape_{1, 1, 1};
  std::vector<Index> strides_;  ///< in a chunk
  std::vector<Index> cell_;     ///< the first that is wanted, on all of the array's axes
  std::string open_key_;
  std::unique_ptr<InputFile> file_;
  std::vector<std::uint64_t> index_;
  Scratch stored_;
  Coder coder_;
};

/// Calls `visit` with the part of the box that lies in each tile of a grid from 0.
void each_part(const Box3& box, const Index3& tile, const std::function<void(const Box3&)>& visit);
/// The same on a host space's threads. `visit` also gets its thread's number.
void each_part(const Space& host, const Box3& box, const Index3& tile,
               const std::function<void(const Box3&, int)>& visit);
/// Whole chunks that keep the threads busy, but take little memory.
Index3 piece_shape(const Box3& box, const Index3& chunk, Type type, int threads);

}  // namespace tessella::detail::zarr
