#include "tessella/core/detail/cache.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace tessella::detail {
namespace {

namespace fs = std::filesystem;

fs::path entry_path(const std::string& topic, const std::string& key) {
  return fs::path(cache_folder()) / topic / std::to_string(checksum(key));
}

/// The checksum's line, then the key, then the value.
std::string sealed(const std::string& body) { return std::to_string(checksum(body)) + "\n" + body; }

}  // namespace

std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

std::string cache_folder() {
  for (const auto& [variable, below] :
       {std::pair{"TESSELLA_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/tessella"}, {"HOME", "/.cache/tessella"}}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0')
      return std::string(value) + below;
  }
  return {};
}

std::optional<std::string> read_cached(const std::string& topic, const std::string& key) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(entry_path(topic, key), error);
  if (cache_folder().empty() || error || size > (1U << 28)) return std::nullopt;
  std::string entry(size, '\0');
  std::ifstream(entry_path(topic, key), std::ios::binary).read(entry.data(), static_cast<std::streamsize>(size));
  const std::string body = entry.substr(entry.find('\n') + 1);
  if (entry != sealed(body) || !body.starts_with(key + "\n")) return std::nullopt;
  return body.substr(key.size() + 1);
}

bool write_cached(const std::string& topic, const std::string& key, const std::string& value) {
  if (cache_folder().empty()) return false;
  const fs::path path = entry_path(topic, key);
  const fs::path draft = path.string() + "." + std::to_string(getpid());
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  const bool written =
      static_cast<bool>(std::ofstream(draft, std::ios::binary) << sealed(key + "\n" + value) << std::flush);
  if (written) fs::rename(draft, path, error);
  if (written && !error) return true;
  fs::remove(draft, error);
  return false;
}

}  // namespace tessella::detail
