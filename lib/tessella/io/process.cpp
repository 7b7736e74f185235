#include "tessella/io/process.hpp"

#include "tessella/io/detail/hdf5/file.hpp"
#include "tessella/io/detail/stream/files.hpp"

namespace tessella {

void remove_unfinished_files() { detail::remove_hidden_files(); }

void skip_hdf5_exit_handler() { detail::skip_hdf5_exit_handler(); }

std::filesystem::path expand_home(const std::string& path) { return detail::with_home(path); }

}  // namespace tessella
