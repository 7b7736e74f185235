#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tessella::detail {

using Path = std::filesystem::path;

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
class OutputFile {
 public:
  explicit OutputFile(const Path& path);
  OutputFile(const OutputFile&) = delete;
  ~OutputFile();

  const Path& path() const { return given_; }
  /// For libraries that open files themselves. Throws if the path is a device or a pipe.
  const Path& draft() const;
  /// Makes that hidden file the draft, if there is one.
  bool take_over(const Path& hidden);
  /// Gives the file that `commit` will replace a hidden name too. Empty where that cannot be done.
  Path keep_old() const;
  void write(std::string_view bytes);
  /// Waits until the draft is on the disk, where other nodes see it.
  void flush() const;
  void commit();

 private:
  Path given_;
  Path path_;  ///< where links lead
  Path draft_;
  int descriptor_ = -1;
  std::uint64_t written_ = 0;
};

/// A draft that another process has made, for writing a part of it.
class FilePart {
 public:
  FilePart(const Path& draft, std::uint64_t offset);
  FilePart(const FilePart&) = delete;
  ~FilePart();

  void write(std::string_view bytes);
  /// Waits until the part is on the disk.
  void finish() const;

 private:
  int descriptor_;
  std::uint64_t offset_;
};

/// A device or a pipe, such as /dev/stdout, is written to and not replaced.
bool is_stream(const Path& path);
/// Throws unless a file could be written there, with the folders that it needs. Changes nothing.
void require_writable(const Path& path);
void write_text(const Path& path, std::string_view content);

}  // namespace tessella::detail
