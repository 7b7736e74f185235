#pragma once

#include "tessella/io/detail/plain_cells.hpp"

// NumPy's format, versions 1 to 3: a Python dictionary, then the cells.

namespace tessella::detail {

struct NpyHeader {
  FileInfo info;
  PlainCells cells;
  std::uint64_t bytes = 0;
  std::uint64_t spare = 0;  ///< bytes after the cells
};

/// `available` bytes hold the header and the cells.
NpyHeader read_npy_header(ByteStream& stream, std::uint64_t available);
/// For cells in row-major order and this machine's byte order.
std::string npy_header_of(const FileInfo& info);

}  // namespace tessella::detail
