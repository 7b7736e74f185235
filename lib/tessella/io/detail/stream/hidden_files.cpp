#include "tessella/io/detail/stream/hidden_files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <random>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

/// A signal's handler can take no lock.
std::array<std::atomic<const char*>, 1024> names;

void replace_name(const char* old, const char* next) {
  for (auto& slot : names) {
    if (const char* expected = old; slot.compare_exchange_strong(expected, next)) return;
  }
}

/// A file, or a folder with all that it holds. It makes only system calls, as a signal's handler must.
bool remove_at(int parent, const char* name) {
  if (unlinkat(parent, name, 0) == 0) return true;
  const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return false;
  alignas(dirent64) std::array<char, 2048> entries{};
  bool is_gone = false;
  // Another thread may still be adding files.
  for (bool has_shrunk = true; has_shrunk && !is_gone; is_gone = unlinkat(parent, name, AT_REMOVEDIR) == 0) {
    has_shrunk = false;
    lseek(folder, 0, SEEK_SET);
    for (ssize_t bytes = 0; (bytes = getdents64(folder, entries.data(), entries.size())) > 0;) {
      for (ssize_t at = 0; at < bytes;) {
        const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
        const char* inner = entry->d_name;
        if (std::strcmp(inner, ".") != 0 && std::strcmp(inner, "..") != 0) has_shrunk |= remove_at(folder, inner);
        at += entry->d_reclen;
      }
    }
  }
  close(folder);
  return is_gone;
}

}  // namespace

HiddenFile::HiddenFile(const std::filesystem::path& beside)
    : path(beside.parent_path() / text(".tessella-", getpid(), "-", std::random_device()(), ".part")) {
  replace_name(nullptr, path.c_str());
}

HiddenFile::~HiddenFile() {
  remove_at(AT_FDCWD, path.c_str());
  replace_name(path.c_str(), nullptr);
}

void remove_hidden_files() {
  for (const auto& slot : names) {
    if (const char* name = slot) remove_at(AT_FDCWD, name);
  }
}

}  // namespace tessella::detail
