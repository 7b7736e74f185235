#include "tessella/io/detail/tiff/geo.hpp"

#include <pugixml.hpp>

#include "tessella/io/detail/words.hpp"

namespace tessella::detail {
namespace {

enum Tag : std::uint32_t {
  pixel_scale = 33550,
  tiepoints = 33922,
  transformation = 34264,
  key_directory = 34735,
  key_numbers = 34736,
  key_words = 34737,
  gdal_metadata = 42112,
  gdal_no_data = 42113
};

constexpr int model_type_key = 1024;
constexpr int raster_type_key = 1025;
constexpr int linear_unit_key = 3076;

/// 0 unless the directory itself holds that key's value.
int key_value(const GeoKeys& keys, int key) {
  for (std::size_t at = 4; at + 4 <= keys.directory.size(); at += 4) {
    if (keys.directory[at] == key && keys.directory[at + 1] == 0) return keys.directory[at + 3];
  }
  return 0;
}

/// The raster coordinate of the first cell's centre: a pixel is an area unless it is said to be a point.
double first_centre(const GeoKeys& keys) { return key_value(keys, raster_type_key) == 2 ? 0 : 0.5; }

std::string unit_of(const GeoKeys& keys) {
  const int code = key_value(keys, linear_unit_key);  // EPSG's
  return code == 9001 ? "m" : (code == 9002 ? "ft" : (code == 9003 ? "us-ft" : ""));
}

void shift(Orientation& world, double columns, double rows) {
  for (int i = 0; i < 2; ++i) world.corner[i] += columns * world.steps[2][i] + rows * world.steps[1][i];
}

template <class T>
void set_values(TIFF* tiff, Tag tag, TIFFDataType type, const T* values, std::size_t count) {
  static char name[] = "GeoTIFF";
  const TIFFFieldInfo field{tag, TIFF_VARIABLE2, TIFF_VARIABLE2, type, FIELD_CUSTOM, 1, 1, name};
  if (count == 0) return;
  if (TIFFFindField(tiff, tag, TIFF_ANY) == nullptr) TIFFMergeFieldInfo(tiff, &field, 1);
  if (TIFFFieldPassCount(TIFFFindField(tiff, tag, TIFF_ANY)) == 0) return void(TIFFSetField(tiff, tag, values));
  TIFFSetField(tiff, tag, static_cast<std::uint32_t>(count), values);
}

void set_numbers(TIFF* tiff, Tag tag, const std::vector<double>& numbers) {
  set_values(tiff, tag, TIFF_DOUBLE, numbers.data(), numbers.size());
}

void set_words(TIFF* tiff, Tag tag, const std::string& words) {
  set_values(tiff, tag, TIFF_ASCII, words.c_str(), words.empty() ? 0 : words.size() + 1);
}

}  // namespace

void read_map(const TiffFile& tiff, FileInfo& info) {
  const auto scale = tiff.values<double>(pixel_scale, TIFF_DOUBLE);
  auto tie = tiff.values<double>(tiepoints, TIFF_DOUBLE);
  const auto matrix = tiff.values<double>(transformation, TIFF_DOUBLE);
  if (scale.size() < 2 && matrix.size() != 16) return;
  GeoKeys keys{tiff.values<std::uint16_t>(key_directory, TIFF_SHORT), tiff.values<double>(key_numbers, TIFF_DOUBLE),
               tiff.words(key_words)};
  keys.angular = key_value(keys, model_type_key) == 2;
  Orientation world{.dimensions = 2, .map = keys};
  if (scale.size() >= 2) {
    tie.resize(6);
    world.steps = {{{}, {0, -scale[1], 0}, {scale[0], 0, 0}}};
    world.corner = {tie[3], tie[4], 0};
    shift(world, -tie[0], -tie[1]);
  } else {
    world.steps = {{{}, {matrix[1], matrix[5], 0}, {matrix[0], matrix[4], 0}}};
    world.corner = {matrix[3], matrix[7], 0};
  }
  shift(world, first_centre(keys), first_centre(keys));
  info.calibration.orient(world, 2);
  if (!keys.angular && !unit_of(keys).empty()) info.calibration.unit = unit_of(keys);
  info.has_origin = true;
  info.calibrated_by = keys.angular ? "a GeoTIFF in degrees" : "GeoTIFF's tags";
}

void read_gdal_values(const TiffFile& tiff, Index sample, Decoding& decoding) {
  if (const auto mark = cell_in(trimmed(tiff.words(gdal_no_data)))) decoding.gaps.push_back(*mark);
  pugi::xml_document document;
  document.load_string(tiff.words(gdal_metadata).c_str());
  for (const pugi::xml_node item : document.child("GDALMetadata").children("Item")) {
    const std::string_view role = item.attribute("role").value();
    if (item.attribute("sample").as_llong() != sample || (role != "scale" && role != "offset")) continue;
    (role == "scale" ? decoding.scale : decoding.offset) =
        number_in<double>(trimmed(item.text().get())).value_or(not_a_number<double>);
  }
}

void write_map(TIFF* tiff, const Calibration& calibration, Type type) {
  if (!calibration.orientation) return;
  Orientation world = *calibration.orientation;
  const WorldVector down = world.steps[1];
  const WorldVector right = world.steps[2];
  if (!world.map || right[0] * down[1] == right[1] * down[0]) return;
  const GeoKeys keys = *world.map;
  shift(world, -first_centre(keys), -first_centre(keys));
  if (right[0] > 0 && right[1] == 0 && down[0] == 0 && down[1] < 0) {
    set_numbers(tiff, pixel_scale, {right[0], -down[1], 0});
    set_numbers(tiff, tiepoints, {0, 0, 0, world.corner[0], world.corner[1], 0});
  } else {
    set_numbers(tiff, transformation,
                {right[0], down[0], 0, world.corner[0], right[1], down[1], 0, world.corner[1], 0, 0, 0, 0, 0, 0, 0, 1});
  }
  set_values(tiff, key_directory, TIFF_SHORT, keys.directory.data(), keys.directory.size());
  set_numbers(tiff, key_numbers, keys.numbers);
  set_words(tiff, key_words, keys.words);
  if (is_float(type)) set_words(tiff, gdal_no_data, "nan");
}

}  // namespace tessella::detail
