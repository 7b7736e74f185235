#pragma once

#include "tessella/io/detail/stream/files.hpp"

namespace tessella::detail {

/// A folder that appears whole or not at all, as an OutputFile does.
class OutputFolder {
 public:
  explicit OutputFolder(const Path& path);

  const Path& draft() const { return draft_.path; }
  /// Removes the folder that had the name, with all that it held.
  void commit();

 private:
  Path path_;  ///< where links lead
  HiddenFile draft_;
};

}  // namespace tessella::detail
