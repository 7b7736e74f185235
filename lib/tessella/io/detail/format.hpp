#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tessella/core/detail/edges.hpp"
#include "tessella/core/error.hpp"
#include "tessella/io/detail/files.hpp"
#include "tessella/io/detail/transfer.hpp"

namespace tessella::detail {

/// What a file says about its array, on three padded axes.
struct FileInfo {
  Type type = Type::float64;
  int rank = 1;
  Index3 shape{1, 1, 1};
  std::optional<Spacing> spacing{};
  std::optional<Spacing> origin{};
};

/// Sets the rank and shape, or throws if no array of tessella's can have these lengths.
void set_shape(FileInfo& info, const std::vector<std::uint64_t>& lengths);

struct ReadOptions {
  std::string format{};
  std::optional<Index> channel{};
  std::optional<Index> frame{};
};

/// An open file whose header is read and checked.
class Reader {
 public:
  virtual ~Reader() = default;
  virtual void read(Transfer& to) = 0;

  FileInfo info;
};

struct Written {
  std::string name;
  Spacing spacing{1, 1, 1};
  Spacing origin{};
};

struct Format {
  std::string name;
  std::vector<std::string> extensions;
  std::vector<std::string> keys;  ///< of the ReadOptions that it takes
  std::unique_ptr<Reader> (*open)(const Path&, const ReadOptions&);
  void (*write)(OutputFile&, Transfer& from, const Written&);
  /// Throws if the format cannot hold such an array. May be null.
  void (*require_fit)(const FileInfo&) = nullptr;
};

const std::vector<Format>& formats();
/// By name, or else by the path's extension.
const Format& format_of(const Path& path, const std::string& name = {});

Format npy_format();
Format tiff_format();

/// Cells without gaps or compression, as several formats hold them.
struct PlainCells {
  std::uint64_t offset = 0;
  Order order{};
  bool big_endian = false;
};
void require_cells(const InputFile& file, const FileInfo& info, std::uint64_t offset);
void read_plain_cells(const InputFile& file, Type type, const PlainCells& cells, Transfer& to);
/// In row-major order and this machine's byte order.
void write_plain_cells(OutputFile& file, Transfer& from);

/// Runs `work`, and puts the path in front of any error from it.
template <class Work>
decltype(auto) with_path(const Path& path, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error("'" + path.string() + "' " + error.what());
  }
}

}  // namespace tessella::detail
