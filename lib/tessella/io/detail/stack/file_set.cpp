#include "tessella/io/detail/stack/file_set.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/stream/protected_files.hpp"

namespace tessella::detail {
namespace {

namespace fs = std::filesystem;

/// As fnmatch takes it.
std::string escaped(const std::string& pattern, std::string_view wildcards) {
  std::string spelled;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool is_plain = pattern[at] == pattern_escape;
    if (is_plain) ++at;
    if (is_plain || wildcards.find(pattern[at]) == std::string_view::npos) spelled += '\\';
    spelled += pattern[at];
  }
  return spelled;
}

/// Sorts as the numbers in the name do, whatever its letters' case. Each number stands behind its count of digits.
std::string natural_key(const std::string& name) {
  constexpr std::string_view digits = "0123456789";
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t end = std::min(name.find_first_not_of(digits, at), name.size());
    if (end == at) {
      // A name comes before the longer ones that begin with it.
      key += name[at] == '/' ? '\1' : (name[at] == '.' ? '\2' : name[at]);
      ++at;
      continue;
    }
    at = std::min(name.find_first_not_of('0', at), end);
    key += text('0', static_cast<char>((end - at) / 32), static_cast<char>((end - at) % 32), name.substr(at, end - at));
    at = end;
  }
  return lower_case(key);
}

void add_matches(const Path& base, const Path& folder, const std::string& part, std::vector<Path>& found) {
  std::error_code error;
  if (!fs::is_directory(base / folder / ".", error) && error != std::errc::permission_denied) return;
  for (fs::directory_iterator entry(base / folder / ".", error), end; !error && entry != end; entry.increment(error)) {
    if (const Path name = entry->path().filename(); name_matches(part, name)) found.push_back(folder / name);
  }
  if (error) fail("the folder '", (base / folder).string(), "' cannot be listed: ", error.message());
}

}  // namespace

std::string as_literal(std::string_view part) {
  std::string plain;
  for (const char letter : part) {
    if (letter == '*' || letter == '?') plain += pattern_escape;
    plain += letter;
  }
  return plain;
}

std::string pattern_text(std::string pattern) {
  std::erase(pattern, pattern_escape);
  return pattern;
}

bool name_matches(const std::string& pattern, const Path& name, std::string_view wildcards) {
  const std::string spelled = escaped(pattern, wildcards);
  const auto matches = [&](const std::string& word) { return fnmatch(spelled.c_str(), word.c_str(), FNM_PERIOD) == 0; };
  const std::string whole = name.string();
  const std::string stem = bare_name(name);
  return matches(whole) || matches(stem + lower_case(whole.substr(stem.size())));
}

bool has_wildcards(const std::string& pattern) {
  for (std::size_t at = 0; at < pattern.size(); at += pattern[at] == pattern_escape ? 2 : 1) {
    if (pattern[at] == '*' || pattern[at] == '?') return true;
  }
  return false;
}

std::vector<std::string> files_matching(const Path& base, const std::string& pattern) {
  std::vector<Path> found{Path()};
  bool has_branched = false;
  for (const Path& part : Path(pattern)) {
    std::vector<Path> inner;
    const bool branches = has_wildcards(part.string());
    for (const Path& folder : found) {
      std::error_code ignored;
      const Path plain = folder / pattern_text(part.string());
      if (branches) add_matches(base, folder, part.string(), inner);
      if (!branches && (!has_branched || fs::exists(fs::symlink_status(base / plain, ignored)))) inner.push_back(plain);
    }
    has_branched |= branches;
    found = std::move(inner);
  }
  std::vector<std::pair<std::string, std::string>> keyed;
  keyed.reserve(found.size());
  for (const Path& file : found) keyed.emplace_back(natural_key(file.string()), without_last_slash(file).string());
  std::ranges::sort(keyed);
  std::vector<std::string> names(keyed.size());
  std::ranges::transform(keyed, names.begin(), [](const auto& entry) { return entry.second; });
  return names;
}

Path pattern_root(const Path& base, const std::string& pattern) {
  Path root = base / ".";
  for (const Path& part : Path(pattern)) {
    if (has_wildcards(part.string())) break;
    root /= pattern_text(part.string());
  }
  return root;
}

bool would_match(const Path& base, const std::string& pattern, const Path& file) {
  const Path parts = without_last_slash(pattern);
  auto part = std::ranges::find_if(parts, [](const Path& each) { return has_wildcards(each.string()); });
  const Path root = pattern_root(base, pattern);
  const Path inside = normal_path(file).lexically_relative(normal_path(root));
  auto name = inside.begin();
  for (; part != parts.end(); ++part, ++name) {
    if (name == inside.end() || !name_matches(part->string(), *name)) return false;
  }
  // A folder that exists is in the batch already, and its reader knows which files belong to it.
  Path matched = root;
  for (auto each = inside.begin(); each != name; ++each) matched /= *each;
  std::error_code ignored;
  return name != inside.begin() && (name == inside.end() || !fs::exists(matched, ignored));
}

std::string bare_name(const Path& file) {
  Path name = without_last_slash(file).filename();
  if (lower_case(name.extension().string()) == ".gz") name = name.stem();
  // The digits of scan_0.25 are no extension.
  if (name.extension().string().find_first_not_of(".0123456789") != std::string::npos) name = name.stem();
  return (lower_case(name.extension().string()) == ".ome" ? name.stem() : name).string();
}

}  // namespace tessella::detail
