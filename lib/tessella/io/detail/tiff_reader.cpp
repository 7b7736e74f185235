#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <memory>
#include <vector>

#include "tessella/io/detail/tiff_file.hpp"
#include "tessella/io/detail/tiff_notes.hpp"

namespace tessella::detail {
namespace {

struct PageShape {
  std::uint32_t width, height;
  std::uint16_t bits, samples, sample_format;

  explicit PageShape(const TiffFile& tiff)
      : width(tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)),
        height(tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH)),
        bits(tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1)),
        samples(tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1)),
        sample_format(tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT)) {}
  friend bool operator==(const PageShape&, const PageShape&) = default;

  Type type() const {
    if (sample_format == SAMPLEFORMAT_IEEEFP && (bits == 16 || bits == 32 || bits == 64))
      return bits == 64 ? Type::float64 : Type::float32;
    if ((sample_format != SAMPLEFORMAT_UINT && sample_format != SAMPLEFORMAT_INT &&
         sample_format != SAMPLEFORMAT_VOID) ||
        bits < 1 || bits > 64) {
      fail("has samples of format ", sample_format, " with ", bits,
           " bits, but a field holds integers or floats of up to 64 bits");
    }
    if (bits == 1) return Type::boolean;
    return *type_named(
        text(sample_format == SAMPLEFORMAT_INT ? "int" : "uint", std::bit_ceil(std::max<unsigned>(bits, 8))));
  }
  std::string describe() const { return text(height, " by ", width, " pixels of ", samples, " x ", type_name(type())); }
};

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
    info.type = page_.type();
    const TiffNotes notes(tiff_.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, ""));
    notes.calibrate(tiff_.field<float>(TIFFTAG_YRESOLUTION), tiff_.field<float>(TIFFTAG_XRESOLUTION), info);
    const auto page_samples =
        static_cast<Index>(std::clamp(static_cast<double>(page_.height) * page_.width * page_.samples, 1.0, 0x1p60));
    const auto chosen = notes.select(count_images(notes.images(page_samples)), page_.samples, page_samples, options);
    first_image_ = chosen.first;
    image_step_ = chosen.step;
    sample_ = static_cast<std::uint16_t>(chosen.sample);
    std::vector<std::uint64_t> lengths{static_cast<std::uint64_t>(chosen.slices), page_.height, page_.width};
    while (std::ssize(lengths) > chosen.rank && lengths[0] == 1) lengths.erase(lengths.begin());
    set_shape(info, lengths);
    if (const int axis = outermost_axis(info.shape, {}); axis < 2) part_axis = axis;
  }

  void read(Transfer& to) override {
    const Box3 box = to.array().box;
    for (Index z = box.begin[0]; z < box.end[0]; ++z) {
      const Index image = first_image_ + z * image_step_;
      to.put({{z, box.begin[1], 0}, {z + 1, box.end[1], box.end[2]}}, info.type, {}, [&](const Array& plane) {
        if (one_directory_) return read_following(image, plane);
        if (TIFFSetSubDirectory(tiff_, directories_[image]) != 1) damaged();
        read_blocks(plane);
      });
    }
  }

 private:
  [[noreturn]] void damaged() const { fail("is cut off or damaged: ", tiff_.error()); }

  void require_blocks() const {
    if (TIFFIsCODECConfigured(tiff_.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE)) == 0) {
      fail("uses compression ", tiff_.field<std::uint16_t>(TIFFTAG_COMPRESSION), ", which this libtiff cannot read");
    }
    const std::uint32_t blocks = TIFFIsTiled(tiff_) != 0 ? TIFFNumberOfTiles(tiff_) : TIFFNumberOfStrips(tiff_);
    const std::uint64_t end = TIFFGetStrileOffset(tiff_, blocks - 1) + TIFFGetStrileByteCount(tiff_, blocks - 1);
    if (end > file_.size())
      fail("is cut off: it ends after ", file_.size(), " bytes, but page ", directories_.size(), " needs ", end);
  }

  Index count_images(Index named) {
    first_offset_ = TIFFGetStrileOffset(tiff_, 0);
    const bool plain = TIFFIsTiled(tiff_) == 0 &&
                       tiff_.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE;
    while (true) {
      const bool thumbnail =
          (tiff_.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
      if (directories_.empty() || !thumbnail) {
        if (PageShape(tiff_) != page_)
          fail("is not one stack: page 0 has ", page_.describe(), ", but page ", directories_.size(), " has ",
               PageShape(tiff_).describe());
        require_blocks();
        directories_.push_back(TIFFCurrentDirOffset(tiff_));
      }
      if (TIFFLastDirectory(tiff_) != 0) break;
      if (TIFFReadDirectory(tiff_) != 1) damaged();
    }
    const auto pages = static_cast<Index>(directories_.size());
    if (named <= pages) return pages;
    // ImageJ and tifffile may write only the first directory of a stack.
    if (pages > 1 || !plain || page_.bits != 8 * size_of(info.type))
      fail("is inconsistent: its description names ", named, " images, but it has ", pages);
    one_directory_ = true;
    FileInfo whole = info;
    set_shape(whole, {static_cast<std::uint64_t>(named), page_.height, std::uint64_t{page_.width} * page_.samples});
    require_cells(whole, file_.size() - std::min(first_offset_, file_.size()));
    return named;
  }

  void unpack(const std::uint8_t* row, std::uint64_t first, std::uint64_t step, std::byte* to, Index cells) const {
    const std::size_t size = size_of(info.type);
    if (page_.bits == 8 * size && step == 1) {
      std::memcpy(to, row, cells * size);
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

  void read_following(Index image, const Array& plane) const {
    std::vector<std::uint8_t> bytes(plane.bytes() * page_.samples);
    const Index rows_before = image * page_.height + plane.box.begin[1];
    file_.read(first_offset_ + rows_before * (bytes.size() / plane.box.extent(1)), bytes.data(), bytes.size());
    unpack(bytes.data(), sample_, page_.samples, static_cast<std::byte*>(plane.data), plane.box.size());
    settle_cells(plane, TIFFIsBigEndian(tiff_) != 0);
  }

  /// Strips or tiles.
  void read_blocks(const Array& plane) const {
    if (tiff_.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR) {
      if (tiff_.field<std::uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_JPEG)
        fail("holds YCbCr colours; save it as grey or RGB");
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
      const tmsize_t got =
          tiled ? TIFFReadTile(tiff_, bytes.get(), static_cast<std::uint32_t>(part.begin[2]), y, 0, sample)
                : TIFFReadEncodedStrip(tiff_, TIFFComputeStrip(tiff_, y, sample), bytes.get(), block_bytes);
      if (got < part.extent(1) * row_bytes) damaged();
      each_row(wanted, [&](const Index3& row) {
        unpack(bytes.get() + (row[1] - y) * row_bytes, separate ? 0 : sample_, separate ? 1 : page_.samples,
               plane.address(row), part.extent(2));
      });
    }
  }

  InputFile file_;
  TiffFile tiff_;
  PageShape page_;

  bool one_directory_ = false;
  std::uint64_t first_offset_ = 0;
  std::vector<std::uint64_t> directories_;
  Index first_image_ = 0;
  Index image_step_ = 1;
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
          {"channel", "frame", "compress"},
          open_as<TiffReader>,
          write_tiff,
          require_tiff_fit,
          tiff_in_parts};
}

}  // namespace tessella::detail
