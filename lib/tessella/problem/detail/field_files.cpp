#include "tessella/problem/detail/field_files.hpp"

#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

/// The word's character, or the character itself.
char mark_from(const Node& node, const std::vector<std::string>& words, std::string_view marks, std::string_view what) {
  if (node.word.size() == 1 && marks.find(node.word[0]) != std::string_view::npos) return node.word[0];
  return marks[node.choice(words, what)];
}

/// The shape that the declaration or the problem's grid gives, for a file that does not know its own.
std::optional<Grid> declared_grid(Setup& setup) {
  if (const Node* shape = setup.keys.find("shape")) {
    Grid grid;
    set_shape_from(setup, *shape, grid);
    return grid;
  }
  if (const Node* like = setup.keys.find("like"))
    return setup.state.fields[setup.field(*like)].info.value_or(FieldInfo{}).grid;
  return default_grid(setup);
}

}  // namespace

const std::vector<Key>& file_option_keys() {
  static const std::vector<Key> keys{
      {"format", "the file's format, where its extension does not tell", false},
      {"dataset", "HDF5, VTKHDF, npz: the array to read, if there are several", false},
      {"channel", "TIFF, PNG, HDF5, NRRD: the channel to read, from 0", false},
      {"frame", "TIFF, HDF5, VTKHDF, NRRD: the time point to read, from 0", false},
      {"series", "TIFF: the series or stage position to read, from 0", false},
      {"calibration", "apply (default), or raw: the stored numbers, without scaling or gaps", false},
      {"byte_order", "raw: little (default) or big", false},
      {"skip_bytes", "raw: the bytes before the first cell", false},
      {"column", "CSV: the one column to read, by its name or its number from 0", false},
      {"delimiter", "CSV: comma, semicolon, tab or space, where the file does not show it", false},
      {"decimal", "CSV: point or comma, where the file does not show it", false},
      {"skip_rows", "CSV: the lines at the top to leave out", false}};
  return keys;
}

ReadOptions read_options(Setup& setup) {
  const Node& keys = setup.keys;
  ReadOptions options{.open_choices = setup.context.open_choices};
  for (const Key& key : file_option_keys()) {
    if (key.name != "format" && key.name != "calibration" && keys.find(key.name) != nullptr)
      options.given.push_back(key.name);
  }
  const auto count = [&](const char* key) {
    const Node* node = keys.find(key);
    return node != nullptr ? std::optional(setup.fixed_whole(*node, 0, longest_axis)) : std::nullopt;
  };
  if (const Node* format = keys.find("format")) options.format = format->scalar("a format's name");
  if (const Node* dataset = keys.find("dataset")) options.dataset = dataset->scalar("a dataset's name");
  if (const Node* column = keys.find("column")) options.column = column->scalar("a column's name or number");
  if (const Node* order = keys.find("byte_order"))
    options.big_endian = order->choice({"little", "big"}, "a byte order") == 1;
  if (const Node* delimiter = keys.find("delimiter"))
    options.delimiter = mark_from(*delimiter, {"comma", "semicolon", "tab", "space"}, ",;\t |", "a delimiter");
  if (const Node* decimal = keys.find("decimal"))
    options.decimal = mark_from(*decimal, {"point", "comma"}, ".,", "a decimal mark");
  options.channel = count("channel");
  options.frame = count("frame");
  options.series = count("series");
  if (const Node* calibration = keys.find("calibration"))
    options.raw = calibration->choice({"apply", "raw"}, "a calibration") == 1;
  options.skip_rows = count("skip_rows");
  options.skip_bytes = count("skip_bytes").value_or(0);
  if (const Node* type = keys.find("type")) options.type = type_from(*type);
  if (const auto grid = declared_grid(setup))
    options.shape.assign(grid->shape.values + 3 - grid->rank, grid->shape.values + 3);
  return options;
}

}  // namespace tessella::detail
