#include <algorithm>
#include <bit>

#include "tessella/io/detail/cf_conventions.hpp"
#include "tessella/io/detail/stream/protected_files.hpp"
#include "tessella/io/detail/words.hpp"
#include "tessella/io/detail/zarr/chunked_array.hpp"
#include "tessella/io/detail/zarr/ome.hpp"
#include "tessella/io/detail/zarr/store.hpp"
#include "tessella/io/detail/zarr/writer.hpp"

namespace tessella::detail {
namespace {

using namespace zarr;

void require_zarr(const Path& path) {
  if (is_zarr(path)) return;
  std::error_code error;
  const auto kind = status(path, error).type();
  if (error) fail("cannot be opened: ", error.message());
  fail(kind == std::filesystem::file_type::directory
           ? "is a folder, but no Zarr: it has no zarr.json, .zarray or .zgroup"
           : "is a file, but a Zarr is a folder; unpack it if it is an archive");
}

/// An image or an array.
Node find_dataset(const Path& path, const std::string& wanted) {
  require_zarr(path);
  const Path inside = Path(wanted).relative_path();
  const Path start = is_zarr(path / inside) ? inside : Path();
  Node node(without_last_slash(path / start));
  if ((node.is_array || node.image() != nullptr) && start == inside) return node;
  std::vector<std::string> names = datasets_in(node.folder);
  for (std::string& name : names) name = start / name;
  if (names.empty() && start != inside) fail("has no dataset ", in_quotes(wanted));
  return Node(path / names[choose_dataset(names, start == inside ? "" : wanted)]);
}

/// In Zarr 3, xarray spells a float's fill value as its eight bytes in base64.
std::optional<double> from_base64(std::string_view word) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  if (word.size() != 12 || word.find_first_not_of(digits) != 11) return std::nullopt;
  std::uint64_t bits = 0;
  for (int at = 0; at < 10; ++at) bits = bits << 6 | digits.find(word[at]);
  return std::bit_cast<double>(__builtin_bswap64(bits << 4 | digits.find(word[10]) >> 2));
}

Decoding decoding_of(const Node& node) {
  return cf_decoding([&](const std::string& name) {
    std::vector<long double> numbers;
    for (const Json& item : node.attributes.value(name, Json())) {
      if (const auto number = item.is_number() ? cell_in(item.dump()) : std::nullopt) numbers.push_back(*number);
      if (const auto number = item.is_string() ? from_base64(item.get<std::string>()) : std::nullopt)
        numbers.push_back(*number);
    }
    return numbers;
  });
}

std::string word_of(const Node& node, const char* attribute) {
  const Json word = node.attributes.value(attribute, Json());
  return word.is_string() ? word.get<std::string>() : "";
}

/// Those that xarray keeps beside an array, under an axis's name.
Coordinates coordinates_beside(const Node& owner, const std::string& name, std::uint64_t length) {
  const Path folder = owner.folder / ".." / name;
  if (name.empty() || length > most_coordinates || !is_zarr(folder)) return {};
  const Node node(folder);
  const Json type = node.metadata.value(node.version == 3 ? "data_type" : "dtype", Json());
  const bool is_number = type.is_string() && type.get<std::string>().find_first_of("iuf") <= 1;
  if (!is_number || node.metadata.at("shape") != Json::array({length})) return {};
  const ChunkedArray array = chunked_array(node);
  std::vector<std::byte> stored(length * size_of(array.type));
  const Array cells = packed_array(stored.data(), array.type, 1, {{}, {1, 1, static_cast<Index>(length)}});
  ChunkReader reader(array, {{0}});
  each_part(cells.box, reader.chunk_shape(), [&](const Box3& part) { reader.read(cells.piece(part)); });
  Coordinates axis{name, word_of(node, "units"), std::vector<double>(length), array.type == Type::float32};
  for (Index i = 0; i < cells.box.size(); ++i) axis.values[i] = load_as<double>(cells.data, cells.type, i);
  axis.unpack(decoding_of(node));
  return axis;
}

class ZarrReader final : public Reader {
 public:
  ZarrReader(const Path& path, const ReadOptions& options) {
    with_metadata([&] {
      const Node node = find_dataset(path, options.dataset);
      node.is_array ? open_array_node(node, options) : open_level(node, *node.image(), options.pyramid_level, options);
    });
    part_axis = outermost_axis(info.shape, {});
    reads_boxes = has_chunks = true;
  }

  void read(Transfer& to) override {
    const Space host = host_beside(to.space());
    const Box3 box = to.array().box;
    std::vector<ChunkReader> readers;
    readers.reserve(host.workers());
    for (int thread = 0; thread < host.workers(); ++thread) readers.emplace_back(array_, axes_);
    const Index3 chunk = readers[0].chunk_shape();
    const Index busy = lesser<Index>(host.workers(), Tiles<3>(box, chunk).size());
    require_host_memory(2 * static_cast<double>(busy) * static_cast<double>(array_.chunk_bytes()));
    each_part(box, piece_shape(box, chunk, info.type, host.workers()), [&](const Box3& piece) {
      to.put(piece, info.type, {}, [&](const Array& cells) {
        each_part(host, piece, chunk, [&](const Box3& part, int thread) { readers[thread].read(cells.piece(part)); });
      });
    });
  }

 private:
  void take(const Node& node, const std::function<AxisChoice()>& choose) {
    array_ = chunked_array(node);
    info.type = array_.type;
    axes_ = choose();
    set_shape(info, axes_.kept_lengths(array_.shape));
    decoding = decoding_of(node);
  }

  void open_level(const Node& group, const Json& image, Index level, const ReadOptions& options) {
    info.levels = std::ssize(image.at("datasets"));
    if (level >= info.levels) fail("has no pyramid_level ", level, ": they run from 0 to ", info.levels - 1);
    const std::string name = image["datasets"].at(level).at("path");
    if (!is_zarr(group.folder / name)) fail("is damaged: it lacks the array ", in_quotes(name), " of its pyramid");
    const Node node(group.folder / name);
    take(node, [&] { return choose_image_axes(image, array_.shape, options); });
    place_level(image, level, node, axes_, info);
  }

  /// A level of an image has its calibration in a group around it.
  bool open_as_level(const Path& array, const ReadOptions& options) {
    for (Path around = array.parent_path(); around.has_relative_path() && is_zarr(around);
         around = around.parent_path()) {
      const Node group(around);
      for (std::size_t number = 0; const Json* image = group.image(number); ++number) {
        const Json& levels = image->at("datasets");
        for (Index level = 0; level < std::ssize(levels); ++level) {
          if (levels.at(level).at("path") != array.lexically_relative(around).string()) continue;
          open_level(group, *image, level, options);
          return true;
        }
      }
    }
    return false;
  }

  void open_array_node(const Node& node, const ReadOptions& options) {
    if (options.pyramid_level > 0) fail("is one array, so it has no pyramid_level ", options.pyramid_level);
    if (open_as_level(normal_path(node.folder), options)) return;
    std::vector<std::string> names = node.axis_names();
    const auto is_omes = [](const std::string& name) {
      return name.size() == 1 && std::string_view("tczyx").find(name[0]) != std::string::npos;
    };
    take(node, [&] {
      const bool is_told =
          names.size() == array_.shape.size() && names.size() > 3 && std::ranges::all_of(names, is_omes);
      return is_told ? choose_image_axes({{"axes", names}}, array_.shape, options)
                     : choose_axes(array_.shape, options, time_among(names));
    });
    // In Zarr 2, xarray keeps its mark for gaps as the fill value.
    const bool is_xarrays = node.version == 2 && !names.empty() && is_zarr(node.folder / "..");
    if (is_xarrays && array_.fill) decoding.gaps.push_back(*array_.fill);
    if (!options.raw) require_plain_sign(info.type, word_of(node, "_Unsigned"));
    names.resize(array_.shape.size());
    std::vector<Coordinates> coordinates;
    coordinates.reserve(axes_.kept.size());
    for (const std::size_t axis : axes_.kept)
      coordinates.push_back(coordinates_beside(node, names[axis], array_.shape[axis]));
    place_by_coordinates(coordinates, info);
  }

  ChunkedArray array_;
  AxisChoice axes_;
};

}  // namespace

Format zarr_format() {
  return {.name = "zarr",
          .extensions = {".zarr"},
          .keys = {"dataset", "channel", "frame", "pyramid_level", "compress", "levels", "chunks"},
          .open = open_as<ZarrReader>,
          .write = nullptr,
          .contents = zarr_extras,
          .write_folder = write_zarr};
}

}  // namespace tessella::detail
