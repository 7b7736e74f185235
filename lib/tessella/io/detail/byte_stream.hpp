#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "tessella/core/detail/space.hpp"
#include "tessella/io/detail/files.hpp"

namespace tessella::detail {

/// A file's bytes from an offset on, inflated if they are compressed.
class ByteStream {
 public:
  enum class Coding { plain, deflate, gzip };

  ByteStream(const InputFile& file, std::uint64_t offset, Coding coding = Coding::plain);
  ByteStream(const ByteStream&) = delete;
  ~ByteStream();

  /// Throws if the bytes end first.
  void read(void* to, std::size_t bytes);
  /// The same. A host space's threads share the work, most of which is the first touch of the memory.
  void read(void* to, std::size_t bytes, const Space& space);
  void skip(std::uint64_t bytes);
  /// Reads on to the end of a compressed stream, where its checksum is.
  void finish();

  /// Sums what is read from now on.
  void keep_checksum() { sums_ = true; }
  std::uint32_t checksum() const { return checksum_; }

 private:
  struct Inflater;
  /// Returns the bytes made, which are fewer only at the stream's end.
  std::size_t inflate_into(void* to, std::size_t bytes);

  const InputFile& file_;
  std::uint64_t offset_;
  std::unique_ptr<Inflater> inflater_;
  bool sums_ = false;
  std::uint32_t checksum_ = 0;
};

/// Of zlib, from 1 to 9. Higher levels gain little on measured data, and take several times as long.
inline constexpr int compression_level = 3;

using ByteSink = std::function<void(std::string_view)>;

/// CRC-32, as zip files have it.
std::uint32_t extend_checksum(std::uint32_t checksum, std::string_view bytes);

/// Writes what `produce` gives to its sink, as a gzip stream if `compress`.
void write_bytes(OutputFile& file, bool compress, const std::function<void(const ByteSink&)>& produce);

}  // namespace tessella::detail
