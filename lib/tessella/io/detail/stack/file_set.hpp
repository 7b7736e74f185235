#pragma once

#include <vector>

#include "tessella/io/detail/stream/files.hpp"

// The files of a batch. In a pattern, * and ? may stand in any part of the path, and match no hidden name.
namespace tessella::detail {

/// In a literal part of a pattern, it makes the next character plain.
inline constexpr char pattern_escape = '\0';
std::string as_literal(std::string_view part);
/// For a message.
std::string pattern_text(std::string pattern);

/// Whether one part of a pattern takes the name, whose extension may be in upper case.
bool name_matches(const std::string& pattern, const Path& name, std::string_view wildcards = "*?");
bool has_wildcards(const std::string& pattern);

/// The files and folders that match, in natural order: s2 comes before s10. A relative pattern gives paths from `base`.
std::vector<std::string> files_matching(const Path& base, const std::string& pattern);
/// The folder above its first wildcard.
Path pattern_root(const Path& base, const std::string& pattern);
/// Whether the pattern would list that file, or a folder that holds it, once it exists.
bool would_match(const Path& base, const std::string& pattern, const Path& file);

/// Without its folder and its extensions, as in .nii.gz and .ome.zarr.
std::string bare_name(const Path& file);

}  // namespace tessella::detail
