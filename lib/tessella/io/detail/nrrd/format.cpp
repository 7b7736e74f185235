#include <algorithm>

#include "tessella/io/detail/nrrd/header.hpp"
#include "tessella/io/detail/plain_cells.hpp"
#include "tessella/io/detail/stream/detached.hpp"

namespace tessella::detail {
namespace {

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

/// The key that chooses on an axis of this kind; null for an axis in space.
const char* choosing_key(const std::string& kind, bool lacks_direction) {
  if (kind == "time") return "frame";
  const bool unsaid = kind.empty() || kind == "???" || kind == "none";
  return kind == "domain" || kind == "space" || (unsaid && !lacks_direction) ? nullptr : "channel";
}

class NrrdReader final : public PlainReader {
 public:
  NrrdReader(const Path& path, const ReadOptions& options) : data_(std::in_place, path) {
    const NrrdHeader header(*data_);
    info.type = nrrd_type(header.at("type"));
    choose_axes(header, options);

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
    find_cells(header, path, options);
  }

  void read(Transfer& to) override { as_text_ ? read_text(to) : PlainReader::read(to); }

 private:
  void choose_axes(const NrrdHeader& header, const ReadOptions& options) {
    const auto sizes = header.numbers<std::uint64_t>("sizes");
    if (header.whole("dimension", 1) != std::ssize(sizes))
      fail("is inconsistent: its dimension is ", in_quotes(header.at("dimension")), ", but its sizes are ",
           in_quotes(header.at("sizes")));
    const auto kinds = header.words("kinds", sizes.size());
    const auto directions = nrrd_directions(header, sizes.size());
    const bool any_direction =
        std::any_of(directions.begin(), directions.end(), [](const auto& step) { return step.has_value(); });
    std::vector<std::size_t> kept;
    std::vector<std::uint64_t> lengths;
    std::map<std::string, Index> counts;
    stored_ = {info.type};
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      const Index stride = stored_.shape[2];
      set_shape(stored_, {sizes[axis], static_cast<std::uint64_t>(stride)});  // refuses a product that would overflow
      set_shape(stored_, {sizes[axis] * stride});
      const char* key = choosing_key(lower_case(kinds[axis]), any_direction && !directions[axis]);
      // Times of images or of numbers serve as an axis.
      if (lower_case(kinds[axis]) == "time" && !options.frame && kept.size() < 3) key = nullptr;
      if (key == nullptr && kept.size() == 3 && axis + 1 == sizes.size()) key = "frame";
      const bool added = header.has("tessella_rank") && std::ssize(kept) >= header.whole("tessella_rank", 1);
      if (sizes[axis] == 1 && (key != nullptr || added || sizes.size() > 3 + axis - kept.size())) continue;
      if (key == nullptr) {
        strides_ = {stride, strides_[0], strides_[1]};
        kept.push_back(axis);
        lengths.insert(lengths.begin(), sizes[axis]);
      } else if (counts.try_emplace(key, sizes[axis]).second) {
        first_cell_ += stride * choose_index(options, key, counts[key]);
      } else {
        fail("has several axes of ", key, "s, but only one can be chosen on");
      }
    }
    for (const char* key : {"channel", "frame"}) {
      if (!counts.contains(key)) choose_index(options, key, 1);
    }
    set_shape(info, lengths);
    std::rotate(strides_.values, strides_.values + info.rank, strides_.values + 3);
    read_nrrd_geometry(header, kept, sizes.size(), info);
  }

  /// Where the field's cell of that number lies among the stored ones.
  Index stored_place(Index cell) const {
    const Index3& shape = info.shape;
    return first_cell_ + dot(Index3{cell / shape[2] / shape[1], cell / shape[2] % shape[1], cell % shape[2]}, strides_);
  }

  void find_cells(const NrrdHeader& header, const Path& path, const ReadOptions& options) {
    offset_ = header.has("datafile") ? 0 : header.bytes;
    if (header.has("datafile")) {
      const std::string& name = header.at("datafile");
      if (name == "LIST" || name.starts_with("LIST ") ||
          (name.find('%') != std::string::npos && words_of(name).size() >= 4))
        fail("spreads its cells over several files; name those with a * pattern instead");
      try {
        data_.emplace(files.emplace_back(path.parent_path() / name));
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
    const Index skip = header.whole("byteskip", as_text_ ? 0 : -1);
    if (as_text_) {
      offset_ += skip;
      if (data_->size() - std::min(offset_, data_->size()) < static_cast<std::uint64_t>(volume(stored_.shape)))
        fail("is cut off: it has fewer numbers than cells");
      return;
    }
    StoredCells cells{offset_, gzip_if(compressed_), 0, {.big_endian = big_endian_}, stored_.shape[2], first_cell_};
    for (int axis = 0; axis < 3; ++axis) cells.stride[axis] = greater<Index>(1, strides_[axis]);
    (compressed_ ? cells.skipped : cells.offset) += skip >= 0 ? skip : bytes_before_last_cells();
    data_.reset();
    if (locate(files.empty() ? path : files[0], cells, options) > 0 && compressed_)
      fail("is inconsistent: its compressed data goes on after its cells");
  }

  /// A byte skip of -1 says that the cells end the data.
  std::uint64_t bytes_before_last_cells() const {
    const std::uint64_t held = compressed_ ? ByteStream(*data_, offset_, Coding::gzip).count_rest()
                                           : data_->size() - std::min(offset_, data_->size());
    return held - std::min(held, stored_.bytes());
  }

  void read_text(Transfer& to) const {
    constexpr std::string_view separators = " \t\r\n,";
    const std::string numbers = data_->peek(offset_, data_->size());
    std::size_t at = 0;
    Index passed = 0;
    Index done = 0;
    put_numbers(to, info.type, [&] {
      std::string_view word;
      for (const Index place = stored_place(done++); passed <= place; ++passed) {
        at = numbers.find_first_not_of(separators, at);
        if (at == std::string::npos) fail("is cut off: it has fewer numbers than cells");
        word = std::string_view(numbers).substr(at, numbers.find_first_of(separators, at) - at);
        at += word.size();
      }
      const auto number = cell_in(word);
      if (!number || !fits(info.type, *number)) fail("is damaged: ", in_quotes(word), " is no ", type_name(info.type));
      return *number;
    });
  }

  std::optional<InputFile> data_;
  FileInfo stored_;  ///< all channels and frames, as one line
  Index first_cell_ = 0;
  Index3 strides_{};
  std::uint64_t offset_ = 0;
  bool as_text_ = false;
  bool compressed_ = false;
  bool big_endian_ = false;
};

std::string header_text(const Array& array, const Written& written) {
  std::vector<std::string> sizes;
  // ITK wants an axis for each of the space's, so a projection keeps one of length 1.
  const int dimensions = written.calibration.in_world(array.rank).dimensions;
  for (int axis = 2; axis >= 3 - dimensions; --axis) sizes.push_back(text(array.box.extent(axis)));
  const std::string type =
      array.type == Type::boolean
          ? "uint8"
          : (is_float(array.type) ? (size_of(array.type) == 4 ? "float" : "double") : type_name(array.type));
  return text("NRRD0004\ntype: ", type, "\ndimension: ", dimensions, "\nsizes: ", joined(sizes, " "), "\n",
              nrrd_geometry(written.calibration, array.rank), "endian: ", is_big_machine ? "big" : "little",
              "\nencoding: ", written.compress ? "gzip" : "raw", "\n");
}

void write_nrrd(OutputFile& file, Transfer& from, const Written& written) {
  const auto write_cells = [&](OutputFile& to) {
    write_bytes(to, gzip_if(written.compress), [&](const ByteSink& sink) { write_plain_cells(sink, from); });
  };
  file.write(header_text(from.array(), written));
  if (extension_of(file.path()) != ".nhdr") {
    file.write("\n");
    return write_cells(file);
  }
  const Path cells = detached_cells(file.path(), written.compress);
  file.write(text("data file: ", name_in_header(cells, "\r\n"), "\n"));
  OutputFile detached(cells);
  write_cells(detached);
  commit_detached(detached, file);
}

}  // namespace

Format nrrd_format() {
  return {"nrrd", {".nrrd", ".nhdr"}, {"channel", "frame", "compress"}, open_as<NrrdReader>, write_nrrd};
}

}  // namespace tessella::detail
