#pragma once

#include "tessella/io/detail/format.hpp"
#include "tessella/problem/detail/setup.hpp"

namespace tessella::detail {

/// The keys of a field that say how to read its file.
const std::vector<Key>& file_option_keys();

/// What the declaration in `setup.keys` says of them.
ReadOptions read_options(Setup& setup);

}  // namespace tessella::detail
