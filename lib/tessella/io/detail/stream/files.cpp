#include "tessella/io/detail/stream/files.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

namespace fs = std::filesystem;

std::string last_error() { return std::generic_category().message(errno); }

/// Writes at the descriptor's position, which is `offset`.
void write_all(int descriptor, std::uint64_t offset, std::string_view bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t put = ::write(descriptor, rest.data(), rest.size());
    if (put < 0 && errno != EINTR) fail("cannot be written: ", last_error());
    rest.remove_prefix(std::max<ssize_t>(put, 0));
  }
  // The disk starts now, so that little is left to wait for at the end.
  if (bytes.size() >= 1U << 20)
    sync_file_range(descriptor, static_cast<off_t>(offset), static_cast<off_t>(bytes.size()), SYNC_FILE_RANGE_WRITE);
}

void synchronise(int descriptor) {
  if (fsync(descriptor) != 0 && errno != EINVAL) fail("cannot be written: ", last_error());
}

std::uint32_t file_system_of(const Path& path) {
  struct statfs system {};
  return statfs(path.c_str(), &system) == 0 ? static_cast<std::uint32_t>(system.f_type) : 0;
}

/// Opens a file that another node may have just made, and may write to as well.
int open_shared(const Path& path) {
  if (access(path.c_str(), F_OK) != 0) refresh_folders_of(path);
  // Without O_DSYNC an NFS client sends whole pages, which would overwrite another node's cells.
  return open(path.c_str(), O_WRONLY | O_CLOEXEC | (file_system_of(path) == NFS_SUPER_MAGIC ? O_DSYNC : 0));
}

/// Not while another program has it open: that would see it change. The kernel grants a lease only to a sole user.
bool is_free_to_change(const Path& path) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  fcntl(descriptor, F_SETSIG, SIGURG);  // should someone open it now; SIGIO would end the process
  const bool in_use =
      (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
      (file_system_of(path) != NFS_SUPER_MAGIC && fcntl(descriptor, F_SETLEASE, F_WRLCK) != 0 && errno == EAGAIN);
  close(descriptor);
  return !in_use;
}

FileStamp stamp_from(const struct stat& facts) {
  return {facts.st_dev, facts.st_ino, static_cast<std::uint64_t>(facts.st_size),
          static_cast<std::uint64_t>(facts.st_mtim.tv_sec) * 1'000'000'000 + facts.st_mtim.tv_nsec};
}

}  // namespace

FileStamp stamp_of(const Path& path) {
  struct stat facts {};
  return stat(path.c_str(), &facts) == 0 ? stamp_from(facts) : FileStamp{};
}

void refresh_folders_of(const Path& path) {
  Path folder;
  for (const Path& name : path.parent_path()) {
    folder /= name;
    if (const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); descriptor >= 0)
      close(descriptor);
  }
}

Path with_home(const std::string& name) {
  if (name != "~" && !name.starts_with("~/")) return name;
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') fail("'", name, "' begins with ~, but HOME is not set");
  return home + name.substr(1);
}

Path without_last_slash(const Path& path) {
  return path.has_filename() || !path.has_relative_path() ? path : path.parent_path();
}

Path followed(Path path) {
  std::error_code error;
  for (int links = 0; links < 40 && fs::is_symlink(path, error); ++links)
    path = path.parent_path() / fs::read_symlink(path, error);
  return path;
}

InputFile::InputFile(const Path& path) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail("cannot be opened: ", last_error());
  struct stat facts {};
  fstat(descriptor_, &facts);
  size_ = facts.st_size;
  if (!S_ISREG(facts.st_mode)) {
    close(descriptor_);
    fail(S_ISDIR(facts.st_mode) ? "is a folder, not a file" : "is not a regular file");
  }
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(std::uint64_t offset, void* to, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t got =
        pread(descriptor_, static_cast<char*>(to) + done, bytes - done, static_cast<off_t>(offset + done));
    if (got == 0) fail("is cut off: it ends after ", size_, " bytes, but needs ", offset + bytes);
    if (got < 0 && errno != EINTR) fail("cannot be read: ", last_error());
    done += std::max<ssize_t>(got, 0);
  }
}

std::string InputFile::peek(std::uint64_t offset, std::size_t bytes) const {
  std::string result(std::min<std::uint64_t>(bytes, size_ - std::min(offset, size_)), '\0');
  if (!result.empty()) read(offset, result.data(), result.size());
  return result;
}

OutputFile::OutputFile(const Path& path) : given_(path), path_(path) {
  if (is_stream(path)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    path_ = followed(path);
    std::error_code ignored;  // opening the file names the cause
    fs::create_directories(path_.parent_path(), ignored);
    draft_ = std::make_unique<HiddenFile>(path_);
    descriptor_ =
        open(draft_->path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists(path_, ignored) ? 0600 : 0666);
  }
  if (descriptor_ < 0) fail("cannot be written: ", last_error());
  if (draft_) copy_access(path_, descriptor_, S_IRUSR | S_IWUSR);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void copy_access(const Path& from, int descriptor, unsigned also) {
  struct stat old {};
  if (stat(from.c_str(), &old) != 0) return;
  // Where the group cannot be kept, ours gets no more than all others have.
  const bool same_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 || fchown(descriptor, -1, old.st_gid) == 0;
  const mode_t mode = same_group ? old.st_mode : (old.st_mode & ~S_IRWXG) | (old.st_mode & S_IRWXO) << 3;
  fchmod(descriptor, (mode & (S_ISDIR(mode) ? S_ISGID | 0777 : 0777)) | also);
}

const Path& OutputFile::draft() const {
  if (!draft_) fail("cannot be written: this format needs a regular file");
  return draft_->path;
}

bool OutputFile::take_over(const HiddenFile& hidden) {
  if (!is_free_to_change(hidden.path) || rename(hidden.path.c_str(), draft().c_str()) != 0) return false;
  close(std::exchange(descriptor_, open(draft().c_str(), O_WRONLY | O_CLOEXEC)));
  if (descriptor_ < 0) fail("cannot be written: ", last_error());
  return true;
}

std::unique_ptr<HiddenFile> OutputFile::keep_old(const FileStamp& expected) const {
  if (!draft_) return nullptr;
  auto hidden = std::make_unique<HiddenFile>(path_);
  // A file that the user has linked elsewhere must not change.
  std::error_code ignored;
  const bool kept = link(path_.c_str(), hidden->path.c_str()) == 0 && fs::hard_link_count(hidden->path, ignored) == 2 &&
                    stamp_of(hidden->path) == expected;
  return kept ? std::move(hidden) : nullptr;
}

void OutputFile::seek(std::uint64_t offset) {
  if (lseek(descriptor_, static_cast<off_t>(written_ = offset), SEEK_SET) < 0)
    fail("cannot be written: ", last_error());
}

void OutputFile::cut(std::uint64_t offset) {
  if (ftruncate(descriptor_, static_cast<off_t>(offset)) != 0) fail("cannot be written: ", last_error());
  seek(offset);
}

FileStamp OutputFile::stamp() const {
  struct stat facts {};
  fstat(descriptor_, &facts);
  return stamp_from(facts);
}

void OutputFile::write(std::string_view bytes) {
  write_all(descriptor_, std::exchange(written_, written_ + bytes.size()), bytes);
}

void OutputFile::flush() const { synchronise(descriptor_); }

void OutputFile::commit() {
  if (!draft_) return;
  copy_access(path_, descriptor_, 0);
  synchronise(descriptor_);
  if (rename(draft_->path.c_str(), path_.c_str()) != 0) fail("cannot be written: ", last_error());
  draft_ = nullptr;
}

FilePart::FilePart(const Path& draft, std::uint64_t offset) : descriptor_(open_shared(draft)), offset_(offset) {
  if (descriptor_ < 0)
    fail("cannot be written: ", errno == ENOENT ? "its folder is not shared by all ranks" : last_error());
  lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET);
}

FilePart::FilePart(const Path& added)
    : descriptor_(open(added.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail("cannot be written: ", last_error());
}

FilePart::~FilePart() { close(descriptor_); }

void FilePart::write(std::string_view bytes) {
  write_all(descriptor_, std::exchange(offset_, offset_ + bytes.size()), bytes);
}

void FilePart::finish() const { synchronise(descriptor_); }

bool needs_writers_in_turn(const Path& path) {
  constexpr std::uint32_t cifs = 0xff534d42, smb2 = 0xfe534d42, fuse = 0x65735546;  // older kernels' headers lack them
  const std::uint32_t kind = file_system_of(path);
  return kind == cifs || kind == smb2 || kind == fuse || kind == V9FS_MAGIC;
}

bool is_stream(const Path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

void require_writable(const Path& path) {
  if (is_stream(path)) return;
  std::error_code error;
  if (path.filename().empty() || fs::is_directory(path, error)) fail("is a folder, not a file");
  require_folder_takes(path);
}

void require_folder_takes(const Path& path) {
  std::error_code error;
  if (path.filename().native().size() > 255) fail("has a name of over 255 bytes");
  Path folder = fs::absolute(followed(path), error).parent_path();
  while (!fs::exists(fs::symlink_status(folder, error)) && folder.has_relative_path()) folder = folder.parent_path();
  if (!fs::is_directory(folder, error)) fail("cannot be written: '", folder.string(), "' is not a folder");
  if (access(folder.c_str(), W_OK | X_OK) != 0) fail("cannot be written in '", folder.string(), "': ", last_error());
  // Permissions do not bind root, and some file systems take no files at all.
  const HiddenFile probe(folder / "probe");
  const int descriptor = open(probe.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0) fail("cannot be written in '", folder.string(), "': ", last_error());
  close(descriptor);
}

}  // namespace tessella::detail
