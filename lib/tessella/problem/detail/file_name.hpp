#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "tessella/problem/detail/setup.hpp"

namespace tessella::detail {

/// An output's path, in which {name} or {name:04} stands for a loop variable, a parameter or a result.
class FileName {
 public:
  FileName(Setup& setup, const Node& node);

  /// `require_harmless` throws if a file must not be replaced. A rehearsal asks it now, and makes sure that the file
  /// could be written. The run asks it again, as only that knows all the names.
  void guard(Setup& setup, std::function<void(const Path&)> require_harmless);
  /// The path to write now.
  Path claim(const State& state) const;

  std::filesystem::path operator()(const State& state) const { return folder_ / own_part(state); }
  /// With 0 for results that do not exist yet.
  std::filesystem::path example(const State& state) const { return folder_ / own_part(state, true); }

  bool mentions(int scalar) const {
    return std::any_of(parts_.begin(), parts_.end(), [&](const Part& part) { return part.scalar == scalar; });
  }
  bool has_results(const State& state) const;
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
  const Node* node_;
  std::function<void(const Path&)> require_harmless_;
  std::shared_ptr<Path> claimed_ = std::make_shared<Path>();
};

/// Throws unless an output other than a checkpoint may go there.
void require_replaceable(const Context& context, const Path& path, const std::string& way_out = {});

/// In a rehearsal: throws if another step writes something else to that file. Returns the first step that writes it.
const Node* claim_dataset(Setup& setup, const Path& path, const std::string& content);

/// The files that the name gives for any values.
std::vector<Path> files_named(const Path& folder, const Node& name);

}  // namespace tessella::detail
