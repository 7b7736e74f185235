#pragma once

#include "tessella/io/detail/format.hpp"

// Cells that follow each other without gaps, as most formats hold them.
namespace tessella::detail {

struct PlainCells {
  Order order{};
  bool big_endian = false;
  bool halves = false;  ///< 16-bit floats, which are read as float32
};

/// Where a file has its cells, and which of them are the field's.
struct StoredCells {
  std::uint64_t offset = 0;
  Coding coding = Coding::plain;
  std::uint64_t skipped = 0;  ///< the inflated bytes before the cells
  PlainCells form{};
  Index count = 0;  ///< with all channels and frames; 0 if the field has them all
  Index first = 0;
  Index3 stride{};  ///< all 0 if the field's cells have no others between them

  /// For a field of that shape, which is one channel and frame. A frame holds all its channels: each cell's side by
  /// side if they are `interleaved`, else one channel behind the other.
  void choose(const ReadOptions& options, const Index3& shape, Index frames, Index channels, bool interleaved);
};

/// Where the last read of a compressed file has ended, so that a loop over its frames inflates it only twice.
struct Bookmark {
  FileStamp verified{};  ///< of the file whose checksum has been seen
  std::shared_ptr<const InputFile> file{};
  std::unique_ptr<ByteStream> stream{};
  std::uint64_t position = 0;
};

/// Reads any box of such a file.
class PlainReader : public Reader {
 public:
  void read(Transfer& to) override;

 protected:
  /// For a reader whose `info` is complete. Throws if the file is too short. Returns the bytes behind the cells, as
  /// far as it has seen.
  std::uint64_t locate(const Path& path, const StoredCells& cells, const ReadOptions& options);
  /// For a format that has nothing behind its cells.
  void warn_of_spare(std::uint64_t bytes);

 private:
  int cell_bytes() const { return cells_.form.halves ? 2 : size_of(info.type); }
  std::uint64_t end() const { return cells_.skipped + static_cast<std::uint64_t>(cells_.count) * cell_bytes(); }
  std::uint64_t inflated_spare();
  /// These take cells in the file's order of axes.
  void gather(const Array& cells, const Space& space);
  void read_run(Index first, Index count, void* to, const Space& space);

  std::shared_ptr<const InputFile> file_;
  FileStamp stamp_;
  StoredCells cells_;
  std::shared_ptr<Bookmark> bookmark_;
};

/// Throws unless `held` bytes are enough.
void require_cells(const FileInfo& info, std::uint64_t held);
/// `fetch` fills an array that has the file's order of axes.
void put_plain_cells(Transfer& to, Type type, const PlainCells& form, const std::function<void(const Array&)>& fetch);
/// Takes a number for each cell, in row-major order, which `type` must hold.
void put_numbers(Transfer& to, Type type, const std::function<long double()>& next);

/// In row-major order and this machine's byte order.
void write_plain_cells(const ByteSink& sink, Transfer& from);
/// Writes a part of such cells, which begin at `offset`.
void write_plain_part(const Index3& shape, const Path& draft, std::uint64_t offset, Transfer& part);
/// For a file that has this header and then its cells.
PartWriter parts_behind(const std::string& header, const Index3& shape);

}  // namespace tessella::detail
