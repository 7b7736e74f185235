#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "tessella/io/detail/plain_cells.hpp"
#include "tessella/io/detail/tiff/geo.hpp"
#include "tessella/io/detail/tiff/series.hpp"

namespace tessella::detail {
namespace {

void describe_page(TIFF* tiff, const FileInfo& info, const Calibration& calibration) {
  const Index3 shape = info.shape;
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(shape[2]));
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(shape[1]));
  TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(shape[1]));
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8 * size_of(info.type));
  TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
               is_float(info.type) ? SAMPLEFORMAT_IEEEFP
                                   : (is_signed_integer(info.type) ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT));
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  if (calibration.is_blank()) return;
  TIFFSetField(tiff, TIFFTAG_XRESOLUTION, 1 / calibration.spacing[2]);
  TIFFSetField(tiff, TIFFTAG_YRESOLUTION, 1 / calibration.spacing[1]);
  TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
}

/// A file for libtiff. A write of this object's own address leaves a hole, for cells that come later.
struct SparseFile {
  explicit SparseFile(const Path& path) : descriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC)) {}
  SparseFile(const SparseFile&) = delete;
  ~SparseFile() { close(descriptor); }

  TIFF* open(const char* mode, TIFFOpenOptions* options) {
    static constexpr auto own = [](thandle_t file) { return static_cast<SparseFile*>(file); };
    const auto put = [](thandle_t file, void* bytes, tmsize_t count) -> tmsize_t {
      const int to = own(file)->descriptor;
      if (bytes != file) return write(to, bytes, count);
      return ftruncate(to, lseek(to, count, SEEK_CUR)) == 0 ? count : -1;
    };
    return TIFFClientOpenExt(
        "tessella", mode, this,
        [](thandle_t file, void* bytes, tmsize_t count) -> tmsize_t {
          return read(own(file)->descriptor, bytes, count);
        },
        put,
        [](thandle_t file, toff_t offset, int from) -> toff_t {
          return lseek(own(file)->descriptor, static_cast<off_t>(offset), from);
        },
        [](thandle_t) { return 0; }, [](thandle_t file) -> toff_t { return own(file)->size(); }, nullptr, nullptr,
        options);
  }
  std::uint64_t size() const {
    struct stat facts {};
    fstat(descriptor, &facts);
    return facts.st_size;
  }

  int descriptor;
};

class Stack {
 public:
  Stack(FileInfo info, Written written) : info_(std::move(info)), written_(std::move(written)) {}

  /// ImageJ takes the pages of its stacks to follow each other without a gap, so all the directories come first.
  /// Returns where the pages begin.
  std::uint64_t write_directories(const Path& draft) const {
    SparseFile file(draft);
    const TiffFile tiff(mode(), [&](TIFFOpenOptions* options) { return file.open(mode(), options); });
    errno = 0;
    for (Index z = 0; z < info_.shape[0]; ++z) {
      describe(tiff, z);
      require(tiff, TIFFDeferStrileArrayWriting(tiff) == 1 && TIFFWriteCheck(tiff, 0, "tessella") == 1 &&
                        TIFFWriteDirectory(tiff) == 1);
    }
    const std::uint64_t start = file.size();
    const tmsize_t page_bytes = info_.shape[1] * info_.shape[2] * size_of(info_.type);
    for (Index z = 0; z < info_.shape[0]; ++z) {
      require(tiff, (z == 0 ? TIFFSetDirectory(tiff, 0) : TIFFReadDirectory(tiff)) == 1);
      require(tiff, TIFFWriteRawStrip(tiff, 0, &file, page_bytes) == page_bytes);
      require(tiff, TIFFForceStrileArrayWriting(tiff) == 1);
    }
    return start;
  }

  /// After the pages that come before them.
  void append_compressed(const Path& draft, Transfer& part) const {
    const Box3& box = part.array().box;
    const TiffFile tiff(draft, box.begin[0] == 0 ? mode() : "ac");
    const Index rows = part.bands().shape()[1];
    errno = 0;
    for (Index z = box.begin[0]; z < box.end[0]; ++z) {
      describe(tiff, z);
      TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(rows));
      require(tiff, TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE) == 1);
      TIFFSetField(tiff, TIFFTAG_ZIPQUALITY, compression_level);
      for (const Box3 strip : Tiles<3>({{z, 0, 0}, {z + 1, box.end[1], box.end[2]}}, {1, rows, box.end[2]})) {
        const Array piece = part.get(strip);
        const auto bytes = static_cast<tmsize_t>(piece.bytes());
        require(tiff, TIFFWriteEncodedStrip(tiff, static_cast<std::uint32_t>(strip.begin[1] / rows), piece.data,
                                            bytes) == bytes);
      }
      require(tiff, TIFFWriteDirectory(tiff) == 1);
    }
  }

 private:
  static void require(const TiffFile& tiff, bool done) {
    if (!done) fail("cannot be written: ", errno != 0 ? std::generic_category().message(errno) : tiff.error());
  }
  const char* mode() const { return info_.bytes() + info_.shape[0] * 512 < 0xf0000000 ? "wc" : "w8c"; }
  void describe(TIFF* tiff, Index z) const {
    const Calibration& calibration = written_.calibration;
    describe_page(tiff, info_, calibration);
    if (z > 0) return;
    const std::string description =
        calibration.is_blank() ? tifffile_description(info_) : image_j_description(info_, calibration);
    TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, description.c_str());
    write_map(tiff, calibration, info_.type);
  }

  FileInfo info_;
  Written written_;
};

}  // namespace

void write_tiff(OutputFile& file, Transfer& from, const Written& written) {
  const Stack stack(info_of(from.array()), written);
  if (written.compress) return stack.append_compressed(file.draft(), from);
  write_plain_part(from.array().box.extents(), file.draft(), stack.write_directories(file.draft()), from);
}

std::optional<PartWriter> tiff_in_parts(const FileInfo& info, const Written& written) {
  // A part has whole rows, and a compressed one whole pages.
  if (outermost_axis(info.shape, {}) > (written.compress ? 0 : 1)) return std::nullopt;
  const Stack stack(info, written);
  if (!written.compress) {
    return PartWriter{[stack](OutputFile& file) { return stack.write_directories(file.draft()); },
                      std::bind_front(write_plain_part, info.shape)};
  }
  const auto append = [stack](const Path& draft, std::uint64_t, Transfer& part) {
    const FilePart same(draft, 0);
    stack.append_compressed(draft, part);
    same.finish();
  };
  return PartWriter{[](OutputFile&) { return 0; }, append, true};
}

}  // namespace tessella::detail
