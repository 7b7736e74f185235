#include <nifti2_io.h>

#include <algorithm>
#include <cstring>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/plain_cells.hpp"

// NIfTI-1 and NIfTI-2 in one file. nifti_clib interprets and makes the header. The cells pass through tessella, since
// that library holds them whole, and turns NaN into 0.

namespace tessella::detail {
namespace {

using Image = std::unique_ptr<nifti_image, void (*)(nifti_image*)>;

constexpr std::pair<Type, int> type_codes[] = {
    {Type::uint8, DT_UINT8},     {Type::int8, DT_INT8},       {Type::int16, DT_INT16}, {Type::uint16, DT_UINT16},
    {Type::int32, DT_INT32},     {Type::uint32, DT_UINT32},   {Type::int64, DT_INT64}, {Type::uint64, DT_UINT64},
    {Type::float32, DT_FLOAT32}, {Type::float64, DT_FLOAT64}, {Type::uint8, DT_RGB24}, {Type::uint8, DT_RGBA32},
    {Type::boolean, DT_UINT8}};
/// By their codes.
constexpr std::array<std::string_view, 4> units{"", "m", "mm", "um"};
/// It begins the comment that holds tessella's notes.
constexpr std::string_view notes_mark = "tessella_notes=";
/// The description of an image that has been given a third axis.
constexpr std::string_view flat_mark = "tessella_rank=2";
constexpr std::uint64_t most_extension_bytes = 1 << 20;

template <class Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

class NiftiReader final : public PlainReader {
 public:
  NiftiReader(const Path& path, const ReadOptions& options) {
    const InputFile file(path);
    if (file.size() == 0) fail("is empty");
    cells_.coding = gzip_if(has_gzip_at(file, 0));
    ByteStream stream(file, 0, cells_.coding);
    std::int32_t size = 0;
    stream.read(&size, sizeof size);
    swapped_ = size != sizeof(nifti_1_header) && size != sizeof(nifti_2_header);
    if (swapped_) nifti_swap_4bytes(1, &size);
    if (size != sizeof(nifti_1_header) && size != sizeof(nifti_2_header))
      fail("is not a NIfTI file: it does not begin as one");
    const Image image = size == sizeof(nifti_1_header) ? read_header(stream, nifti_convert_n1hdr2nim, options)
                                                       : read_header(stream, nifti_convert_n2hdr2nim, options);
    has_float32_ = size == sizeof(nifti_1_header);
    place(*image, read_notes(stream, size));
    if (image->scl_slope != 0) decoding = {exact(image->scl_slope), exact(image->scl_inter)};
    cells_.form.big_endian = swapped_ != is_big_machine;
    (cells_.coding == Coding::plain ? cells_.offset : cells_.skipped) = start_;
    warn_of_spare(locate(path, cells_, options));
  }

 private:
  /// The library would mend some faults in silence, and print others.
  template <class Header>
  Image read_header(ByteStream& stream, nifti_image* (*convert)(Header, const char*), const ReadOptions& options) {
    Header header{};
    stream.read(reinterpret_cast<char*>(&header) + sizeof header.sizeof_hdr, sizeof header - sizeof header.sizeof_hdr);
    const int version = std::is_same_v<Header, nifti_1_header> ? 1 : 2;
    if (swapped_) swap_nifti_header(&header, version);
    header.sizeof_hdr = sizeof header;
    if (NIFTI_VERSION(header) != version)
      fail("is not a NIfTI file: it lacks the mark of one, as Analyze's headers do");
    if (!NIFTI_ONEFILE(header)) fail("is the header of a pair of files; save the image as one .nii file");
    if (header.dim[0] < 1 || header.dim[0] > 7) fail("is damaged: it claims ", header.dim[0], " axes");
    std::array<Index, 8> lengths{header.dim[0], 1, 1, 1, 1, 1, 1, 1};
    for (int axis = 1; axis <= lengths[0]; ++axis) lengths[axis] = header.dim[axis];
    if (lengths[0] == 3 && lengths[3] == 1 && std::string_view(header.descrip, flat_mark.size()) == flat_mark)
      lengths[0] = 2;
    choose_cells(header.datatype, lengths, options);
    const auto offset = static_cast<double>(header.vox_offset);
    if (!(offset >= 0 && offset < 0x1p56)) fail("is damaged: its cells are to begin at ", offset);
    start_ = greater<std::uint64_t>(static_cast<std::uint64_t>(offset), sizeof header + 4);
    for (int axis = 0; axis < 3; ++axis) pixel_[axis] = header.pixdim[3 - axis];
    Image image(convert(header, nullptr), nifti_image_free);
    if (!image) fail("has a damaged NIfTI header");
    return image;
  }

  void choose_cells(int code, const std::array<Index, 8>& lengths, const ReadOptions& options) {
    const auto* type = std::ranges::find(type_codes, code, &std::pair<Type, int>::second);
    if (type == std::end(type_codes))
      fail("holds the type ", nifti_datatype_string(code), " (", code,
           "), but a field holds integers, float32 or float64");
    info.type = type->first;
    if (std::ranges::min(lengths) < 1) fail("is damaged: it has an axis of length ", std::ranges::min(lengths));
    set_shape(info, {lengths.rend() - 1 - lesser<Index>(lengths[0], 3), lengths.rend() - 1});
    const Index colours = code == DT_RGB24 ? 3 : (code == DT_RGBA32 ? 4 : 1);
    if (lengths[6] > 1 || lengths[7] > 1 || (colours > 1 && lengths[5] > 1))
      fail("has more axes than three of space, one of frames and one of channels");
    cells_.choose(options, info.shape, lengths[4], colours * lengths[5], colours > 1);
    // Here a channel holds all its frames.
    if (lengths[5] > 1)
      cells_.first = (options.channel.value_or(0) * lengths[4] + options.frame.value_or(0)) * volume(info.shape);
  }

  /// Extensions lie between the header and the cells. Each begins with its size and its code.
  std::string read_notes(ByteStream& stream, std::uint64_t header_bytes) const {
    std::string all(lesser(start_ - header_bytes, most_extension_bytes), '\0');
    stream.read(all.data(), all.size());
    for (std::size_t at = 4; all[0] != 0 && at + 8 <= all.size();) {
      std::uint32_t size = 0;
      std::memcpy(&size, &all[at], sizeof size);
      if (swapped_) nifti_swap_4bytes(1, &size);
      if (size < 16) break;
      if (const std::string comment = all.substr(at + 8, size - 8); comment.starts_with(notes_mark))
        return comment.substr(notes_mark.size(), comment.find('\0') - notes_mark.size());
      at += size;
    }
    return {};
  }

  /// Without the digits that a float32 has added.
  double exact(double number) const { return has_float32_ ? shortest_for(static_cast<float>(number)) : number; }

  /// The sform comes before the qform, as in nibabel.
  void place(const nifti_image& image, const std::string& notes) {
    const bool is_placed = image.sform_code > 0 || image.qform_code > 0;
    const auto& matrix = (image.sform_code > 0 ? image.sto_xyz : image.qto_xyz).m;
    Orientation world{.dimensions = is_placed ? 3 : info.rank, .space = is_placed ? ras_space : ""};
    if (const int code = image.sform_code > 0 ? image.sform_code : image.qform_code; code > NIFTI_XFORM_SCANNER_ANAT)
      world.template_code = code;
    for (int i = 0; i < 3; ++i) {
      if (is_placed) world.corner[i] = exact(matrix[i][3]);
      for (int axis = 0; axis < 3 && is_placed; ++axis) world.steps[axis][i] = exact(matrix[i][2 - axis]);
      if (!is_placed && std::isfinite(pixel_[2 - i])) world.steps[2 - i][i] = std::abs(exact(pixel_[2 - i]));
    }
    const std::string unit(image.xyz_units < std::ssize(units) ? units[image.xyz_units] : "");
    Calibration& calibration = info.calibration = calibration_from(world, unit, info.rank, notes);
    // The length of a rotated step has been rounded in each of its parts.
    for (int axis = 0; axis < 3; ++axis) {
      const double pixel = converted(exact(pixel_[axis]), unit_ratio(unit, calibration.unit).value_or(1));
      if (calibration.known[axis] == Known::stated && std::abs(calibration.spacing[axis] / pixel - 1) < 1e-6)
        calibration.state(axis, pixel);
    }
    info.has_origin = is_placed;
    info.calibrated_by = image.sform_code > 0 ? "NIfTI's sform" : (is_placed ? "NIfTI's qform" : "NIfTI's pixdim");
  }

  StoredCells cells_;
  std::uint64_t start_ = 0;
  Spacing pixel_{};
  bool swapped_ = false;
  bool has_float32_ = false;
};

/// The code of the field's unit, or else of the nearest that NIfTI has.
int unit_code(const std::string& unit) {
  const auto millimetres = unit_ratio(unit, "mm");
  if (!millimetres) return NIFTI_UNITS_UNKNOWN;
  return *millimetres < 0.9 ? NIFTI_UNITS_MICRON : (*millimetres < 900 ? NIFTI_UNITS_MM : NIFTI_UNITS_METER);
}

void set_place(nifti_image& image, const Calibration& calibration, int rank) {
  image.xyz_units = unit_code(calibration.unit);
  Orientation world = calibration.in_world(rank).in_space(ras_space);
  world.scale(unit_ratio(calibration.unit, std::string(units[image.xyz_units])).value_or(1));
  auto& matrix = image.sto_xyz.m;
  for (int i = 0; i < 3; ++i) {
    matrix[i][3] = world.corner[i];
    for (int axis = 0; axis < 3; ++axis) matrix[i][2 - axis] = world.steps[axis][i];
  }
  nifti_dmat44_to_quatern(image.sto_xyz, &image.quatern_b, &image.quatern_c, &image.quatern_d, &image.qoffset_x,
                          &image.qoffset_y, &image.qoffset_z, &image.dx, &image.dy, &image.dz, &image.qfac);
  image.sform_code = image.qform_code = std::clamp(world.template_code, NIFTI_XFORM_SCANNER_ANAT, 5);
  // A quaternion cannot shear.
  for (int axis = 0; axis < 3; ++axis) {
    if (std::abs(cosine_between(world.steps[axis], world.steps[(axis + 1) % 3])) > 1e-4) image.qform_code = 0;
  }
}

std::string header_of(const FileInfo& info, const Calibration& calibration) {
  // ITK places an image of two axes in the xy plane.
  const auto steps = calibration.in_world(info.rank).steps;
  const bool is_upright = info.rank == 2 && (nearest_world_axis(steps[1]) == 2 || nearest_world_axis(steps[2]) == 2);
  const std::int64_t lengths[8] = {is_upright ? 3 : info.rank, info.shape[2], info.shape[1], info.shape[0], 1, 1, 1, 1};
  const int code = std::ranges::find(type_codes, info.type, &std::pair<Type, int>::first)->second;
  const Image image(nifti_make_new_nim(lengths, code, 0), nifti_image_free);
  if (!image) throw std::bad_alloc();
  set_place(*image, calibration, info.rank);
  image->scl_slope = 1;
  if (is_upright) flat_mark.copy(image->descrip, flat_mark.size());

  std::string notes = text(notes_mark, calibration_notes(calibration));
  notes.resize(round_up(std::ssize(notes) + 9, 16) - 8);
  const std::string extension =
      text(bytes_of(std::array<char, 4>{1}), bytes_of(static_cast<std::int32_t>(notes.size() + 8)),
           bytes_of(std::int32_t{NIFTI_ECODE_COMMENT}), notes);
  const auto made_by = [&]<class Header>(int (*convert)(const nifti_image*, Header*), int kind) {
    Header header{};
    image->nifti_type = kind;
    image->iname_offset = static_cast<std::int64_t>(sizeof header + extension.size());
    if (convert(image.get(), &header) != 0) fail("cannot hold this array in a NIfTI header");
    std::copy_n(lengths, 8, header.dim);
    if (kind == NIFTI_FTYPE_NIFTI2_1) std::memcpy(header.magic, "n+2\0\r\n\x1a\n", sizeof header.magic);
    return bytes_of(header) + extension;
  };
  return std::ranges::max(lengths) <= highest<std::int16_t> ? made_by(nifti_convert_nim2n1hdr, NIFTI_FTYPE_NIFTI1_1)
                                                            : made_by(nifti_convert_nim2n2hdr, NIFTI_FTYPE_NIFTI2_1);
}

void write_nifti(OutputFile& file, Transfer& from, const Written& written) {
  write_bytes(file, gzip_if(written.compress), [&](const ByteSink& sink) {
    sink(header_of(info_of(from.array()), written.calibration));
    write_plain_cells(sink, from);
  });
}

std::optional<PartWriter> nifti_in_parts(const FileInfo& info, const Written& written) {
  if (written.compress) return std::nullopt;
  return parts_behind(header_of(info, written.calibration), info.shape);
}

}  // namespace

Format nifti_format() {
  return {.name = "nifti",
          .extensions = {".nii", ".nii.gz"},
          .keys = {"channel", "frame", "compress"},
          .open = open_as<NiftiReader>,
          .write = write_nifti,
          .in_parts = nifti_in_parts};
}

}  // namespace tessella::detail
