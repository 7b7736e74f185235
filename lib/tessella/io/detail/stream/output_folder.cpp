#include "tessella/io/detail/stream/output_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

void check(int status) {
  if (status != 0) fail("cannot be written: ", std::generic_category().message(errno));
}

}  // namespace

OutputFolder::OutputFolder(const Path& path)
    : path_(without_last_slash(followed(without_last_slash(path)))), draft_(path_) {
  std::error_code ignored;  // making the draft names the cause
  create_directories(path_.parent_path(), ignored);
  const bool replaces = exists(path_, ignored);
  check(mkdir(draft().c_str(), replaces ? 0700 : 0777));
  if (!replaces) return;
  const int descriptor = open(draft().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  copy_access(path_, descriptor, S_IRWXU);
  close(descriptor);
}

void OutputFolder::commit() {
  const char* name = path_.c_str();
  if (rename(draft().c_str(), name) == 0) return;
  if (errno != ENOTEMPTY && errno != EEXIST) check(-1);
  if (renameat2(AT_FDCWD, draft().c_str(), AT_FDCWD, name, RENAME_EXCHANGE) == 0) return;
  // NFS and Lustre cannot exchange names. A signal's handler must not remove the old folder in between.
  const Path aside = Path(draft()).replace_extension(".old");
  check(rename(name, aside.c_str()));
  if (rename(draft().c_str(), name) != 0) {
    const int cause = errno;
    check(rename(aside.c_str(), name));
    errno = cause;
    check(-1);
  }
  check(rename(aside.c_str(), draft().c_str()));
}

}  // namespace tessella::detail
