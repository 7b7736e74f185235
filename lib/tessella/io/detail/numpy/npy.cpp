#include "tessella/io/detail/numpy/npy.hpp"

#include <charconv>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/words.hpp"

namespace tessella::detail {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t longest_header = 1 << 20;

std::string type_code(Type type) {
  const char kind = type == Type::boolean ? 'b' : (is_float(type) ? 'f' : (is_signed_integer(type) ? 'i' : 'u'));
  return text(kind, size_of(type));
}

/// The header from the value of `key` on.
std::string_view value_of(std::string_view header, const std::string& key) {
  for (const char quote : {'\'', '"'}) {
    const std::size_t at = header.find(quote + key + quote);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = trimmed(header.substr(at + key.size() + 2));
    if (rest.starts_with(':')) return trimmed(rest.substr(1));
  }
  fail("has a damaged npy header: it lacks '", key, "'");
}

std::vector<std::uint64_t> parse_shape(std::string_view rest) {
  if (!rest.starts_with('(')) fail("has a damaged npy header: its shape is not a tuple");
  std::vector<std::uint64_t> lengths;
  for (rest = trimmed(rest.substr(1)); !rest.starts_with(')');) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), lengths.emplace_back());
    rest.remove_prefix(end - rest.data());
    rest = trimmed(rest.substr(rest.starts_with('L') ? 1 : 0));  // Python 2's long
    if (error != std::errc() || !(rest.starts_with(',') || rest.starts_with(')')))
      fail("has a damaged npy header: its shape is not a tuple of lengths");
    if (rest.starts_with(',')) rest = trimmed(rest.substr(1));
  }
  return lengths;
}

void parse_type(std::string_view rest, NpyHeader& header) {
  if (!rest.starts_with('\'') && !rest.starts_with('"')) fail("holds records, but a field holds plain numbers");
  const std::string_view descr = rest.substr(1, rest.find(rest[0], 1) - 1);
  const bool has_order = !descr.empty() && std::string_view("<>|=").find(descr[0]) != std::string_view::npos;
  header.cells.big_endian = descr.starts_with('>') || (!descr.starts_with('<') && is_big_machine);
  header.info.type = Type::float32;
  header.cells.halves = descr.substr(has_order ? 1 : 0) == "f2";
  if (header.cells.halves) return;
  for (int type = 0; type <= static_cast<int>(Type::float64); ++type) {
    header.info.type = static_cast<Type>(type);
    if (descr.substr(has_order ? 1 : 0) == type_code(header.info.type)) return;
  }
  fail("holds NumPy's type ", in_quotes(descr),
       ", but a field holds bool, integers of up to 64 bits, float32 or float64");
}

std::optional<PartWriter> npy_in_parts(const FileInfo& info, const Written& /*written*/) {
  return parts_behind(npy_header_of(info), info.shape);
}

class NpyReader final : public PlainReader {
 public:
  NpyReader(const Path& path, const ReadOptions& options) {
    const InputFile file(path);
    ByteStream stream(file, 0);
    const NpyHeader header = read_npy_header(stream, file.size());
    info = header.info;
    locate(path, {.offset = header.bytes, .form = header.cells}, options);
  }
};

}  // namespace

NpyHeader read_npy_header(ByteStream& stream, std::uint64_t available) {
  NpyHeader header;
  const auto take = [&](std::size_t count) {
    if (header.bytes + count > available) fail("is cut off in its header");
    std::string bytes(count, '\0');
    stream.read(bytes.data(), count);
    header.bytes += count;
    return bytes;
  };
  if (take(std::min<std::uint64_t>(magic.size(), available)) != magic)
    fail(available == 0 ? "is empty" : "is not an npy file: it does not begin as one");
  const int version = static_cast<std::uint8_t>(take(2)[0]);
  if (version < 1 || version > 3) fail("has npy version ", version, ", but tessella reads 1 to 3");
  std::size_t length = 0;
  for (int shift = 0; const char byte : take(version == 1 ? 2 : 4))
    length |= std::size_t{static_cast<std::uint8_t>(byte)} << 8 * shift++;
  if (length > longest_header) fail("has a damaged npy header: it claims to be ", length, " bytes long");
  const std::string dictionary = take(length);

  parse_type(value_of(dictionary, "descr"), header);
  const std::string_view fortran = value_of(dictionary, "fortran_order");
  if (!fortran.starts_with("True") && !fortran.starts_with("False"))
    fail("has a damaged npy header: fortran_order is neither True nor False");
  if (fortran.starts_with("True")) header.cells.order = {{2, 1, 0}};
  auto lengths = parse_shape(value_of(dictionary, "shape"));
  for (auto axis = lengths.begin(); lengths.size() > 3 && axis != lengths.end();)
    axis = *axis == 1 ? lengths.erase(axis) : axis + 1;
  set_shape(header.info, lengths);
  const FileInfo stored{header.cells.halves ? Type::uint16 : header.info.type, header.info.rank, header.info.shape};
  require_cells(stored, available - header.bytes);
  header.spare = available - header.bytes - stored.bytes();
  return header;
}

std::string npy_header_of(const FileInfo& info) {
  std::string shape = shape_text(info.shape, info.rank);
  if (info.rank == 1) shape.insert(shape.size() - 1, ",");
  const char order = size_of(info.type) == 1 ? '|' : (is_big_machine ? '>' : '<');
  std::string header =
      text("{'descr': '", order, type_code(info.type), "', 'fortran_order': False, 'shape': ", shape, ", }");
  header.resize(round_up(static_cast<Index>(header.size()) + 11, 64) - 11, ' ');
  header += '\n';
  return text(std::string(magic), '\1', '\0', static_cast<char>(header.size() & 0xff),
              static_cast<char>(header.size() >> 8), header);
}

Format npy_format() {
  const auto write = [](OutputFile& file, Transfer& from, const Written&) {
    file.write(npy_header_of(info_of(from.array())));
    write_plain_cells([&](std::string_view bytes) { file.write(bytes); }, from);
  };
  return {"npy", {".npy"}, {}, open_as<NpyReader>, write, nullptr, npy_in_parts};
}

}  // namespace tessella::detail
