#pragma once

#include "tessella/core/detail/array/views.hpp"
#include "tessella/io/files.hpp"

// Array files inside a Kokkos program: `describe`, `read` and `write`. Link tessella::io. Their errors name the path.
namespace tessella {

/// Fills a View or an AnyArray of the file's shape, in any layout and with any gaps, and waits until that is done.
/// Cells are converted to the array's type. Floating-point types may round; any other value that does not fit is
/// refused, and the array is then partly filled. Returns what the file says of its array, with the file's own type.
template <class Exec>
ArrayInfo read(const Exec& exec, const std::filesystem::path& path, const AnyArray& array,
               const ReadOptions& options = {}) {
  return detail::read_array_file(detail::erase_space(exec), path, array, options);
}

/// Writes a View or an AnyArray once the work on `exec` is done, and makes the folders that the path needs. The file
/// appears whole or not at all. It replaces the old one, so that must hold no other dataset, unless `overwrite` is set.
template <class Exec>
void write(const Exec& exec, const std::filesystem::path& path, const AnyArray& array,
           const WriteOptions& options = {}) {
  detail::write_array_file(detail::erase_space(exec), path, array, options);
}

}  // namespace tessella
