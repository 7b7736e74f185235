#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tessella/problem/detail/setup.hpp"

namespace tessella::detail {

/// An output's path, in which {name} or {name:04} stands for a loop variable, a parameter or a result.
class FileName {
 public:
  /// A rehearsal makes sure that the file could be written.
  FileName(Setup& setup, const Node& node);

  std::filesystem::path operator()(const State& state) const { return folder_ / own_part(state); }
  /// With 0 for results that do not exist yet.
  std::filesystem::path example(const State& state) const { return folder_ / own_part(state, true); }

  bool mentions(int scalar) const {
    return std::any_of(parts_.begin(), parts_.end(), [&](const Part& part) { return part.scalar == scalar; });
  }
  /// The path as the problem gives it, without the output folder.
  std::string own_part(const State& state, bool lenient = false) const;

 private:
  struct Part {
    std::string before;
    int scalar = -1;
    std::size_t width = 0;
  };

  std::filesystem::path folder_;
  std::vector<Part> parts_;
};

}  // namespace tessella::detail
