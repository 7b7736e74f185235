#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tessella::detail {

/// The files of every `for`. Validation lists them once, so the run meets the same, whatever it writes.
struct Batches {
  struct List {
    std::size_t first = 0, count = 0;  ///< among the names
  };

  /// Paths from the problem's folder. An empty one ends each list.
  std::deque<std::string> names;
  /// By their patterns.
  std::map<std::vector<std::string>, List> lists;
  /// Each pattern with a wildcard, after the folder that it starts in.
  std::vector<std::pair<std::filesystem::path, std::string>> patterns;

  /// Of the first `count` names.
  std::uint64_t checksum_of(std::size_t count) const;
};

}  // namespace tessella::detail
