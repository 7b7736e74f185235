#include "tessella/problem/detail/planning/file_name.hpp"

#include <algorithm>

#include "tessella/io/detail/preview/scale.hpp"
#include "tessella/io/detail/stack/file_set.hpp"

namespace tessella::detail {
namespace {

const std::vector<std::string> pieces{"stem", "name", "folder"};

std::string piece_of(const Path& file, const std::string& piece) {
  if (piece == "stem") return bare_name(file);
  if (piece == "name") return file.filename();
  if (piece == "folder") return file.has_parent_path() ? file.parent_path() : ".";
  return file;
}

}  // namespace

FileName::FileName(const State& state, const FilePattern& pattern, Path folder, bool takes_slices)
    : pattern_(&pattern), folder_(std::move(folder)) {
  for (const FilePattern::Part& part : pattern.parts) {
    if (part.name.empty()) continue;
    const auto found = state.find(part.name);
    if (part.name == "slice" && takes_slices && (!found || found->is_field)) {
      scalars_.push_back(slice_number);
      continue;
    }
    if (!found && part.name == "step") pattern.fail("{step} has a value only inside a repeat or an evolve");
    if (!found) pattern.fail("in '", pattern.word, "': ", not_found("name", part.name, state.all_names()));
    if (found->is_field || !state.scalars[found->number].is_number())
      pattern.fail("'", part.name, "' is ", state.describe(*found), ", so it cannot stand in a file's name");
    const bool is_file = state.scalars[found->number].is_file;
    if (!part.piece.empty() && !is_file)
      pattern.fail("'", part.name, "' is ", state.describe(*found), ", not a file, so it has no '", part.piece, "'");
    if (!part.piece.empty()) Word{pattern, part.piece}.choice(pieces, "a piece of a file's path");
    if (is_file && part.width > 0) pattern.fail("'", part.name, "' is a file, so it takes no width");
    scalars_.push_back(found->number);
  }
}

bool FileName::mentions(int scalar) const { return std::ranges::count(scalars_, scalar) > 0; }

bool FileName::has_results(const State& state) const {
  return std::ranges::any_of(
      scalars_, [&](int scalar) { return scalar >= 0 && state.scalars[scalar].kind == Scalar::Kind::result; });
}

void FileName::require_fixed(const State& state) const {
  if (has_results(state)) pattern_->fail("inputs are checked before the run, so no result can stand in their names");
}

std::string FileName::part_text(const State& state, std::size_t part, Unknown unknown, Index slice) const {
  const FilePattern::Part& given = pattern_->parts[part];
  std::string digits = text(slice);
  if (const int number = scalars_[part]; number != slice_number) {
    const Scalar& scalar = state.scalars[number];
    if (unknown == Unknown::name && (!scalar.value || (scalar.kind == Scalar::Kind::loop && given.name == "step")))
      return text('{', given.name, '}');
    if (scalar.is_file) return piece_of(state.file_of(number), given.piece);
    digits = number_text(unknown == Unknown::zero && !scalar.value ? 0 : state.scalar_value(number));
  }
  return digits.insert(digits.starts_with('-') ? 1 : 0, given.width - std::min(given.width, digits.size()), '0');
}

std::string FileName::own_part(const State& state, Unknown unknown, Index slice) const {
  std::string name;
  for (std::size_t i = 0; i < scalars_.size(); ++i)
    name += pattern_->parts[i].before + part_text(state, i, unknown, slice);
  return name + pattern_->parts.back().before;
}

std::string FileName::as_caption(const State& state) const {
  std::string caption;
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    const double value = state.scalar_value(scalars_[i]);
    const bool has_fraction = std::isfinite(value) && value != std::floor(value);
    caption += pattern_->parts[i].before +
               (has_fraction ? typeset(rounded(value, 4)) : part_text(state, i, Unknown::fails, 0));
  }
  return caption + pattern_->parts.back().before;
}

std::string FileName::as_wildcards(const State& state) const {
  require_fixed(state);
  std::string name;
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    const auto counts = [&](const Loop& loop) { return loop.repeats() && loop.variable == scalars_[i]; };
    if (std::ranges::any_of(state.loops, counts) || scalars_[i] == state.time || scalars_[i] == state.time_step)
      pattern_->fail("files are listed before the run, so only parameters and the variables of a 'for' can stand here");
    name += pattern_->parts[i].before + as_literal(part_text(state, i, Unknown::fails, 0));
  }
  return name + pattern_->parts.back().before;
}

std::vector<Path> files_named(const Path& folder, const FilePattern& pattern) {
  std::string wildcards;
  for (const FilePattern::Part& part : pattern.parts)
    wildcards += as_literal(part.before) + (part.name.empty() ? "" : "*");
  std::vector<Path> files;
  for (const std::string& name : files_matching(folder, wildcards)) files.push_back(folder / name);
  return files;
}

}  // namespace tessella::detail
