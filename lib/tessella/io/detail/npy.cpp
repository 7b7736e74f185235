#include <bit>
#include <charconv>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"

// NumPy's format, versions 1 to 3: a Python dictionary, then the cells.
namespace tessella::detail {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t longest_header = 1 << 20;

std::string type_code(Type type) {
  const char kind = type == Type::boolean ? 'b' : (is_float(type) ? 'f' : (is_signed_integer(type) ? 'i' : 'u'));
  return text(kind, size_of(type));
}

std::string_view trimmed(std::string_view word) {
  return word.substr(std::min(word.size(), word.find_first_not_of(" \t\r\n")));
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

class NpyReader final : public Reader {
 public:
  explicit NpyReader(const Path& path) : file_(path) {
    const std::string start = file_.peek(0, 12);
    if (!start.starts_with(magic)) fail(start.empty() ? "is empty" : "is not an npy file: it does not begin as one");
    if (start.size() < 12) fail("is cut off in its header");
    const int version = static_cast<std::uint8_t>(start[6]);
    if (version < 1 || version > 3) fail("has npy version ", version, ", but tessella reads 1 to 3");
    const std::size_t header_at = version == 1 ? 10 : 12;
    std::size_t length = 0;
    for (std::size_t at = header_at; at-- > 8;) length = length << 8 | static_cast<std::uint8_t>(start[at]);
    if (length > longest_header) fail("has a damaged npy header: it claims to be ", length, " bytes long");
    const std::string header = file_.peek(header_at, length);
    if (header.size() < length) fail("is cut off in its header");

    parse_type(value_of(header, "descr"));
    const std::string_view fortran = value_of(header, "fortran_order");
    if (!fortran.starts_with("True") && !fortran.starts_with("False"))
      fail("has a damaged npy header: fortran_order is neither True nor False");
    if (fortran.starts_with("True")) cells_.order = {{2, 1, 0}};
    set_shape(info, parse_shape(value_of(header, "shape")));
    cells_.offset = header_at + length;
    require_cells(file_, info, cells_.offset);
  }

  void read(Transfer& to) override { read_plain_cells(file_, info.type, cells_, to); }

 private:
  void parse_type(std::string_view rest) {
    if (!rest.starts_with('\'') && !rest.starts_with('"')) fail("holds records, but a field holds plain numbers");
    const std::string_view descr = rest.substr(1, rest.find(rest[0], 1) - 1).substr(0, 32);
    const bool has_order = !descr.empty() && std::string_view("<>|=").find(descr[0]) != std::string_view::npos;
    cells_.big_endian = descr.starts_with('>') || (!descr.starts_with('<') && std::endian::native == std::endian::big);
    for (int type = 0; type <= static_cast<int>(Type::float64); ++type) {
      info.type = static_cast<Type>(type);
      if (descr.substr(has_order ? 1 : 0) == type_code(info.type)) return;
    }
    fail("holds NumPy's type '", std::string(descr),
         "', but a field holds bool, integers of up to 64 bits, float32 or float64");
  }

  InputFile file_;
  PlainCells cells_;
};

void write_npy(OutputFile& file, Transfer& from, const Written& /*written*/) {
  const Array& array = from.array();
  std::string shape = shape_text(array.box.extents(), array.rank);
  if (array.rank == 1) shape.insert(shape.size() - 1, ",");
  const char order = size_of(array.type) == 1 ? '|' : (std::endian::native == std::endian::big ? '>' : '<');
  std::string header =
      text("{'descr': '", order, type_code(array.type), "', 'fortran_order': False, 'shape': ", shape, ", }");
  header.resize(round_up(static_cast<Index>(header.size()) + 11, 64) - 11, ' ');
  header += '\n';
  file.write(text(std::string(magic), '\1', '\0', static_cast<char>(header.size() & 0xff),
                  static_cast<char>(header.size() >> 8), header));
  write_plain_cells(file, from);
}

}  // namespace

Format npy_format() {
  return {
      "npy",
      {".npy"},
      {},
      [](const Path& path, const ReadOptions&) -> std::unique_ptr<Reader> { return std::make_unique<NpyReader>(path); },
      write_npy};
}

}  // namespace tessella::detail
