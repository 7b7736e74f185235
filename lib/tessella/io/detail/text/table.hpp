#pragma once

#include "tessella/io/detail/format.hpp"

namespace tessella::detail {

std::unique_ptr<Reader> open_table(const Path& path, const ReadOptions& options);

/// A table with a row for each point: its coordinates on these axes, point by point. A header that names the axes may
/// have them in any order, among other columns.
std::vector<double> read_points(const Path& path, const std::vector<std::string>& axes);

/// Whether a first row of these cells may well be a header: pandas's 0, 1, 2, or years.
bool counts_like_header(std::span<const std::string_view> cells);

}  // namespace tessella::detail
