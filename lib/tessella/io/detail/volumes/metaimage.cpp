#include <algorithm>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/plain_cells.hpp"
#include "tessella/io/detail/stream/detached.hpp"
#include "tessella/io/detail/words.hpp"

// ITK's MetaImage: lines of "Key = Value", of which ElementDataFile is the last. Lists have the fastest axis first.

namespace tessella::detail {
namespace {

/// MetaIO's long has 32 bits on every machine.
constexpr std::pair<Type, std::string_view> type_names[] = {
    {Type::int8, "MET_CHAR"},         {Type::uint8, "MET_UCHAR"},   {Type::int16, "MET_SHORT"},
    {Type::uint16, "MET_USHORT"},     {Type::int32, "MET_INT"},     {Type::uint32, "MET_UINT"},
    {Type::int32, "MET_LONG"},        {Type::uint32, "MET_ULONG"},  {Type::int64, "MET_LONG_LONG"},
    {Type::uint64, "MET_ULONG_LONG"}, {Type::float32, "MET_FLOAT"}, {Type::float64, "MET_DOUBLE"},
    {Type::boolean, "MET_UCHAR"}};
using TypeName = std::pair<Type, std::string_view>;

class MetaHeader {
 public:
  using Synonyms = std::initializer_list<const char*>;

  explicit MetaHeader(const InputFile& file) {
    const std::string start = file.peek(0, 1 << 20);
    if (start.empty()) fail("is empty");
    for (bytes = start.starts_with("\xef\xbb\xbf") ? 3 : 0; bytes < start.size() && !has({"ElementDataFile"});) {
      const std::size_t end = std::min(start.find('\n', bytes), start.size());
      const std::string_view line = std::string_view(start).substr(bytes, end - bytes);
      bytes = end + 1;
      if (const std::size_t mark = line.find_first_of("=:"); mark != std::string_view::npos)
        values_[std::string(trimmed(line.substr(0, mark)))] = trimmed(line.substr(mark + 1));
    }
    if (!has({"NDims", "ObjectType"})) fail("is not a MetaImage file: it does not begin as one");
    if (!has({"ElementDataFile"})) fail("is cut off in its header");
  }

  bool has(Synonyms keys) const { return !word(keys).empty(); }
  /// That of the first key which it has.
  std::string word(Synonyms keys) const {
    for (const char* key : keys) {
      if (const auto found = values_.find(key); found != values_.end()) return found->second;
    }
    return {};
  }
  bool flag(Synonyms keys) const { return word(keys).find_first_of("Tt1") == 0; }

  /// `count` of them, or none.
  template <class T>
  std::vector<T> numbers(Synonyms keys, std::size_t count) const {
    const std::string line = word(keys);
    const auto words = words_of(line);
    std::vector<T> found;
    for (const std::string_view each : words) {
      if (const auto number = number_in<T>(each)) found.push_back(*number);
    }
    if (!words.empty() && (words.size() != count || found.size() != count))
      fail("has a damaged MetaImage header: ", *keys.begin(), " is ", in_quotes(line), ", but needs ", count,
           count == 1 ? " number" : " numbers");
    return found;
  }
  template <class T>
  T number(const char* key, T otherwise) const {
    return has({key}) ? numbers<T>({key}, 1)[0] : otherwise;
  }

  std::size_t bytes = 0;

 private:
  std::map<std::string, std::string> values_;
};

class MetaReader final : public PlainReader {
 public:
  MetaReader(const Path& path, const ReadOptions& options) : header_(InputFile(path)) {
    if (header_.has({"ObjectType"}) && header_.word({"ObjectType"}) != "Image")
      fail("holds the object ", in_quotes(header_.word({"ObjectType"})), ", not an image");
    if (header_.has({"BinaryData"}) && !header_.flag({"BinaryData"}))
      fail("holds its cells as text; save it with 'BinaryData = True'");
    choose_cells(options);
    place();
    decoding = {header_.number("ElementToIntensityFunctionSlope", 1.0),
                header_.number("ElementToIntensityFunctionOffset", 0.0)};
    const std::string name = header_.word({"ElementDataFile"});
    if (lower_case(name) == "local") {
      find_cells(path, header_.bytes, options);
      return;
    }
    if (name == "LIST" || name.starts_with("LIST ") ||
        (name.find('%') != std::string::npos && words_of(name).size() >= 3))
      fail("spreads its cells over several files; name those with a * pattern instead");
    try {
      find_cells(files.emplace_back(path.parent_path() / name), 0, options);
    } catch (const Error& error) {
      fail("has the data file ", in_quotes(name), ", which ", error.what());
    }
  }

 private:
  void choose_cells(const ReadOptions& options) {
    std::string type = header_.word({"ElementType"});
    if (type.ends_with("_ARRAY")) type.resize(type.size() - 6);
    const auto* named = std::ranges::find(type_names, type, &TypeName::second);
    if (named == std::end(type_names))
      fail("holds the type ", in_quotes(type), ", but a field holds integers or floats");
    info.type = named->first;
    axes_ = header_.number<std::size_t>("NDims", 0);
    if (axes_ < 1 || axes_ > 4) fail("has ", axes_, " axes, but tessella reads up to three of space and one of frames");
    auto lengths = header_.numbers<std::uint64_t>({"DimSize"}, axes_);
    if (lengths.empty()) fail("has a damaged MetaImage header: it lacks DimSize");
    const auto frames = static_cast<Index>(axes_ == 4 ? lesser<std::uint64_t>(lengths[3], highest<Index>) : 1);
    const auto channels = header_.number<Index>("ElementNumberOfChannels", 1);
    if (frames < 1 || channels < 1) fail("is damaged: it claims ", frames, " frames of ", channels, " channels");
    if (axes_ == 4) lengths.pop_back();
    while (lengths.size() > greater<std::size_t>(1, header_.number("tessella_rank", axes_)) && lengths.back() == 1)
      lengths.pop_back();
    set_shape(info, {lengths.rbegin(), lengths.rend()});
    cells_.choose(options, info.shape, frames, channels, true);
    cells_.form.big_endian = header_.flag({"BinaryDataByteOrderMSB", "ElementByteOrderMSB"});
  }

  /// Each row of the matrix is the direction of an axis.
  void place() {
    const auto spacing = header_.numbers<double>({"ElementSpacing", "ElementSize"}, axes_);
    const auto origin = header_.numbers<double>({"Offset", "Origin", "Position"}, axes_);
    const auto matrix = header_.numbers<double>({"TransformMatrix", "Rotation", "Orientation"}, axes_ * axes_);
    const std::size_t count = lesser<std::size_t>(axes_, 3);
    Orientation world{.dimensions = static_cast<int>(count), .space = count == 3 && !matrix.empty() ? lps_space : ""};
    for (std::size_t i = 0; i < count; ++i) {
      world.corner[i] = origin.empty() ? 0 : origin[i];
      for (std::size_t own = 0; own < count; ++own) {
        const double part = matrix.empty() ? (own == i ? 1 : 0) : matrix[own * axes_ + i];
        world.steps[2 - own][i] = part * (spacing.empty() ? 1 : spacing[own]) + 0.0;
      }
    }
    const std::string unit = header_.word({"DistanceUnits"});
    Calibration& calibration = info.calibration =
        calibration_from(world, unit == "?" ? "" : unit_named(unit), info.rank, header_.word({"tessella_notes"}));
    if (spacing.empty()) calibration.known = {};
    // The length of a rotated step has been rounded, and other programs write few digits.
    for (std::size_t own = 0; own < count && !spacing.empty(); ++own) {
      const auto axis = static_cast<int>(2 - own);
      if (calibration.known[axis] == Known::stated) calibration.state(axis, spacing[own]);
    }
    info.has_origin = !origin.empty();
    info.calibrated_by = "MetaImage's ElementSpacing";
  }

  /// A HeaderSize of -1 says that the cells end the file.
  void find_cells(const Path& path, std::uint64_t start, const ReadOptions& options) {
    const InputFile file(path);
    const auto skipped = header_.number<Index>("HeaderSize", 0);
    const bool compressed = header_.flag({"CompressedData"});
    const auto bytes = compressed ? header_.number<std::uint64_t>("CompressedDataSize", 0)
                                  : static_cast<std::uint64_t>(cells_.count) * size_of(info.type);
    cells_.offset = skipped > 0 ? skipped : start;
    if (skipped < 0 && bytes > 0) cells_.offset = greater(start, file.size() - lesser(bytes, file.size()));
    const std::uint64_t held = file.size() - lesser(cells_.offset, file.size());
    if (compressed && held < bytes) fail("is cut off: it has ", held, " of its ", bytes, " compressed bytes");
    if (compressed) cells_.coding = has_gzip_at(file, cells_.offset) ? Coding::gzip : Coding::zlib;
    warn_of_spare(locate(path, cells_, options));
  }

  MetaHeader header_;
  std::size_t axes_ = 0;
  StoredCells cells_;
};

/// All but the lines on where the cells are.
std::string header_of(const FileInfo& info, const Written& written) {
  constexpr std::size_t longest_value = 499;  // that MetaIO reads of a key that it does not know
  const Calibration& calibration = written.calibration;
  const Orientation world = calibration.in_world(info.rank).in_lps();
  std::string matrix, origin, spacing, lengths;
  for (int own = 0; own < world.dimensions; ++own) {
    const WorldVector& step = world.steps[2 - own];
    for (int i = 0; i < world.dimensions; ++i) matrix += text(' ', step[i] / length_of(step) + 0.0);
    origin += text(' ', world.corner[own] + 0.0);
    spacing += text(' ', world.map || own >= info.rank ? length_of(step) : calibration.spacing[2 - own]);
    lengths += text(' ', info.shape[2 - own]);
  }
  const std::string& unit = calibration.unit;
  return text("ObjectType = Image\nNDims = ", world.dimensions,
              "\nBinaryData = True\nBinaryDataByteOrderMSB = ", is_big_machine ? "True" : "False",
              "\nCompressedData = ", written.compress ? "True" : "False", "\nTransformMatrix =", matrix,
              "\nOffset =", origin, unit == "um" || unit == "mm" || unit == "cm" ? "\nDistanceUnits = " + unit : "",
              "\nElementSpacing =", spacing, world.dimensions > info.rank ? text("\ntessella_rank = ", info.rank) : "",
              "\ntessella_notes = ", calibration_notes(calibration, longest_value), "\nDimSize =", lengths,
              "\nElementType = ", std::ranges::find(type_names, info.type, &TypeName::first)->second, "\n");
}

void write_metaimage(OutputFile& file, Transfer& from, const Written& written) {
  const Path detached = detached_cells(file.path(), written.compress);
  const std::string name = detached.empty() ? "LOCAL" : name_in_header(detached, "\r\n%");
  // The lines keep their length, whatever the size.
  const auto last_lines = [&](std::uint64_t size) {
    return text(
        written.compress ? text("CompressedDataSize = ", std::string(20 - text(size).size(), ' '), size, "\n") : "",
        "ElementDataFile = ", name, "\n");
  };
  const auto write_cells = [&](OutputFile& to) {
    const std::uint64_t start = to.position();
    write_bytes(to, written.compress ? Coding::zlib : Coding::plain,
                [&](const ByteSink& sink) { write_plain_cells(sink, from); });
    return to.position() - start;
  };
  const std::string header = header_of(info_of(from.array()), written);
  file.write(header);
  if (!detached.empty()) {
    OutputFile cells(detached);
    file.write(last_lines(write_cells(cells)));
    return commit_detached(cells, file);
  }
  file.write(last_lines(0));
  const std::uint64_t size = write_cells(file);
  if (!written.compress) return;
  file.seek(header.size());
  file.write(last_lines(size));
}

}  // namespace

Format metaimage_format() {
  return {"metaimage", {".mha", ".mhd"}, {"channel", "frame", "compress"}, open_as<MetaReader>, write_metaimage};
}

}  // namespace tessella::detail
