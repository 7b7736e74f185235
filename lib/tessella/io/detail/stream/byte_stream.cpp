#include "tessella/io/detail/stream/byte_stream.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{1} << 18;
/// zlib counts in 32 bits.
constexpr std::size_t most_at_once = std::size_t{1} << 30;

int window_of(Coding coding) { return coding == Coding::gzip ? 16 + MAX_WBITS : MAX_WBITS; }

}  // namespace

struct ByteStream::Inflater {
  z_stream stream{};
  std::string input;
  bool has_members = false;
  bool ended = false;
};

ByteStream::ByteStream(const InputFile& file, std::uint64_t offset, Coding coding) : file_(&file), offset_(offset) {
  if (coding == Coding::plain) return;
  inflater_ = std::make_unique<Inflater>();
  inflater_->has_members = coding == Coding::gzip;
  if (inflateInit2(&inflater_->stream, window_of(coding)) != Z_OK) throw std::bad_alloc();
}

ByteStream::ByteStream(std::function<void(void*, std::size_t)> source) : source_(std::move(source)) {}

ByteStream::~ByteStream() {
  if (inflater_) inflateEnd(&inflater_->stream);
}

std::size_t ByteStream::inflate_into(void* to, std::size_t bytes) {
  auto& [stream, input, has_members, ended] = *inflater_;
  std::size_t done = 0;
  while (done < bytes && !ended) {
    if (stream.avail_in == 0) {
      input = file_->peek(offset_, buffer_bytes);
      offset_ += input.size();
      stream.next_in = reinterpret_cast<const Bytef*>(input.data());
      stream.avail_in = static_cast<uInt>(input.size());
    }
    const auto capacity = static_cast<uInt>(std::min(bytes - done, most_at_once));
    stream.next_out = static_cast<Bytef*>(to) + done;
    stream.avail_out = capacity;
    const int status = inflate(&stream, Z_NO_FLUSH);
    done += capacity - stream.avail_out;
    if (status == Z_BUF_ERROR) fail("is cut off in its compressed data");
    if (status != Z_OK && status != Z_STREAM_END)
      fail("is damaged in its compressed data: ", stream.msg != nullptr ? stream.msg : "it cannot be inflated");
    // Parallel compressors write one gzip member after the other.
    if (status == Z_STREAM_END)
      ended = !has_members || !has_gzip_at(*file_, offset_ - stream.avail_in) || inflateReset(&stream) != Z_OK;
  }
  return done;
}

void ByteStream::read(void* to, std::size_t bytes) {
  if (source_) return source_(to, bytes);
  if (!inflater_) {
    file_->read(offset_, to, bytes);
    offset_ += bytes;
  } else if (inflate_into(to, bytes) < bytes) {
    fail("is cut off or inconsistent: its compressed data ends before its cells do");
  }
}

void ByteStream::read(void* to, std::size_t bytes, const Space& space) {
  constexpr Index tile_bytes = Index{2} << 20;
  if (inflater_ || source_ || space.on_device() || !space.can_run() || bytes <= tile_bytes) return read(to, bytes);
  std::atomic<bool> failed = false;
  space.for_tiles("tessella::read", {{}, {1, 1, static_cast<Index>(bytes)}}, {1, 1, tile_bytes},
                  [&](const Box3& part, int) {
                    try {
                      file_->read(offset_ + part.begin[2], static_cast<std::byte*>(to) + part.begin[2], part.extent(2));
                    } catch (const Error&) {
                      failed = true;
                    }
                  });
  if (failed) return read(to, bytes);  // which names the cause
  offset_ += bytes;
}

void ByteStream::skip(std::uint64_t bytes) {
  if (!inflater_ && !source_) return void(offset_ += bytes);
  std::vector<char> unused(std::min<std::uint64_t>(bytes, buffer_bytes));
  for (; bytes > 0; bytes -= std::min<std::uint64_t>(bytes, unused.size()))
    read(unused.data(), std::min<std::uint64_t>(bytes, unused.size()));
}

void ByteStream::finish() {
  if (char extra = 0; inflater_ && inflate_into(&extra, 1) > 0)
    fail("is inconsistent: its compressed data goes on after its cells");
}

std::uint64_t ByteStream::count_rest() {
  std::vector<char> unused(buffer_bytes);
  std::uint64_t bytes = 0;
  while (const std::size_t more = inflate_into(unused.data(), unused.size())) bytes += more;
  return bytes;
}

void verify_zlib(const InputFile& file, std::uint64_t offset, std::uint64_t bytes,
                 std::span<const std::uint8_t> inflated) {
  uLong noted = 0;  // the stream ends with its Adler-32, most significant byte first
  for (const unsigned char byte : file.peek(offset + bytes - std::min<std::uint64_t>(bytes, 4), 4))
    noted = noted << 8 | byte;
  if (noted != adler32_z(1, inflated.data(), inflated.size())) ByteStream(file, offset, Coding::zlib).count_rest();
}

void write_bytes(OutputFile& file, Coding coding, const std::function<void(const ByteSink&)>& produce) {
  if (coding == Coding::plain) return produce([&](std::string_view bytes) { file.write(bytes); });
  z_stream stream{};
  if (deflateInit2(&stream, compression_level, Z_DEFLATED, window_of(coding), 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, deflateEnd);
  std::vector<char> output(buffer_bytes);
  const auto take = [&](std::string_view bytes, int flush) {
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    do {
      stream.next_out = reinterpret_cast<Bytef*>(output.data());
      stream.avail_out = static_cast<uInt>(output.size());
      deflate(&stream, flush);
      file.write({output.data(), output.size() - stream.avail_out});
    } while (stream.avail_out == 0);
  };
  produce([&](std::string_view bytes) {
    for (std::size_t done = 0; done < bytes.size(); done += most_at_once)
      take(bytes.substr(done, most_at_once), Z_NO_FLUSH);
  });
  take({}, Z_FINISH);
}

}  // namespace tessella::detail
