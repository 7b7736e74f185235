#include "tessella/problem/detail/batches/sweep.hpp"

#include <algorithm>

#include "tessella/core/detail/exec/cache.hpp"
#include "tessella/io/detail/stack/file_set.hpp"
#include "tessella/io/detail/zarr/store.hpp"
#include "tessella/problem/detail/planning/file_name.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {
namespace {

long double fixed_value(const State& state, const Formula& item) {
  const ScalarFormula formula(state, item);
  formula.require_fixed(state);
  return formula(state);
}

/// A pattern from the command line may well be meant from the current folder.
std::vector<std::string> matches_of(const Path& base, const Place& place, std::string pattern, Batches& batches) {
  std::vector<std::string> found = files_matching(base, pattern);
  std::error_code ignored;
  if (place.line == 0 && (found.empty() || !exists(base / found[0], ignored))) {
    pattern = Path(as_literal(std::filesystem::current_path(ignored).string())) / pattern;
    found = files_matching(base, pattern);
  }
  const bool has_set = pattern.find('[') != std::string::npos && !found.empty() && !exists(base / found[0], ignored);
  if (found.empty() || has_set)
    fail("'", (base / pattern_text(pattern)).string(), "' matches no file; only * and ? stand for other characters");
  if (has_wildcards(pattern)) batches.patterns.emplace_back(base, pattern);
  return found;
}

/// As one file, it would be read as a stack of slices.
void require_no_bare_folder(const Path& base, const std::string& pattern, const std::string& found) {
  if (std::error_code ignored; !has_wildcards(pattern) && is_directory(base / found, ignored) && !is_zarr(base / found))
    fail("'", found, "' is a folder; for each of its files, write \"", (Path(found) / "*").string(), "\"");
}

Batches::List list_files(const Model& model, const State& state, const FilePatterns& given) {
  if (given.items.empty()) given.fail("expected a pattern of files, but found an empty list");
  std::vector<std::string> patterns;
  patterns.reserve(given.items.size());
  for (const FilePattern& pattern : given.items) patterns.push_back(FileName(state, pattern, {}).as_wildcards(state));
  Batches& batches = *state.batches;
  if (const auto known = batches.lists.find(patterns); known != batches.lists.end()) return known->second;
  const Path base = model.file.parent_path();
  const std::size_t first = batches.names.size();
  std::set<std::string> met;
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    given.items[i].blame([&] {
      for (const std::string& name : matches_of(base, given.items[i], patterns[i], batches)) {
        if (!given.is_list) require_no_bare_folder(base, patterns[i], name);
        if (met.insert(name).second) batches.names.push_back(name);
      }
    });
  }
  batches.names.emplace_back();
  return batches.lists[patterns] = {first, met.size()};
}

}  // namespace

std::uint64_t Batches::checksum_of(std::size_t count) const {
  std::string all;
  for (std::size_t i = 0; i < lesser(count, names.size()); ++i) all.append(names[i]).push_back('\0');
  return checksum(all);
}

Sweep::Sweep(const Model& model, const State& state, const Step& loop) {
  if (loop.head.over_files) {
    const Batches::List list = list_files(model, state, loop.keys.at<FilePatterns>("files"));
    first_ = static_cast<Index>(list.first);
    size_ = static_cast<Index>(list.count);
  } else if (const auto* range = loop.keys.find<NumberList>("range")) {
    const auto whole = [&](const Formula& item) {
      return whole_from(item, fixed_value(state, item), -most_passes / 2, most_passes / 2);
    };
    first_ = whole(range->items[0]);
    if (range->items.size() > 2) step_ = whole(range->items[2]);
    if (step_ == 0) range->items[2].fail("the step of a range cannot be 0");
    size_ = ceil_div(greater<Index>(0, (whole(range->items[1]) - first_) * (step_ > 0 ? 1 : -1)), std::abs(step_));
  } else {
    for (const Formula& item : loop.keys.at<NumberList>("in").items)
      listed_.push_back(static_cast<double>(fixed_value(state, item)));
    size_ = std::ssize(listed_);
  }
}

bool Sweep::rises() const {
  return (step_ > 0 || size_ < 2) && std::ranges::adjacent_find(listed_, std::greater_equal()) == listed_.end();
}

}  // namespace tessella::detail
