#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/plain_cells.hpp"

// Cells in row-major order, and nothing else.

namespace tessella::detail {
namespace {

class RawReader final : public PlainReader {
 public:
  RawReader(const Path& path, const ReadOptions& options) {
    const std::uint64_t size = InputFile(path).size();
    if (options.shape.empty() || !options.type) fail("holds raw bytes, so the field needs 'shape' and 'type'");
    info.type = *options.type;
    set_shape(info, options.shape);
    if (size == options.skip_bytes + info.bytes()) {
      locate(path, {.offset = options.skip_bytes, .form = {.big_endian = options.big_endian}}, options);
      return;
    }
    fail(size < options.skip_bytes + info.bytes() ? "is cut off, or its shape or type is wrong"
                                                  : "is longer than its shape and type say",
         ": it has ", size, " bytes, but ", type_name(info.type), " of shape ", shape_text(info.shape, info.rank),
         options.skip_bytes > 0 ? text(" after ", options.skip_bytes, " skipped bytes") : "", " needs ",
         options.skip_bytes + info.bytes());
  }
};

void write_raw(OutputFile& file, Transfer& from, const Written& /*written*/) {
  write_plain_cells([&](std::string_view bytes) { file.write(bytes); }, from);
}

std::optional<PartWriter> raw_in_parts(const FileInfo& info, const Written& /*written*/) {
  return parts_behind("", info.shape);
}

}  // namespace

Format raw_format() {
  return {"raw", {".raw", ".bin"}, {"byte_order", "skip_bytes"}, open_as<RawReader>, write_raw, nullptr, raw_in_parts};
}

}  // namespace tessella::detail
