#include "tessella/io/detail/png/png.hpp"

#include <png.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/text.hpp"

// libpng's error handlers must not return. Ours throw, through its frames, which own nothing that its structures do
// not.

namespace tessella::detail {
namespace {

constexpr png_uint_32 longest_side = PNG_UINT_31_MAX;

void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

void use_own_byte_order(png_structp png) {
  if (std::endian::native == std::endian::little) png_set_swap(png);
}

template <bool Reads>
struct Png {
  png_structp png;
  png_infop facts;

  Png() {
    const auto refuse = [](png_structp, png_const_charp message) {
      fail(Reads ? "is damaged: " : "cannot be written: ", message);
    };
    png = (Reads ? png_create_read_struct : png_create_write_struct)(PNG_LIBPNG_VER_STRING, nullptr, refuse,
                                                                     ignore_warning);
    facts = png_create_info_struct(png);
    if (facts == nullptr) throw std::bad_alloc();
    png_set_user_limits(png, longest_side, longest_side);
  }
  Png(const Png&) = delete;
  ~Png() { Reads ? png_destroy_read_struct(&png, &facts, nullptr) : png_destroy_write_struct(&png, &facts); }
};

class PngReader final : public Reader {
 public:
  PngReader(const Path& path, const ReadOptions& options) : file_(path), stream_(file_, 0) {
    if (file_.peek(0, 4) != "\x89PNG")
      fail(file_.size() == 0 ? "is empty" : "is not a PNG file: it does not begin as one");
    png_set_read_fn(own_.png, &stream_, [](png_structp png, png_bytep to, std::size_t bytes) {
      static_cast<ByteStream*>(png_get_io_ptr(png))->read(to, bytes);
    });
    png_read_info(own_.png, own_.facts);
    const int bits = png_get_bit_depth(own_.png, own_.facts);
    const bool has_palette = png_get_color_type(own_.png, own_.facts) == PNG_COLOR_TYPE_PALETTE;
    info.type = bits == 16 ? Type::uint16 : (bits == 1 && !has_palette ? Type::boolean : Type::uint8);
    set_shape(info, {png_get_image_height(own_.png, own_.facts), png_get_image_width(own_.png, own_.facts)});
    channels_ = png_get_channels(own_.png, own_.facts);
    channel_ = choose_index(options, "channel", channels_);
    if (has_palette && !options.raw) take_greys();
  }

  void read(Transfer& to) override {
    png_set_packing(own_.png);
    use_own_byte_order(own_.png);
    const int passes = png_set_interlace_handling(own_.png);
    png_read_update_info(own_.png, own_.facts);
    const std::size_t size = size_of(info.type);
    const std::size_t row_bytes = png_get_rowbytes(own_.png, own_.facts);
    // Each pass of an interlaced image adds to all rows.
    const std::size_t kept_rows = passes > 1 ? info.shape[1] : 1;
    require_host_memory(static_cast<double>(kept_rows) * static_cast<double>(row_bytes));
    std::vector<png_byte> rows(kept_rows * row_bytes);
    const auto next_row = [&](Index y) {
      png_byte* row = rows.data() + y % kept_rows * row_bytes;
      png_read_row(own_.png, row, nullptr);
      return row;
    };
    for (Index n = 0; n < (passes - 1) * info.shape[1]; ++n) next_row(n % info.shape[1]);
    for (const Box3 band : to.bands()) {
      to.put(band, info.type, {}, [&](const Array& piece) {
        each_row(band, [&](const Index3& first) {
          const png_byte* row = next_row(first[1]) + channel_ * size;
          std::byte* cells = piece.address(first);
          for (Index x = 0; x < info.shape[2]; ++x) std::memcpy(cells + x * size, row + x * channels_ * size, size);
          for (Index x = 0; x < info.shape[2] && !greys_.empty(); ++x)
            cells[x] = greys_[std::to_integer<int>(cells[x])];
        });
      });
    }
    png_read_end(own_.png, nullptr);
  }

 private:
  /// A palette of greys is a way to store them. Under one of colours, the indices are labels.
  void take_greys() {
    png_colorp palette = nullptr;
    int count = 0;
    png_get_PLTE(own_.png, own_.facts, &palette, &count);
    const auto is_grey = [](png_color colour) { return colour.red == colour.green && colour.red == colour.blue; };
    if (!std::all_of(palette, palette + count, is_grey)) return;
    greys_.resize(PNG_MAX_PALETTE_LENGTH);
    std::transform(palette, palette + count, greys_.begin(), [](png_color colour) { return std::byte{colour.red}; });
  }

  std::vector<std::byte> greys_;
  InputFile file_;
  ByteStream stream_;
  Png<true> own_;
  Index channels_ = 1;
  Index channel_ = 0;
};

void write_field(OutputFile& file, Transfer& from, const Written& /*written*/) {
  const Array& array = from.array();
  const Tiles<3> bands = from.bands();
  Array band;
  write_png(
      file,
      {array.box.extent(1), array.box.extent(2), array.type == Type::boolean ? 1 : 8 * size_of(array.type), false},
      [&](Index y) {
        if (y % bands.shape()[1] == 0) band = from.get(bands[y / bands.shape()[1]]);
        return band.address({0, y, 0});
      });
}

void require_fit(const FileInfo& info) {
  if (info.rank == 2 && (info.type == Type::boolean || info.type == Type::uint8 || info.type == Type::uint16) &&
      std::max(info.shape[1], info.shape[2]) <= longest_side)
    return;
  fail("cannot hold ", type_name(info.type), " ", shape_text(info.shape, info.rank),
       ": a PNG holds one image of bool, uint8 or uint16; 'preview' draws any field");
}

}  // namespace

void write_png(OutputFile& file, const PngShape& shape, const std::function<const void*(Index)>& row) {
  const Png<false> own;
  png_set_write_fn(
      own.png, &file,
      [](png_structp png, png_bytep bytes, std::size_t count) {
        static_cast<OutputFile*>(png_get_io_ptr(png))->write({reinterpret_cast<const char*>(bytes), count});
      },
      [](png_structp) {});
  png_set_IHDR(own.png, own.facts, static_cast<png_uint_32>(shape.width), static_cast<png_uint_32>(shape.height),
               shape.bits, shape.colour ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (const auto per_metre = static_cast<png_uint_32>(std::lround(shape.pixels_per_inch / 0.0254)); per_metre > 0)
    png_set_pHYs(own.png, own.facts, per_metre, per_metre, PNG_RESOLUTION_METER);
  // A figure's rows mostly repeat, and trying every filter would take most of its time.
  if (shape.colour) png_set_filter(own.png, 0, PNG_FILTER_UP);
  png_write_info(own.png, own.facts);
  png_set_packing(own.png);
  use_own_byte_order(own.png);
  for (Index y = 0; y < shape.height; ++y) png_write_row(own.png, static_cast<png_const_bytep>(row(y)));
  png_write_end(own.png, nullptr);
}

Format png_format() { return {"png", {".png"}, {"channel"}, open_as<PngReader>, write_field, require_fit}; }

}  // namespace tessella::detail
