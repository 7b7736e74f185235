#include "tessella/problem/detail/planning/file_name.hpp"

#include <glob.h>

#include <algorithm>

namespace tessella::detail {

FileName::FileName(const State& state, const FilePattern& pattern, Path folder)
    : pattern_(&pattern), folder_(std::move(folder)) {
  for (const FilePattern::Part& part : pattern.parts) {
    if (part.name.empty()) continue;
    const auto found = state.find(part.name);
    if (!found && part.name == "step") pattern.fail("{step} has a value only inside a repeat or an evolve");
    if (!found) pattern.fail("in the file's name: ", not_found("name", part.name, state.all_names()));
    if (found->is_field || !state.scalars[found->number].is_number())
      pattern.fail("'", part.name, "' is ", state.describe(*found), ", so it cannot stand in a file's name");
    scalars_.push_back(found->number);
  }
}

bool FileName::mentions(int scalar) const { return std::ranges::count(scalars_, scalar) > 0; }

bool FileName::has_results(const State& state) const {
  return std::ranges::any_of(scalars_, [&](int scalar) { return state.scalars[scalar].kind == Scalar::Kind::result; });
}

std::string FileName::own_part(const State& state, Unknown unknown) const {
  std::string name;
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    const FilePattern::Part& part = pattern_->parts[i];
    const Scalar& scalar = state.scalars[scalars_[i]];
    name += part.before;
    if (unknown == Unknown::name && (!scalar.value || (scalar.kind == Scalar::Kind::loop && part.name == "step"))) {
      name += text('{', part.name, '}');
      continue;
    }
    std::string digits = number_text(unknown == Unknown::zero && !scalar.value ? 0 : state.scalar_value(scalars_[i]));
    name += digits.insert(digits.starts_with('-') ? 1 : 0, part.width - std::min(part.width, digits.size()), '0');
  }
  return name + pattern_->parts.back().before;
}

std::vector<Path> files_named(const Path& folder, const FilePattern& pattern) {
  const auto escaped = [](const std::string& plain) {
    std::string word;
    for (const char letter : plain) word += letter == '/' ? "/" : std::string{'\\', letter};
    return word;
  };
  std::string own;
  for (const FilePattern::Part& part : pattern.parts) own += escaped(part.before) + (part.name.empty() ? "" : "*");
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  glob((Path(escaped(folder.string())) / own).c_str(), 0, nullptr, &found);
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

}  // namespace tessella::detail
