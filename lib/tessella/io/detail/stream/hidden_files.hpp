#pragma once

#include <filesystem>

namespace tessella::detail {

/// A hidden name beside an output. The file or folder of that name is removed with this object, or by
/// `remove_hidden_files`.
class HiddenFile {
 public:
  explicit HiddenFile(const std::filesystem::path& beside);
  HiddenFile(const HiddenFile&) = delete;
  ~HiddenFile();

  const std::filesystem::path path;
};

/// For the handler of a signal that ends the process, on the thread that writes the files.
void remove_hidden_files();

}  // namespace tessella::detail
