#include <cerrno>
#include <vector>

#include "tessella/io/detail/tiff_file.hpp"

namespace tessella::detail {
namespace {

/// ImageJ's description if there is a spacing or an origin to keep, else the shape as tifffile notes it.
std::string description(const Array& array, const Written& written, bool calibrated) {
  const Index3 shape = array.box.extents();
  if (!calibrated) {
    const std::string lengths = shape_text(shape, array.rank);
    return "{\"shape\": [" + lengths.substr(1, lengths.size() - 2) + "]}";
  }
  std::string lines =
      text("ImageJ=1.11a\nimages=", shape[0], "\nslices=", shape[0], "\nunit=unit\nspacing=", written.spacing[0], "\n");
  for (int axis = 3 - array.rank; axis < 3; ++axis) {
    // ImageJ gives the index of the cell at position 0. The other two entries keep what its 32-bit resolutions round.
    lines += text("zyx"[axis], "origin=", -written.origin[axis] / written.spacing[axis], "\n");
    lines += text("tessella_h", "zyx"[axis], "=", written.spacing[axis], "\ntessella_o", "zyx"[axis], "=",
                  written.origin[axis], "\n");
  }
  return lines + text("tessella_rank=", array.rank, "\n");
}

void describe_page(TIFF* tiff, const Array& array, const Written& written, bool calibrated) {
  const Index3 shape = array.box.extents();
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(shape[2]));
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(shape[1]));
  TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(shape[1]));
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, array.type == Type::boolean ? 1 : 8 * size_of(array.type));
  TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
               is_float(array.type) ? SAMPLEFORMAT_IEEEFP
                                    : (is_signed_integer(array.type) ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT));
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  if (!calibrated) return;
  TIFFSetField(tiff, TIFFTAG_XRESOLUTION, 1 / written.spacing[2]);
  TIFFSetField(tiff, TIFFTAG_YRESOLUTION, 1 / written.spacing[1]);
  TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
}

std::vector<std::uint8_t> bit_rows(const Array& piece) {
  const Index row_bytes = ceil_div(piece.box.extent(2), 8);
  std::vector<std::uint8_t> bytes(piece.box.extent(1) * row_bytes);
  each_cell(piece.box, [&](const Index3& cell) {
    const Index3 at = cell - piece.box.begin;
    if (*piece.at<bool>(cell)) bytes[at[1] * row_bytes + at[2] / 8] |= 0x80 >> at[2] % 8;
  });
  return bytes;
}

}  // namespace

void write_tiff(OutputFile& file, Transfer& from, const Written& written) {
  const Array& array = from.array();
  const Index3 shape = array.box.extents();
  const bool calibrated = written.spacing != Spacing{1, 1, 1} || written.origin != Spacing{};
  const TiffFile tiff(file.draft(), array.bytes() + shape[0] * 512 < 0xf0000000 ? "wc" : "w8c");
  const auto require = [&](bool done) {
    if (!done) fail("cannot be written: ", errno != 0 ? std::generic_category().message(errno) : tiff.error());
  };
  errno = 0;

  const auto describe = [&](Index z) {
    describe_page(tiff, array, written, calibrated);
    if (z == 0) TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, description(array, written, calibrated).c_str());
  };
  const auto write_page = [&](Index z, Index rows) {
    for (const Box3 part : Tiles<3>({{z, 0, 0}, {z + 1, shape[1], shape[2]}}, {1, rows, shape[2]})) {
      const Array piece = from.get(part);
      auto bits = array.type == Type::boolean ? bit_rows(piece) : std::vector<std::uint8_t>();
      const auto bytes = static_cast<tmsize_t>(bits.empty() ? piece.bytes() : bits.size());
      void* data = bits.empty() ? piece.data : bits.data();
      require((written.compress
                   ? TIFFWriteEncodedStrip(tiff, static_cast<std::uint32_t>(part.begin[1] / rows), data, bytes)
                   : TIFFWriteRawStrip(tiff, 0, data, bytes)) == bytes);
    }
  };
  const Index rows = from.bands().shape()[1];

  if (written.compress) {
    for (Index z = 0; z < shape[0]; ++z) {
      describe(z);
      TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(rows));
      require(TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE) == 1);
      TIFFSetField(tiff, TIFFTAG_ZIPQUALITY, compression_level);
      write_page(z, rows);
      require(TIFFWriteDirectory(tiff) == 1);
    }
    return;
  }

  // ImageJ takes the pages of its stacks to follow each other without a gap, so all the directories come first.
  for (Index z = 0; z < shape[0]; ++z) {
    describe(z);
    require(TIFFDeferStrileArrayWriting(tiff) == 1 && TIFFWriteCheck(tiff, 0, "tessella") == 1 &&
            TIFFWriteDirectory(tiff) == 1);
  }
  for (Index z = 0; z < shape[0]; ++z) {
    require((z == 0 ? TIFFSetDirectory(tiff, 0) : TIFFReadDirectory(tiff)) == 1);
    write_page(z, rows);
    require(TIFFForceStrileArrayWriting(tiff) == 1);
  }
}

}  // namespace tessella::detail
