#include <bit>
#include <cmath>
#include <map>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/words.hpp"

// Teem's "nearly raw raster data". Its header lists the fastest axis first.

namespace tessella::detail {
namespace {

constexpr std::size_t longest_header = std::size_t{4} << 20;

Type nrrd_type(const std::string& name) {
  static const std::map<std::string, std::string> spellings{{"signed char", "int8"},
                                                            {"uchar", "uint8"},
                                                            {"unsigned char", "uint8"},
                                                            {"short", "int16"},
                                                            {"signed short", "int16"},
                                                            {"ushort", "uint16"},
                                                            {"unsigned short", "uint16"},
                                                            {"signed", "int32"},
                                                            {"int", "int32"},
                                                            {"uint", "uint32"},
                                                            {"unsigned", "uint32"},
                                                            {"longlong", "int64"},
                                                            {"long long", "int64"},
                                                            {"signed long long", "int64"},
                                                            {"ulonglong", "uint64"},
                                                            {"unsigned long long", "uint64"},
                                                            {"float", "float32"},
                                                            {"double", "float64"}};
  std::string word = lower_case(name);
  if (word.ends_with("_t")) word.resize(word.size() - 2);
  if (word.ends_with(" int")) word.resize(word.size() - 4);
  const auto found = spellings.find(word);
  const auto type = type_named(found != spellings.end() ? found->second : word);
  if (!type || *type == Type::boolean)
    fail("holds the type ", in_quotes(name), ", but a field holds integers or floats");
  return *type;
}

class Header {
 public:
  explicit Header(const InputFile& file) {
    const std::string start = file.peek(0, longest_header);
    if (!start.starts_with("NRRD000"))
      fail(start.empty() ? "is empty" : "is not an NRRD file: it does not begin as one");
    while (bytes < start.size()) {
      const std::size_t end = std::min(start.find('\n', bytes), start.size());
      const std::string_view line = trimmed(std::string_view(start).substr(bytes, end - bytes));
      bytes = end + 1;
      if (line.empty()) return;
      const std::size_t colon = line.find(':');
      if (line.starts_with('#') || colon == std::string_view::npos || line.substr(colon).starts_with(":=")) continue;
      std::string key = lower_case(std::string(line.substr(0, colon)));
      std::erase(key, ' ');
      fields_[key] = trimmed(line.substr(colon + 1));
    }
    if (!has("datafile")) fail("is cut off in its header");
  }

  /// Keys have no spaces.
  bool has(const std::string& key) const { return fields_.contains(key); }
  const std::string& at(const std::string& key) const {
    if (!has(key)) fail("has a damaged NRRD header: it lacks '", key, "'");
    return fields_.at(key);
  }

  template <class T>
  std::vector<T> numbers(const std::string& key) const {
    std::vector<T> result;
    for (const std::string_view word : has(key) ? words_of(at(key), " \t(),") : std::vector<std::string_view>{}) {
      if (word == "none") continue;
      const auto number = number_in<T>(word);
      if (!number) fail("has a damaged NRRD header: ", in_quotes(word), " cannot stand in '", key, "'");
      result.push_back(*number);
    }
    return result;
  }

  Index whole(const std::string& key, Index least) const {
    const auto given = numbers<Index>(key);
    if (given.size() > 1 || (!given.empty() && given[0] < least))
      fail("has a damaged NRRD header: '", key, "' is ", in_quotes(at(key)));
    return given.empty() ? 0 : given[0];
  }

  std::size_t bytes = 0;

 private:
  std::map<std::string, std::string> fields_;
};

void read_positions(const Header& header, FileInfo& info) {
  const auto rank = static_cast<std::size_t>(info.rank);
  const auto directions = header.numbers<double>("spacedirections");
  const bool in_space = header.has("spacedirections");
  const auto spacings = header.numbers<double>("spacings");
  const auto corner = header.numbers<double>(header.has("spaceorigin") ? "spaceorigin" : "axismins");
  // Axes without a direction, such as a list of channels, have "none" in its place.
  const auto vectors = in_space ? words_of(header.at("spacedirections"), "()") : std::vector<std::string_view>{};
  std::vector<bool> directed;
  for (const std::string_view part : vectors) {
    for (const std::string_view word : words_of(part)) {
      if (word == "none") directed.push_back(false);
    }
    if (!trimmed(part).empty() && part.find("none") == std::string_view::npos) directed.push_back(true);
  }
  const auto count = static_cast<std::size_t>(std::count(directed.begin(), directed.end(), true));
  if ((in_space &&
       (directed.size() != rank || (count > 0 && (directions.empty() || directions.size() % count != 0)))) ||
      (!spacings.empty() && spacings.size() != rank))
    fail("is inconsistent: it has ", rank, " axes, but not as many spacings or directions");

  Spacing spacing{1, 1, 1};
  Spacing origin{};
  const double* direction = directions.data();
  for (std::size_t axis = 0; axis < rank; ++axis) {
    double length = spacings.empty() ? 0 : std::abs(spacings[axis]);
    std::size_t nearest = axis;  // of the space's axes
    if (in_space && directed[axis]) {
      const std::size_t dimensions = directions.size() / count;
      length = 0;
      for (std::size_t i = 0; i < dimensions; ++i) length = std::hypot(length, direction[i]);
      nearest = std::max_element(direction, direction + dimensions,
                                 [](double a, double b) { return std::abs(a) < std::abs(b); }) -
                direction;
      direction += dimensions;
    } else if (in_space) {
      continue;
    }
    if (length > 0 && std::isfinite(length)) spacing[2 - axis] = length;
    if (nearest < corner.size() && std::isfinite(corner[nearest])) origin[2 - axis] = corner[nearest];
  }
  if (in_space || !spacings.empty()) info.spacing = spacing;
  if (!corner.empty()) info.origin = origin;
}

class NrrdReader final : public Reader {
 public:
  NrrdReader(const Path& path, const ReadOptions& /*options*/) : data_(std::in_place, path) {
    const Header header(*data_);
    info.type = nrrd_type(header.at("type"));
    auto lengths = header.numbers<std::uint64_t>("sizes");
    if (header.whole("dimension", 1) != std::ssize(lengths))
      fail("is inconsistent: its dimension is ", in_quotes(header.at("dimension")), ", but its sizes are ",
           in_quotes(header.at("sizes")));
    std::reverse(lengths.begin(), lengths.end());
    set_shape(info, lengths);
    read_positions(header, info);

    const std::string encoding = lower_case(header.at("encoding"));
    as_text_ = encoding == "ascii" || encoding == "text" || encoding == "txt";
    compressed_ = encoding == "gzip" || encoding == "gz";
    if (!as_text_ && !compressed_ && encoding != "raw")
      fail("has the encoding ", in_quotes(encoding), ", but tessella reads raw, gzip and ascii");
    if (size_of(info.type) > 1 && !as_text_) {
      const std::string order = lower_case(header.at("endian"));
      if (order != "big" && order != "little") fail("has a damaged NRRD header: 'endian' is ", in_quotes(order));
      big_endian_ = order == "big";
    }
    find_cells(header, path);
  }

  void read(Transfer& to) override {
    if (as_text_) return read_text(to);
    ByteStream stream(*data_, offset_, compressed_ ? ByteStream::Coding::gzip : ByteStream::Coding::plain);
    stream.skip(skipped_);
    read_plain_cells(stream, info.type, {.big_endian = big_endian_}, to);
    stream.finish();
  }

 private:
  void find_cells(const Header& header, const Path& path) {
    offset_ = header.has("datafile") ? 0 : header.bytes;
    if (header.has("datafile")) {
      const std::string& name = header.at("datafile");
      if (name == "LIST" || name.starts_with("LIST ") ||
          (name.find('%') != std::string::npos && words_of(name).size() >= 4))
        fail("spreads its cells over several files; name those with a * pattern instead");
      try {
        data_.emplace(path.parent_path() / name);
      } catch (const Error& error) {
        fail("has the data file ", in_quotes(name), ", which ", error.what());
      }
    }
    for (Index lines = header.whole("lineskip", 0); lines > 0;) {
      const std::string part = data_->peek(offset_, 256);
      if (part.empty()) fail("is cut off in the lines before its cells");
      offset_ += std::min(part.find('\n'), part.size() - 1) + 1;
      lines -= part.find('\n') != std::string::npos ? 1 : 0;
    }
    const Index skip = header.whole("byteskip", as_text_ || compressed_ ? 0 : -1);
    if (skip < 0)
      offset_ = std::max(offset_, data_->size() - std::min(data_->size(), info.bytes()));  // the cells come last
    (compressed_ ? skipped_ : offset_) += std::max<Index>(skip, 0);
    if (compressed_) return;
    const std::uint64_t held = data_->size() - std::min(offset_, data_->size());
    if (!as_text_) return require_cells(info, held);
    if (held < static_cast<std::uint64_t>(volume(info.shape))) fail("is cut off: it has fewer numbers than cells");
  }

  void read_text(Transfer& to) const {
    constexpr std::string_view separators = " \t\r\n,";
    const std::string numbers = data_->peek(offset_, data_->size());
    std::size_t at = 0;
    put_numbers(to, info.type, [&] {
      at = numbers.find_first_not_of(separators, at);
      if (at == std::string::npos) fail("is cut off: it has fewer numbers than cells");
      const std::string_view word = std::string_view(numbers).substr(at, numbers.find_first_of(separators, at) - at);
      at += word.size();
      const auto number = cell_in(word);
      if (!number || (!is_float(info.type) && stored_value(info.type, *number) != *number))
        fail("is damaged: ", in_quotes(word), " is no ", type_name(info.type));
      return *number;
    });
  }

  std::optional<InputFile> data_;
  std::uint64_t offset_ = 0;
  std::uint64_t skipped_ = 0;  ///< of the inflated bytes
  bool as_text_ = false;
  bool compressed_ = false;
  bool big_endian_ = false;
};

std::string header_text(const Array& array, const Written& written) {
  std::vector<std::string> sizes, directions, origin;
  for (int axis = 2; axis >= 3 - array.rank; --axis) {
    std::vector<std::string> direction(array.rank, "0");
    direction[2 - axis] = text(written.spacing[axis]);
    directions.push_back("(" + joined(direction, ",") + ")");
    sizes.push_back(text(array.box.extent(axis)));
    origin.push_back(text(written.origin[axis]));
  }
  const std::string type =
      array.type == Type::boolean
          ? "uint8"
          : (is_float(array.type) ? (size_of(array.type) == 4 ? "float" : "double") : type_name(array.type));
  return text("NRRD0004\ntype: ", type, "\ndimension: ", array.rank, "\nspace dimension: ", array.rank,
              "\nsizes: ", joined(sizes, " "), "\nspace directions: ", joined(directions, " "), "\nspace origin: (",
              joined(origin, ","), ")\nendian: ", std::endian::native == std::endian::big ? "big" : "little",
              "\nencoding: ", written.compress ? "gzip" : "raw", "\n");
}

void write_nrrd(OutputFile& file, Transfer& from, const Written& written) {
  const auto write_cells = [&](OutputFile& to) {
    write_bytes(to, written.compress, [&](const ByteSink& sink) { write_plain_cells(sink, from); });
  };
  file.write(header_text(from.array(), written));
  if (lower_case(file.path().extension().string()) != ".nhdr") {
    file.write("\n");
    return write_cells(file);
  }
  // NAME.raw may well be the user's own.
  const Path cells = Path(file.path()).concat(written.compress ? ".raw.gz" : ".raw");
  const std::string name = cells.filename().string();
  if (name.find_first_of("\r\n") != std::string::npos)
    fail("cannot name its data file in a header, because the name has a line break");
  file.write(text("data file: ", name == trimmed(name) && !name.starts_with("LIST") ? "" : "./", name, "\n"));
  OutputFile detached(cells);
  write_cells(detached);
  detached.commit();
}

}  // namespace

Format nrrd_format() { return {"nrrd", {".nrrd", ".nhdr"}, {"compress"}, open_as<NrrdReader>, write_nrrd}; }

}  // namespace tessella::detail
