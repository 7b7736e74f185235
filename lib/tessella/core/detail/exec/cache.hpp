#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What tessella remembers between runs, in $TESSELLA_CACHE_DIR, else $XDG_CACHE_HOME/tessella, else ~/.cache/tessella.
// An entry that is missing, damaged or cannot be written is simply not there.
namespace tessella::detail {

std::optional<std::string> read_cached(const std::string& topic, const std::string& key);
/// Returns whether the entry was stored.
bool write_cached(const std::string& topic, const std::string& key, const std::string& value);
std::string cache_folder();

/// FNV-1a. It finds accidents, not attacks.
std::uint64_t checksum(std::string_view bytes);

}  // namespace tessella::detail
