#include "tessella/io/detail/zarr/codecs.hpp"

#include <blosc.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <utility>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail::zarr {
namespace {

constexpr auto crc_tables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0x82f63b78 : 0);
      table[byte] = crc;
    }
  }
  return tables;
}();

/// Castagnoli's polynomial, by slicing-by-8 (Kounavis and Berry, 2005).
std::uint32_t crc32c(Bytes bytes) {
  std::uint32_t crc = ~0U;
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    const std::uint64_t before = std::exchange(crc, 0);
    for (int i = 0; i < 8; ++i) crc ^= crc_tables[7 - i][(std::to_integer<unsigned>(bytes[i]) ^ before >> 8 * i) & 255];
  }
  for (const std::byte byte : bytes) crc = crc >> 8 ^ crc_tables[0][(crc ^ std::to_integer<unsigned>(byte)) & 255];
  return ~crc;
}

std::size_t unpack_blosc(Bytes from, Bytes to) {
  std::size_t bytes = 0;
  if (blosc_cbuffer_validate(from.data(), from.size(), &bytes) != 0 || bytes > to.size())
    fail("is cut off or damaged: its blosc header does not fit it");
  const int made = blosc_decompress_ctx(from.data(), to.data(), bytes, 1);
  if (made < 0) fail("is damaged, or has a compressor that this blosc lacks: error ", made);
  return made;
}

/// A zlib or a gzip stream.
std::size_t unpack_deflate(Bytes from, Bytes to) {
  z_stream stream{};
  if (inflateInit2(&stream, 32 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(from.data());
  stream.avail_in = static_cast<uInt>(from.size());
  stream.next_out = reinterpret_cast<Bytef*>(to.data());
  stream.avail_out = static_cast<uInt>(to.size());
  int status = inflate(&stream, Z_FINISH);
  while (status == Z_STREAM_END && stream.avail_in > 0 && inflateReset(&stream) == Z_OK)
    status = inflate(&stream, Z_FINISH);
  if (status != Z_STREAM_END)
    fail("is cut off or damaged: ", stream.msg != nullptr ? stream.msg : "it cannot be inflated");
  return to.size() - stream.avail_out;
}

}  // namespace

Bytes Scratch::take(std::size_t bytes) {
  if (bytes > size_) {
    memory_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    size_ = bytes;
  }
  return {memory_.get(), bytes};
}

Bytes without_checksum(Bytes bytes) {
  if (bytes.size() < 4) fail("is cut off");
  const Bytes rest = bytes.first(bytes.size() - 4);
  std::uint32_t noted = 0;
  for (int i = 0; i < 4; ++i) noted |= std::to_integer<std::uint32_t>(bytes[rest.size() + i]) << 8 * i;
  if (noted != crc32c(rest)) fail("is cut off or damaged: its crc32c checksum is wrong");
  return rest;
}

Coder::Coder() : decoder_(nullptr, ZSTD_freeDCtx), encoder_(nullptr, ZSTD_freeCCtx) {}

std::size_t Coder::unpack(Codec codec, Bytes from, Bytes to) {
  if (codec == Codec::blosc) return unpack_blosc(from, to);
  if (codec == Codec::deflate) return unpack_deflate(from, to);
  if (!decoder_) decoder_.reset(ZSTD_createDCtx());
  if (!decoder_) throw std::bad_alloc();
  const std::size_t made = ZSTD_decompressDCtx(decoder_.get(), to.data(), to.size(), from.data(), from.size());
  if (ZSTD_isError(made) != 0) fail("is cut off or damaged: zstd says: ", ZSTD_getErrorName(made));
  return made;
}

Bytes Coder::decode(const std::vector<Codec>& codecs, Bytes stored, std::size_t expected) {
  int unpacked = 0;
  for (auto codec = codecs.rbegin(); codec != codecs.rend(); ++codec) {
    if (*codec == Codec::crc32c) {
      stored = without_checksum(stored);
    } else {
      const Bytes to = buffers_[unpacked++ % 2].take(encoded_bound(expected));
      stored = to.first(unpack(*codec, stored, to));
    }
  }
  if (stored.size() != expected)
    fail("is cut off or damaged: it holds ", stored.size(), " bytes, but its cells need ", expected);
  return stored;
}

Bytes Coder::encode(Bytes plain) {
  if (!encoder_) encoder_.reset(ZSTD_createCCtx());
  if (!encoder_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(encoder_.get(), ZSTD_c_compressionLevel, zstd_level);
  ZSTD_CCtx_setParameter(encoder_.get(), ZSTD_c_checksumFlag, 1);
  const Bytes to = buffers_[0].take(ZSTD_compressBound(plain.size()));
  const std::size_t made = ZSTD_compress2(encoder_.get(), to.data(), to.size(), plain.data(), plain.size());
  if (ZSTD_isError(made) != 0) fail("cannot be written: zstd says: ", ZSTD_getErrorName(made));
  return to.first(made);
}

}  // namespace tessella::detail::zarr
