#pragma once

#include <optional>
#include <utility>

#include "tessella/io/detail/stream/files.hpp"

namespace tessella::detail {

/// A file that is written again and again with a little more, and is whole at every moment. Two files take turns: the
/// hidden one, which is a version behind, catches up and then takes the other's place. So a write costs what the last
/// two have added, however long the file is. A `Version` tells the writer what a file holds.
template <class Version>
class GrowingFile {
 public:
  /// Makes the hidden file the draft if it can, and returns what that holds.
  std::optional<Version> resume(OutputFile& output) {
    if (output.path() != path_) *this = {};
    path_ = output.path();
    const auto hidden = std::move(hidden_);
    return hidden && output.take_over(*hidden) ? std::move(behind_) : std::nullopt;
  }

  /// With `keeps_old`, the file that is replaced stays for the next write, unless another program has touched it.
  void commit(OutputFile& output, Version version, bool keeps_old = true) {
    if (keeps_old && current_) hidden_ = output.keep_old(stamp_);
    output.commit();
    stamp_ = output.stamp();
    behind_ = std::exchange(current_, std::move(version));
  }

 private:
  Path path_;
  FileStamp stamp_;
  std::unique_ptr<HiddenFile> hidden_;
  std::optional<Version> behind_, current_;
};

}  // namespace tessella::detail
