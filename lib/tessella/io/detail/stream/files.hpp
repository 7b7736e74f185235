#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "tessella/io/detail/stream/hidden_files.hpp"

namespace tessella::detail {

using Path = std::filesystem::path;

/// Tells a file from others, and from itself after a change. All zero for one that is missing.
struct FileStamp {
  std::uint64_t device = 0, inode = 0, size = 0, changed = 0;

  friend auto operator<=>(const FileStamp&, const FileStamp&) = default;
};
FileStamp stamp_of(const Path& path);

/// Errors from these classes do not repeat the path: their callers put it in front.
class InputFile {
 public:
  explicit InputFile(const Path& path);
  InputFile(const InputFile&) = delete;
  ~InputFile();

  std::uint64_t size() const { return size_; }
  /// Throws if the file ends first.
  void read(std::uint64_t offset, void* to, std::size_t bytes) const;
  /// Up to `bytes` bytes.
  std::string peek(std::uint64_t offset, std::size_t bytes) const;

 private:
  int descriptor_;
  std::uint64_t size_ = 0;
};

/// A file that appears whole or not at all: it is written under a hidden name, and renamed once it is on the disk.
/// From the start it has the owners and the mode of the file that it will replace.
class OutputFile {
 public:
  explicit OutputFile(const Path& path);
  OutputFile(const OutputFile&) = delete;
  ~OutputFile();

  const Path& path() const { return given_; }
  /// For libraries that open files themselves. Throws if the path is a device or a pipe.
  const Path& draft() const;
  /// Makes that hidden file the draft, if it can.
  bool take_over(const HiddenFile& hidden);
  /// Gives the file that `commit` will replace a hidden name too. Null unless it has that stamp, and no other name.
  std::unique_ptr<HiddenFile> keep_old(const FileStamp& expected) const;
  void write(std::string_view bytes);
  /// Where the next bytes go.
  std::uint64_t position() const { return written_; }
  void seek(std::uint64_t offset);
  /// Drops all from that offset on, and goes on there.
  void cut(std::uint64_t offset);
  FileStamp stamp() const;
  /// Waits until the draft is on the disk, where other nodes see it.
  void flush() const;
  void commit();

 private:
  Path given_;
  Path path_;  ///< where links lead
  std::unique_ptr<HiddenFile> draft_;
  int descriptor_ = -1;
  std::uint64_t written_ = 0;
};

/// A draft that another process has made, for writing a part of it; or a new file in a folder's draft.
class FilePart {
 public:
  explicit FilePart(const Path& added);
  FilePart(const Path& draft, std::uint64_t offset);
  FilePart(const FilePart&) = delete;
  ~FilePart();

  void write(std::string_view bytes);
  /// Waits until the part is on the disk.
  void finish() const;

 private:
  int descriptor_;
  std::uint64_t offset_ = 0;
};

/// Gives an open file the owners and the mode of another, if that exists, and `also` these permissions.
void copy_access(const Path& from, int descriptor, unsigned also);
/// An NFS client remembers that a name was missing until its folder is opened again.
void refresh_folders_of(const Path& path);
/// With the home folder for a leading ~.
Path with_home(const std::string& name);
/// "a.zarr" for "a.zarr/", as a shell completes it.
Path without_last_slash(const Path& path);
/// Where a link leads, even to a file that is missing.
Path followed(Path path);
/// Whether the file is on a mount, such as SMB or sshfs, whose clients may overwrite each other's parts of a page.
bool needs_writers_in_turn(const Path& path);
/// A device or a pipe, such as /dev/stdout, is written to and not replaced.
bool is_stream(const Path& path);
/// Throws unless a file could be written there, with the folders that it needs. Changes nothing.
void require_writable(const Path& path);
/// The same, whatever has that name now.
void require_folder_takes(const Path& path);

}  // namespace tessella::detail
