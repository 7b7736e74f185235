#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

// Zarr's codecs from bytes to bytes.
namespace tessella::detail::zarr {

enum class Codec : std::uint8_t { blosc, zstd, deflate, crc32c };

using Bytes = std::span<std::byte>;

/// Memory that only grows, and is not initialised.
class Scratch {
 public:
  Bytes take(std::size_t bytes);

 private:
  std::unique_ptr<std::byte[]> memory_;
  std::size_t size_ = 0;
};

/// The most bytes that sound codecs make of so many.
inline std::size_t encoded_bound(std::size_t bytes) { return bytes + bytes / 8 + 4096; }

/// One thread's. What it returns lasts until its next call. Errors go on from a chunk's name.
class Coder {
 public:
  Coder();

  /// Undoes the codecs, which are in the order of writing. Throws unless that gives `expected` bytes.
  Bytes decode(const std::vector<Codec>& codecs, Bytes stored, std::size_t expected);
  /// By zstd, with its checksum.
  Bytes encode(Bytes plain);

  static constexpr int zstd_level = 1;

 private:
  std::size_t unpack(Codec codec, Bytes from, Bytes to);

  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> decoder_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> encoder_;
  Scratch buffers_[2];
};

/// The bytes before their last four, which must be their CRC-32C.
Bytes without_checksum(Bytes bytes);

}  // namespace tessella::detail::zarr
