#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <vector>

#include "tessella/io/detail/plain_cells.hpp"
#include "tessella/io/detail/tiff/geo.hpp"
#include "tessella/io/detail/tiff/series.hpp"

namespace tessella::detail {
namespace {

/// Sample `number` of a row, as libtiff leaves it: whole words in this machine's order, others packed from the top bit.
std::uint64_t sample_bits(const std::uint8_t* row, std::uint64_t number, unsigned bits) {
  std::uint64_t value = 0;
  if (std::endian::native == std::endian::little && (bits == 16 || bits == 24)) {
    std::memcpy(&value, row + number * (bits / 8), bits / 8);
    return value;
  }
  for (std::uint64_t bit = number * bits; bit < (number + 1) * bits; ++bit)
    value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
  return value;
}

class TiffReader final : public Reader {
 public:
  TiffReader(const Path& path, const ReadOptions& options) : file_(path), tiff_(path, "rm"), page_(tiff_) {
    const std::vector<Page> pages = list_pages(options);
    go_to(pages[0].offset);
    std::optional<Series> described = ome_series(path, pages, options);
    if (!described) described = image_j_series(tiff_, pages, options);
    if (!described) described = tifffile_series(pages, options);
    const Series series = described ? std::move(*described) : plain_series(pages, options);

    const Page& first = pages[series.pages.empty() ? 0 : series.pages.begin()->second];
    page_ = first.shape;
    go_to(first.offset);
    const Selection chosen = select_images(series, page_.samples, options);
    sample_ = static_cast<std::uint16_t>(chosen.sample);
    describe(series, chosen);
    series.following > 0 ? find_following(series.following, chosen) : find_pages(pages, series, chosen);
  }

  void read(Transfer& to) override {
    const Box3 box = to.array().box;
    for (Index z = box.begin[0]; z < box.end[0]; ++z) {
      to.put({{z, box.begin[1], box.begin[2]}, {z + 1, box.end[1], box.end[2]}}, info.type, {},
             [&](const Array& plane) {
               if (one_directory_) return read_following(offsets_[z], plane);
               go_to(offsets_[z]);
               read_blocks(plane);
               settle_cells(plane, is_big_machine);
             });
    }
  }

 private:
  [[noreturn]] void damaged() const { fail("is cut off or damaged: ", tiff_.error()); }
  void go_to(std::uint64_t directory) const {
    if (TIFFSetSubDirectory(tiff_, directory) != 1) damaged();
  }
  int compression() const { return tiff_.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE); }

  std::vector<Page> list_pages(const ReadOptions& options) const {
    std::vector<Page> pages;
    while (true) {
      const auto kind = tiff_.field<std::uint32_t>(TIFFTAG_SUBFILETYPE);
      const bool reduced = (kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
      if ((kind & FILETYPE_MASK) != 0 && !options.raw)
        fail(
            "marks its gaps with a mask band; save it with a no-data value, or ignore the mask with 'calibration: "
            "raw'");
      const std::string_view description = tiff_.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
      if (pages.empty() || !reduced) require_blocks(std::ssize(pages));
      pages.push_back({TIFFCurrentDirOffset(tiff_), PageShape(tiff_), reduced,
                       std::string(pages.empty() || description.starts_with('{') ? description : "")});
      if (TIFFLastDirectory(tiff_) != 0) return pages;
      if (TIFFReadDirectory(tiff_) != 1) damaged();
    }
  }

  void require_blocks(Index page) const {
    if (TIFFIsCODECConfigured(compression()) == 0)
      fail("uses compression ", compression(), ", which this libtiff cannot read");
    const std::uint32_t blocks = TIFFIsTiled(tiff_) != 0 ? TIFFNumberOfTiles(tiff_) : TIFFNumberOfStrips(tiff_);
    const std::uint64_t end = TIFFGetStrileOffset(tiff_, blocks - 1) + TIFFGetStrileByteCount(tiff_, blocks - 1);
    if (end > file_.size()) fail("is cut off: it ends after ", file_.size(), " bytes, but page ", page, " needs ", end);
  }

  void describe(const Series& series, const Selection& chosen) {
    info = series.info;
    info.type = series.holds_bool && page_.type() == Type::uint8 ? Type::boolean : page_.type();
    std::vector<std::uint64_t> lengths{chosen.images.size(), page_.height, page_.width};
    while (std::ssize(lengths) > series.rank && lengths[0] == 1) lengths.erase(lengths.begin());
    set_shape(info, lengths);
    if (const int axis = outermost_axis(info.shape, {}); axis < 2) part_axis = axis;
    reads_boxes = true;
    if (chosen.frames_as_slices) {
      info.calibration.spacing[0] = 1;
      info.calibration.known[0] = Known::assumed;
    }
    read_map(tiff_, info);
    decoding = series.decoding;
    read_gdal_values(tiff_, sample_, decoding);
    if (!decoding.gaps.empty()) blank_ = decoding.gaps[0];
  }

  void find_pages(const std::vector<Page>& pages, const Series& series, const Selection& chosen) {
    for (const Index image : chosen.images) {
      const Index number = series.pages.at(image);
      if (pages[number].shape != page_)
        fail("is not one stack: it begins with ", page_.describe(), ", but page ", number, " has ",
             pages[number].shape.describe());
      offsets_.push_back(pages[number].offset);
    }
  }

  /// ImageJ and tifffile may write only the first directory of a stack.
  void find_following(Index images, const Selection& chosen) {
    if (TIFFIsTiled(tiff_) != 0 || compression() != COMPRESSION_NONE || page_.bits != 8 * size_of(info.type))
      fail("is inconsistent: its description names ", images, " images, but it has 1");
    one_directory_ = true;
    const std::uint64_t start = TIFFGetStrileOffset(tiff_, 0);
    FileInfo whole{info.type};
    set_shape(whole, {static_cast<std::uint64_t>(images), page_.height, std::uint64_t{page_.width} * page_.samples});
    require_cells(whole, file_.size() - std::min(start, file_.size()));
    for (const Index image : chosen.images) offsets_.push_back(start + image * (whole.bytes() / images));
  }

  void unpack(const std::uint8_t* row, std::uint64_t first, std::uint64_t step, std::byte* to, Index cells) const {
    const std::size_t size = size_of(info.type);
    if (page_.bits == 8 * size && step == 1) {
      std::memcpy(to, row + first * size, cells * size);
      return;
    }
    for (Index x = 0; x < cells; ++x) {
      const std::uint64_t number = first + x * step;
      if (page_.bits == 8 * size) {
        std::memcpy(to + x * size, row + number * size, size);
      } else if (const std::uint64_t bits = sample_bits(row, number, page_.bits); is_float(info.type)) {
        store_as(to, info.type, x, from_half(bits));
      } else {
        const bool negative = is_signed_integer(info.type) && bits >> (page_.bits - 1) != 0;
        store_as(to, info.type, x, Int128{bits} - (negative ? Int128{1} << page_.bits : 0));
      }
    }
  }

  void read_following(std::uint64_t offset, const Array& plane) const {
    const std::size_t row_bytes = std::size_t{page_.width} * page_.samples * size_of(info.type);
    const Box3& box = plane.box;
    std::vector<std::uint8_t> bytes(box.extent(1) * row_bytes);
    file_.read(offset + box.begin[1] * row_bytes, bytes.data(), bytes.size());
    each_row(box, [&](const Index3& row) {
      unpack(&bytes[(row[1] - box.begin[1]) * row_bytes], row[2] * page_.samples + sample_, page_.samples,
             plane.address(row), box.extent(2));
    });
    settle_cells(plane, TIFFIsBigEndian(tiff_) != 0);
  }

  /// Returns the bytes that it holds.
  tmsize_t decode_block(std::uint32_t number, std::uint8_t* to, tmsize_t capacity) const {
    tiff_.forget_error();
    const tmsize_t got =
        (TIFFIsTiled(tiff_) != 0 ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff_, number, to, capacity);
    if (got < 0 || !tiff_.error().empty()) damaged();
    // libtiff stops inflating once its buffer is full, and so never meets the checksum.
    if (compression() == COMPRESSION_ADOBE_DEFLATE || compression() == COMPRESSION_DEFLATE)
      verify_zlib(file_, TIFFGetStrileOffset(tiff_, number), TIFFGetStrileByteCount(tiff_, number), {to, to + got});
    return got;
  }

  /// A sparse file leaves out the tiles that hold no data, and GDAL does so with strips too.
  bool is_left_out(std::uint32_t block) const {
    const int zeros =
        (TIFFGetStrileOffset(tiff_, block) == 0 ? 1 : 0) + (TIFFGetStrileByteCount(tiff_, block) == 0 ? 1 : 0);
    const bool may_be_sparse = TIFFIsTiled(tiff_) != 0 || info.calibration.orientation || blank_.has_value();
    if (zeros == 1 || (zeros == 2 && !may_be_sparse))
      fail("is damaged: block ", block, " of a page has no place in it");
    return zeros == 2;
  }

  void fill_blank(const Array& plane, const Box3& part) const {
    each_cell(part,
              [&](const Index3& cell) { store_as(plane.data, plane.type, plane.offset(cell), blank_.value_or(0)); });
  }

  /// Strips or tiles.
  void read_blocks(const Array& plane) const {
    if (tiff_.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR) {
      if (compression() != COMPRESSION_JPEG) fail("holds YCbCr colours; save it as grey or RGB");
      TIFFSetField(tiff_, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    }
    const bool tiled = TIFFIsTiled(tiff_) != 0;
    if (tiff_.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1)
      fail("holds its slices in one page; save it with a page for each");
    const bool separate =
        tiff_.field<std::uint16_t>(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE;
    const Index3 block{1,
                       tiled ? tiff_.field<std::uint32_t>(TIFFTAG_TILELENGTH)
                             : tiff_.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP, page_.height),
                       tiled ? tiff_.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : page_.width};
    const tmsize_t row_bytes = tiled ? TIFFTileRowSize(tiff_) : TIFFScanlineSize(tiff_);
    const tmsize_t block_bytes = tiled ? TIFFTileSize(tiff_) : TIFFStripSize(tiff_);
    const double page_bytes = static_cast<double>(page_.height) * page_.width * page_.samples * size_of(info.type);
    if (block_bytes <= 0 || static_cast<double>(block_bytes) > page_bytes + 0x1p28)
      fail("is damaged: its tiles are far larger than its pages");
    const auto bytes = std::make_unique_for_overwrite<std::uint8_t[]>(block_bytes);
    const Index z = plane.box.begin[0];
    for (const Box3 part : Tiles<3>({{z, 0, 0}, {z + 1, page_.height, page_.width}}, block)) {
      const Box3 wanted = intersection(part, plane.box);
      if (wanted.empty()) continue;
      const auto y = static_cast<std::uint32_t>(part.begin[1]);
      const std::uint16_t sample = separate ? sample_ : 0;
      const std::uint32_t number = tiled
                                       ? TIFFComputeTile(tiff_, static_cast<std::uint32_t>(part.begin[2]), y, 0, sample)
                                       : TIFFComputeStrip(tiff_, y, sample);
      if (is_left_out(number)) {
        fill_blank(plane, wanted);
        continue;
      }
      if (decode_block(number, bytes.get(), block_bytes) < part.extent(1) * row_bytes) damaged();
      each_row(wanted, [&](const Index3& row) {
        const std::uint64_t step = separate ? 1 : page_.samples;
        unpack(bytes.get() + (row[1] - y) * row_bytes, (row[2] - part.begin[2]) * step + (separate ? 0 : sample_), step,
               plane.address(row), wanted.extent(2));
      });
    }
  }

  InputFile file_;
  TiffFile tiff_;
  PageShape page_;

  bool one_directory_ = false;
  std::vector<std::uint64_t> offsets_;  ///< of each slice's directory, or else of its cells
  std::optional<long double> blank_;
  std::uint16_t sample_ = 0;
};

void require_tiff_fit(const FileInfo& info) {
  if (std::max(info.shape[1], info.shape[2]) > highest<std::uint32_t> || info.shape[0] >= 1 << 20) {
    fail("cannot hold shape ", shape_text(info.shape, info.rank),
         ": a TIFF has under 2^20 pages, and under 2^32 rows and columns");
  }
}

}  // namespace

Format tiff_format() {
  return {"tiff",
          {".tif", ".tiff", ".btf"},
          {"channel", "frame", "series", "compress"},
          open_as<TiffReader>,
          write_tiff,
          require_tiff_fit,
          tiff_in_parts};
}

}  // namespace tessella::detail
