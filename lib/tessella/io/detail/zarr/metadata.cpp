#include <algorithm>
#include <bit>
#include <numeric>

#include "tessella/io/detail/words.hpp"
#include "tessella/io/detail/zarr/chunked_array.hpp"
#include "tessella/io/detail/zarr/node.hpp"

// An array's metadata, by the Zarr specifications 2 and 3.1.
namespace tessella::detail::zarr {
namespace {

constexpr std::size_t most_axes = 32;

/// An extension point is a name, or a name with a configuration.
std::string name_of(const Json& point) { return point.is_string() ? point : point.at("name"); }
Json settings_of(const Json& point) {
  return point.is_string() ? Json::object() : point.value("configuration", Json::object());
}

std::vector<Index> lengths_in(const Json& list, std::size_t count, Index least, const char* what) {
  const auto is_length = [&](const Json& item) {
    return item.is_number_unsigned() && item <= Index{1} << 56 && item >= least;
  };
  if (!list.is_array() || list.size() != count || !std::all_of(list.begin(), list.end(), is_length))
    fail("has damaged metadata: its ", what, " is ", in_quotes(list.dump()));
  return list;
}

[[noreturn]] void refuse_codec(const std::string& name) {
  fail("uses the codec ", in_quotes(name),
       ", but tessella reads blosc, zstd, gzip, zlib and crc32c; save it with one of those");
}

Codec codec_named(const std::string& given) {
  const std::string name = given.substr(given.starts_with("numcodecs.") ? 10 : 0);
  if (name == "blosc") return Codec::blosc;
  if (name == "zstd") return Codec::zstd;
  if (name == "gzip" || name == "zlib") return Codec::deflate;
  if (given != "crc32c") refuse_codec(given);
  return Codec::crc32c;
}

void set_type(ChunkedArray& array, const std::string& name, const Json& given) {
  array.halves = name == "float16";
  const auto type = array.halves ? Type::float32 : type_named(name);
  if (!type)
    fail("holds the type ", in_quotes(given.is_string() ? given.get<std::string>() : given.dump()),
         ", but a field holds bool, integers of up to 64 bits, float32 or float64");
  array.type = *type;
}

/// From NumPy's spelling, such as <u2.
std::string type_name_of(const std::string& code) {
  const int bytes = code.size() == 3 ? code[2] - '0' : 0;
  const std::map<char, const char*> kinds{{'i', "int"}, {'u', "uint"}, {'f', "float"}};
  if (bytes == 1 && code[1] == 'b') return "bool";
  return bytes > 0 && kinds.contains(code[1]) ? text(kinds.at(code[1]), 8 * bytes) : "";
}

std::optional<long double> float_named(const std::string& word, const ChunkedArray& array) {
  if (word == "NaN") return not_a_number<double>;
  if (word == "Infinity" || word == "-Infinity") return word[0] == '-' ? lowest<double> : highest<double>;
  std::uint64_t bits = 0;
  const char* end = word.data() + word.size();
  if (!word.starts_with("0x") || std::from_chars(word.data() + 2, end, bits, 16).ptr != end) return std::nullopt;
  if (array.type == Type::float64) return std::bit_cast<double>(bits);
  return array.halves ? from_half(bits) : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

void set_fill(ChunkedArray& array, const Json& fill) {
  if (fill.is_null()) return;
  if (fill.is_string()) array.fill = float_named(fill, array);
  if (fill.is_boolean()) array.fill = fill.get<bool>() ? 1 : 0;
  if (fill.is_number()) array.fill = cell_in(fill.dump());
  if (!array.fill || !fits(array.type, *array.fill))
    fail("has damaged metadata: its fill value ", in_quotes(fill.dump()), " is no ", type_name(array.type));
}

char separator_in(const Json& settings, const char* key, const char* otherwise) {
  const Json given = settings.value(key, Json());
  if (!given.is_null() && given != "." && given != "/")
    fail("has damaged metadata: its ", key, " is ", in_quotes(given.dump()));
  return given.is_null() ? otherwise[0] : given.get<std::string>()[0];
}

void read_version_2(ChunkedArray& array, const Json& metadata) {
  const std::string code = metadata.at("dtype").is_string() ? metadata["dtype"] : "";
  set_type(array, type_name_of(code), metadata["dtype"]);
  array.big_endian = code[0] == '>';
  array.shard = array.chunk = lengths_in(metadata.at("chunks"), array.shape.size(), 1, "chunks' shape");
  const std::string order = metadata.at("order");
  if (order != "C" && order != "F") fail("has damaged metadata: its order is ", in_quotes(order));
  if (order == "F") std::ranges::reverse(array.order);
  for (const Json& filter : metadata.value("filters", Json())) array.codecs.push_back(codec_named(filter.at("id")));
  if (!metadata.at("compressor").is_null()) array.codecs.push_back(codec_named(metadata["compressor"].at("id")));
  array.separator = separator_in(metadata, "dimension_separator", ".");
}

bool is_big_endian(const Json& bytes) { return settings_of(bytes).value("endian", "little") == "big"; }

void transpose(ChunkedArray& array, const Json& order) {
  const std::vector<Index> places = lengths_in(order, array.order.size(), 0, "order of axes");
  if (!std::ranges::is_permutation(places, array.order, [](auto a, auto b) { return std::cmp_equal(a, b); }))
    fail("has damaged metadata: its order of axes is ", in_quotes(order.dump()));
  const std::vector<std::size_t> before = array.order;
  std::ranges::transform(places, array.order.begin(), [&](Index place) { return before[place]; });
}

void read_shards(ChunkedArray& array, const Json& settings) {
  array.chunk = lengths_in(settings.at("chunk_shape"), array.shape.size(), 1, "chunks' shape");
  for (std::size_t axis = 0; axis < array.chunk.size(); ++axis) {
    if (array.shard[axis] % array.chunk[axis] != 0) fail("is inconsistent: its chunks do not divide its shards");
  }
  ChunkedArray::ShardIndex& index = array.index.emplace(settings.value("index_location", "end") != "start");
  for (const Json& codec : settings.at("index_codecs")) {
    if (name_of(codec) == "bytes") {
      index.big_endian = is_big_endian(codec);
    } else if (name_of(codec) != "crc32c" || std::exchange(index.has_checksum, true)) {
      fail("uses the codec ", in_quotes(name_of(codec)), " for the index of a shard, where tessella reads only crc32c");
    }
  }
}

void read_codecs(ChunkedArray& array, const Json& codecs) {
  bool has_bytes = false;
  for (const Json& codec : codecs) {
    const std::string name = name_of(codec);
    if (name == "sharding_indexed") {
      if (array.index || codecs.size() > 1)
        fail("has shards inside another codec; save it with its codecs inside the shards");
      read_shards(array, settings_of(codec));
      return read_codecs(array, settings_of(codec).at("codecs"));
    }
    if (has_bytes) {
      array.codecs.push_back(codec_named(name));
    } else if (name == "transpose") {
      transpose(array, settings_of(codec).at("order"));
    } else {
      if (name != "bytes") refuse_codec(name);
      array.big_endian = is_big_endian(codec);
      has_bytes = true;
    }
  }
  if (!has_bytes) fail("has damaged metadata: no codec turns its cells into bytes");
}

/// A key of an extension may change what the chunks mean, unless it says otherwise.
void require_understood(const Json& metadata) {
  constexpr std::array known{"zarr_format",        "node_type",  "shape",  "data_type",  "chunk_grid",
                             "chunk_key_encoding", "fill_value", "codecs", "attributes", "dimension_names"};
  for (const auto& [key, value] : metadata.items()) {
    const bool is_harmless = value.empty() || (value.is_object() && !value.value("must_understand", true));
    if (std::ranges::count(known, key) == 0 && !is_harmless)
      fail("needs the extension ", in_quotes(key), ", which tessella lacks");
  }
}

void read_version_3(ChunkedArray& array, const Json& metadata) {
  require_understood(metadata);
  set_type(array, name_of(metadata.at("data_type")), metadata["data_type"]);
  const Json& grid = metadata.at("chunk_grid");
  if (name_of(grid) != "regular")
    fail("has the chunk grid ", in_quotes(name_of(grid)), ", but tessella reads regular ones");
  array.shard = array.chunk = lengths_in(settings_of(grid).at("chunk_shape"), array.shape.size(), 1, "chunks' shape");
  const Json& keys = metadata.at("chunk_key_encoding");
  const bool is_default = name_of(keys) == "default";
  if (!is_default && name_of(keys) != "v2")
    fail("names its chunks by ", in_quotes(name_of(keys)), ", which tessella lacks");
  array.separator = separator_in(settings_of(keys), "separator", is_default ? "/" : ".");
  if (is_default) array.key_prefix = {'c', array.separator};
  read_codecs(array, metadata.at("codecs"));
}

}  // namespace

ChunkedArray chunked_array(const Node& node) {
  const Json& metadata = node.metadata;
  ChunkedArray array{node.folder};
  const std::vector<Index> shape =
      lengths_in(metadata.at("shape"), lesser(metadata["shape"].size(), most_axes), 0, "shape");
  array.shape.assign(shape.begin(), shape.end());
  array.order.resize(shape.size());
  std::iota(array.order.begin(), array.order.end(), 0);
  (node.version == 2 ? read_version_2 : read_version_3)(array, metadata);
  set_fill(array, metadata.at("fill_value"));
  const double bytes =
      std::accumulate(array.chunk.begin(), array.chunk.end(), 1.0 * array.stored_size(), std::multiplies<double>());
  if (bytes > most_chunk_bytes)
    fail("has chunks of ", bytes_text(bytes), ", but tessella reads those of up to ", bytes_text(most_chunk_bytes));
  return array;
}

}  // namespace tessella::detail::zarr
