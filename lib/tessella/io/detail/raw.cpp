#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"

// Cells in row-major order, and nothing else.

namespace tessella::detail {
namespace {

class RawReader final : public Reader {
 public:
  RawReader(const Path& path, const ReadOptions& options) : file_(path), options_(options) {
    if (options.shape.empty() || !options.type) fail("holds raw bytes, so the field needs 'shape' and 'type'");
    info.type = *options.type;
    set_shape(info, options.shape);
    part_axis = outermost_axis(info.shape, {});
    if (file_.size() == options.skip_bytes + info.bytes()) return;
    fail(file_.size() < options.skip_bytes + info.bytes() ? "is cut off, or its shape or type is wrong"
                                                          : "is longer than its shape and type say",
         ": it has ", file_.size(), " bytes, but ", type_name(info.type), " of shape ",
         shape_text(info.shape, info.rank),
         options.skip_bytes > 0 ? text(" after ", options.skip_bytes, " skipped bytes") : "", " needs ",
         options.skip_bytes + info.bytes());
  }

  void read(Transfer& to) override {
    ByteStream stream(file_, options_.skip_bytes + cells_before(to.array().box, info.shape) * size_of(info.type));
    read_plain_cells(stream, info.type, {.big_endian = options_.big_endian}, to);
  }

 private:
  InputFile file_;
  ReadOptions options_;
};

void write_raw(OutputFile& file, Transfer& from, const Written& /*written*/) {
  write_plain_cells([&](std::string_view bytes) { file.write(bytes); }, from);
}

std::optional<PartWriter> raw_in_parts(const FileInfo& info, const Written& /*written*/) {
  return PartWriter{[](OutputFile&) { return 0; }, std::bind_front(write_plain_part, info.shape)};
}

}  // namespace

Format raw_format() {
  return {"raw", {".raw", ".bin"}, {"byte_order", "skip_bytes"}, open_as<RawReader>, write_raw, nullptr, raw_in_parts};
}

}  // namespace tessella::detail
