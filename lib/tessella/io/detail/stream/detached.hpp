#pragma once

#include "tessella/io/detail/stream/files.hpp"

// NRRD and MetaImage may have their header and their cells in two files.
namespace tessella::detail {

/// The file in which a detached header, .nhdr or .mhd, gets its cells. Empty for other names.
Path detached_cells(const Path& header, bool compressed);
/// As the header names it. Throws if it has one of the `forbidden` characters.
std::string name_in_header(const Path& cells, std::string_view forbidden);
/// Commits those cells, which the finished `header` describes.
void commit_detached(OutputFile& cells, const OutputFile& header);

}  // namespace tessella::detail
