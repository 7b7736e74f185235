#include "tessella/io/detail/plain_cells.hpp"

#include <algorithm>
#include <cstring>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

constexpr Index window_bytes = Index{1} << 20;
/// Deflate's best.
constexpr std::uint64_t greatest_ratio = 1032;

/// A gzip member ends with its inflated length modulo 2^32, least significant byte first.
bool ends_with_length(const InputFile& file, std::uint64_t length) {
  std::string expected;
  for (int byte = 0; byte < 4; ++byte) expected += static_cast<char>(length >> 8 * byte);
  return file.peek(file.size() - lesser<std::uint64_t>(4, file.size()), 4) == expected;
}

}  // namespace

void StoredCells::choose(const ReadOptions& options, const Index3& shape, Index frames, Index channels,
                         bool interleaved) {
  const Index cells = volume(shape);
  if (static_cast<double>(cells) * static_cast<double>(frames) * static_cast<double>(channels) > 0x1p56)
    fail("is damaged: it claims ", frames, " frames of ", channels, " channels, which is more than any file holds");
  count = cells * channels * frames;
  first = choose_index(options, "frame", frames) * cells * channels;
  first += choose_index(options, "channel", channels) * (interleaved ? 1 : cells);
  if (interleaved) stride = {shape[1] * shape[2] * channels, shape[2] * channels, channels};
}

std::uint64_t PlainReader::locate(const Path& path, const StoredCells& cells, const ReadOptions& options) {
  file_ = std::make_shared<const InputFile>(path);
  stamp_ = stamp_of(path);
  cells_ = cells;
  if (cells_.count == 0) cells_.count = volume(info.shape);
  if (cells_.stride == Index3{})
    cells_.stride = packed_array(nullptr, info.type, 3, {{}, info.shape}, cells.form.order).stride;
  const bool compressed = cells.coding != Coding::plain;
  bookmark_ = compressed && options.bookmark ? options.bookmark : std::make_shared<Bookmark>();
  reads_boxes = true;
  if (compressed) return inflated_spare();
  part_axis = outermost_axis(info.shape, cells.form.order);
  const std::uint64_t held = file_->size() - lesser(cells.offset, file_->size());
  if (held >= end()) return held - end();
  if (end() == info.bytes()) require_cells(info, held);
  fail("is cut off: its header describes ", end(), " bytes of cells, but it has ", held);
}

void PlainReader::warn_of_spare(std::uint64_t bytes) {
  if (bytes > 0) warnings.push_back(text("has ", bytes, " more bytes than its header describes"));
}

std::uint64_t PlainReader::inflated_spare() {
  const std::uint64_t held = file_->size() - lesser(cells_.offset, file_->size());
  if (end() / greatest_ratio > held)
    fail("is cut off: its header describes ", end(), " bytes, which its ", held, " compressed ones cannot hold");
  if (cells_.coding != Coding::gzip || bookmark_->verified == stamp_ || ends_with_length(*file_, end())) return 0;
  // Only inflating tells the length of several members.
  const std::uint64_t length = ByteStream(*file_, cells_.offset, cells_.coding).count_rest();
  if (length < end()) fail("is cut off: its header describes ", end(), " bytes, but its compressed data has ", length);
  *bookmark_ = {stamp_};
  return length - end();
}

void PlainReader::read_run(Index first, Index count, void* to, const Space& space) {
  Bookmark& at = *bookmark_;
  const std::uint64_t start = cells_.skipped + static_cast<std::uint64_t>(first) * cell_bytes();
  if (!at.stream || at.position > start) {
    at.stream = std::make_unique<ByteStream>(*file_, cells_.offset, cells_.coding);
    at.file = file_;
    at.position = 0;
  }
  at.stream->skip(start - at.position);
  at.stream->read(to, count * cell_bytes(), space);
  at.position = start + count * cell_bytes();
}

void PlainReader::gather(const Array& cells, const Space& space) {
  const Index3 stride = cells_.form.order(cells_.stride);
  const auto place_of = [&](const Index3& cell) { return cells_.first + dot(cell, stride); };
  const auto span_of = [&](const Box3& box) { return dot(box.extents() - Index3{1, 1, 1}, stride) + 1; };
  if (span_of(cells.box) == cells.box.size())
    return read_run(place_of(cells.box.begin), cells.box.size(), cells.data, space);

  // Short gaps are read along with the cells.
  const Index size = cell_bytes();
  const Index most = window_bytes / size;
  const bool joins_rows = (stride[1] - cells.box.extent(2) * stride[2]) * size < 4096;
  std::vector<std::byte> window;
  for (const Box3 part : Tiles<3>(cells.box, {1, joins_rows ? most / stride[1] : 1, most / stride[2]})) {
    window.resize(span_of(part) * size);
    read_run(place_of(part.begin), span_of(part), window.data(), space);
    const Index run = stride[2] == 1 ? part.extent(2) : 1;
    each_row(part, [&](Index3 cell) {
      for (; cell[2] < part.end[2]; cell[2] += run)
        std::memcpy(cells.address(cell), &window[(place_of(cell) - place_of(part.begin)) * size], run * size);
    });
  }
}

void PlainReader::read(Transfer& to) {
  const bool verifies = cells_.coding != Coding::plain && bookmark_->verified != stamp_;
  if (verifies) *bookmark_ = {};
  put_plain_cells(to, info.type, cells_.form, [&](const Array& cells) { gather(cells, to.space()); });
  if (!verifies) return;
  bookmark_->stream->skip(end() - bookmark_->position);
  bookmark_->stream->finish();
  *bookmark_ = {stamp_};
}

void require_cells(const FileInfo& info, std::uint64_t held) {
  if (held < info.bytes())
    fail("is cut off: ", type_name(info.type), " of shape ", shape_text(info.shape, info.rank), " needs ", info.bytes(),
         " bytes, but it has ", held);
}

void put_plain_cells(Transfer& to, Type type, const PlainCells& form, const std::function<void(const Array&)>& fetch) {
  for (const Box3 chunk : to.chunks(size_of(type), form.order)) {
    to.put(form.order.inverse()(chunk), type, form.order, [&](const Array& piece) {
      std::vector<std::uint16_t> halves(form.halves ? chunk.size() : 0);
      const Array stored =
          form.halves ? packed_array(halves.data(), Type::uint16, 3, chunk) : packed_array(piece.data, type, 3, chunk);
      fetch(stored);
      settle_cells(stored, form.big_endian);
      std::transform(halves.begin(), halves.end(), static_cast<float*>(piece.data), from_half);
    });
  }
}

void put_numbers(Transfer& to, Type type, const std::function<long double()>& next) {
  for (const Box3 chunk : to.chunks(size_of(type))) {
    to.put(chunk, type, {}, [&](const Array& piece) {
      for (Index i = 0; i < chunk.size(); ++i) {
        const long double value = next();
        if (!fits(type, value)) fail("has the value ", value, ", which does not fit the type ", type_name(type));
        store_as(piece.data, type, i, value);
      }
    });
  }
}

void write_plain_cells(const ByteSink& sink, Transfer& from) {
  for (const Box3 chunk : from.chunks(size_of(from.array().type))) {
    const Array piece = from.get(chunk);
    sink({static_cast<const char*>(piece.data), piece.bytes()});
  }
}

void write_plain_part(const Index3& shape, const Path& draft, std::uint64_t offset, Transfer& part) {
  const Array& cells = part.array();
  const Index before = packed_array(nullptr, cells.type, 3, {{}, shape}).offset(cells.box.begin);
  FilePart file(draft, offset + before * size_of(cells.type));
  write_plain_cells([&](std::string_view bytes) { file.write(bytes); }, part);
  file.finish();
}

PartWriter parts_behind(const std::string& header, const Index3& shape) {
  const auto prepare = [header](OutputFile& file) {
    file.write(header);
    return header.size();
  };
  return {prepare, std::bind_front(write_plain_part, shape)};
}

}  // namespace tessella::detail
