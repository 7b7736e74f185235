#include "tessella/io/detail/stream/hidden_files.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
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

}  // namespace

HiddenFile::HiddenFile(const std::filesystem::path& beside)
    : path(beside.parent_path() / text(".tessella-", getpid(), "-", std::random_device()(), ".part")) {
  replace_name(nullptr, path.c_str());
}

HiddenFile::~HiddenFile() {
  unlink(path.c_str());
  replace_name(path.c_str(), nullptr);
}

void remove_hidden_files() {
  for (const auto& slot : names) {
    if (const char* name = slot) unlink(name);
  }
}

}  // namespace tessella::detail
