#include "tessella/io/detail/format.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {

const std::vector<Format>& formats() {
  static const std::vector<Format> all{npy_format(), tiff_format()};
  return all;
}

const Format& format_of(const Path& path, const std::string& name) {
  const std::string extension = lower_case(path.extension().string());
  const std::string wanted = name.empty() ? extension : "." + lower_case(name);
  std::vector<std::string> known;
  for (const Format& format : formats()) {
    if ("." + format.name == wanted || std::count(format.extensions.begin(), format.extensions.end(), wanted) > 0)
      return format;
    if (name.empty()) known.insert(known.end(), format.extensions.begin(), format.extensions.end());
    if (!name.empty()) known.push_back(format.name);
  }
  if (!name.empty()) fail("has the unknown format '", name, "'; the formats are ", joined(known));
  fail(extension.empty() ? "has no extension" : "has an unknown extension", "; tessella knows ", joined(known));
}

void set_shape(FileInfo& info, const std::vector<std::uint64_t>& lengths) {
  std::vector<std::string> words;
  double cells = 1;
  for (const std::uint64_t length : lengths) {
    words.push_back(text(length));
    cells *= static_cast<double>(length);
  }
  const std::string has = "holds an array of shape (" + joined(words) + ")";
  if (lengths.empty() || lengths.size() > 3) fail(has, ", but a field has 1 to 3 axes");
  if (cells == 0) fail(has, ", which has no cells");
  if (cells > 0x1p56)
    fail(has, ", which needs ", bytes_text(cells * size_of(info.type)), ": more than any machine has");
  info.rank = static_cast<int>(lengths.size());
  info.shape = {1, 1, 1};
  std::copy(lengths.begin(), lengths.end(), info.shape.values + 3 - info.rank);
}

void require_cells(const InputFile& file, const FileInfo& info, std::uint64_t offset) {
  const std::uint64_t needed = static_cast<std::uint64_t>(volume(info.shape)) * size_of(info.type);
  const std::uint64_t held = file.size() - std::min(offset, file.size());
  if (held < needed) {
    fail("is cut off: ", type_name(info.type), " of shape ", shape_text(info.shape, info.rank), " needs ", needed,
         " bytes, but it has ", held);
  }
}

void read_plain_cells(const InputFile& file, Type type, const PlainCells& cells, Transfer& to) {
  std::uint64_t offset = cells.offset;
  for (const Box3 slab : to.slabs(size_of(type), cells.order)) {
    to.put(cells.order.inverse()(slab), type, cells.order, [&](const Array& piece) {
      file.read(offset, piece.data, piece.bytes());
      settle_cells(piece, cells.big_endian);
      offset += piece.bytes();
    });
  }
}

void write_plain_cells(OutputFile& file, Transfer& from) {
  for (const Box3 slab : from.slabs(size_of(from.array().type))) {
    const Array piece = from.get(slab);
    file.write({static_cast<const char*>(piece.data), piece.bytes()});
  }
}

}  // namespace tessella::detail
