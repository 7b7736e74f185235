#include "tessella/core/detail/exec/cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>

namespace tessella::detail {
namespace {

namespace fs = std::filesystem;

using File = std::unique_ptr<std::FILE, void (*)(std::FILE*)>;
void close_file(std::FILE* file) { std::fclose(file); }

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
  const File file(cache_folder().empty() ? nullptr : std::fopen(entry_path(topic, key).c_str(), "rbe"), close_file);
  struct stat facts {};
  // Kernels are loaded as code, so an entry that another user could have written is not there.
  if (!file || fstat(fileno(file.get()), &facts) != 0 || facts.st_uid != geteuid() ||
      (facts.st_mode & (S_IWGRP | S_IWOTH)) != 0 || facts.st_size > (1 << 28))
    return std::nullopt;
  std::string entry(facts.st_size, '\0');
  entry.resize(std::fread(entry.data(), 1, entry.size(), file.get()));
  const std::string body = entry.substr(entry.find('\n') + 1);
  if (entry != sealed(body) || !body.starts_with(key + "\n")) return std::nullopt;
  return body.substr(key.size() + 1);
}

bool write_cached(const std::string& topic, const std::string& key, const std::string& value) {
  if (cache_folder().empty()) return false;
  const fs::path path = entry_path(topic, key);
  fs::path folder;
  for (const fs::path& name : path.parent_path()) mkdir((folder /= name).c_str(), S_IRWXU);
  chmod(folder.c_str(), S_IRWXU);
  std::string draft = path.string() + ".XXXXXX";
  const File file(fdopen(mkstemp(draft.data()), "wb"), close_file);  // for this user alone
  if (!file) return false;
  const std::string entry = sealed(key + "\n" + value);
  const bool stored = std::fwrite(entry.data(), 1, entry.size(), file.get()) == entry.size() &&
                      std::fflush(file.get()) == 0 && std::rename(draft.c_str(), path.c_str()) == 0;
  if (!stored) unlink(draft.c_str());
  return stored;
}

}  // namespace tessella::detail
