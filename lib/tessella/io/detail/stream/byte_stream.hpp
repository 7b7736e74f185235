#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "tessella/core/detail/exec/space.hpp"
#include "tessella/io/detail/stream/files.hpp"

namespace tessella::detail {

enum class Coding { plain, gzip, zlib };

inline Coding gzip_if(bool compressed) { return compressed ? Coding::gzip : Coding::plain; }
inline bool has_gzip_at(const InputFile& file, std::uint64_t offset) { return file.peek(offset, 2) == "\x1f\x8b"; }

/// A file's bytes from an offset on, inflated if they are compressed.
class ByteStream {
 public:
  ByteStream(const InputFile& file, std::uint64_t offset, Coding coding = Coding::plain);
  /// Bytes from elsewhere. `source` fills the memory that it is given, or throws.
  explicit ByteStream(std::function<void(void*, std::size_t)> source);
  ByteStream(const ByteStream&) = delete;
  ~ByteStream();

  /// Throws if the bytes end first.
  void read(void* to, std::size_t bytes);
  /// The same. A host space's threads share the work, most of which is the first touch of the memory.
  void read(void* to, std::size_t bytes, const Space& space);
  void skip(std::uint64_t bytes);
  /// Reads on to the end of a compressed stream, where its checksum is.
  void finish();
  /// Reads all the rest of a compressed stream, and returns its length.
  std::uint64_t count_rest();

 private:
  struct Inflater;
  /// Returns the bytes made, which are fewer only at the stream's end.
  std::size_t inflate_into(void* to, std::size_t bytes);

  const InputFile* file_ = nullptr;
  std::uint64_t offset_ = 0;
  std::unique_ptr<Inflater> inflater_;
  std::function<void(void*, std::size_t)> source_;
};

/// Throws unless that part of the file is a sound zlib stream. `inflated` is what it probably holds, which saves work.
void verify_zlib(const InputFile& file, std::uint64_t offset, std::uint64_t bytes,
                 std::span<const std::uint8_t> inflated);

/// Of zlib, from 1 to 9. Higher levels gain little on measured data, and take several times as long.
inline constexpr int compression_level = 3;

using ByteSink = std::function<void(std::string_view)>;

/// Writes what `produce` gives to its sink.
void write_bytes(OutputFile& file, Coding coding, const std::function<void(const ByteSink&)>& produce);

}  // namespace tessella::detail
