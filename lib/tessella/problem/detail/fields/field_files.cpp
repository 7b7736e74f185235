#include "tessella/problem/detail/fields/field_files.hpp"

#include "tessella/io/detail/stream/reading_ranks.hpp"
#include "tessella/problem/detail/model/keys.hpp"
#include "tessella/problem/detail/planning/grids.hpp"

namespace tessella::detail {
namespace {

/// The word's character, or the character itself.
char mark_from(const Word& given, const std::vector<std::string>& words, std::string_view marks,
               std::string_view what) {
  if (given.word.size() == 1 && marks.find(given.word[0]) != std::string_view::npos) return given.word[0];
  return marks[given.choice(words, what)];
}

/// The shape that the declaration or the problem's grid gives, for a file that does not know its own.
Grid declared_grid(Planner& planner) {
  const Keys& keys = planner.keys;
  if (keys.has("like") && !keys.has("shape")) return planner.state.fields[planner.field(keys.word("like"))].now().grid;
  Grid grid = on_default_grid(planner).value_or(FieldInfo{}).grid;
  if (const auto* shape = keys.find<NumberList>("shape")) set_shape(planner, *shape, grid);
  return grid;
}

ReadOptions read_options(Planner& planner) {
  const Keys& keys = planner.keys;
  ReadOptions options{.open_choices = planner.context.files->open_choices};
  for (const StepKey& key : file_option_keys()) {
    if (key.name != "format" && key.name != "calibration" && keys.has(key.name)) options.given.push_back(key.name);
  }
  const auto word = [&](const char* key) { return keys.has(key) ? keys.word(key).word : ""; };
  const auto count = [&](const char* key) {
    return keys.has(key) ? std::optional(planner.fixed_whole(keys.at<Formula>(key), 0, longest_axis)) : std::nullopt;
  };
  options.format = word("format");
  options.dataset = word("dataset");
  options.column = word("column");
  options.channel = count("channel");
  options.frame = count("frame");
  options.series = count("series");
  options.skip_rows = count("skip_rows");
  options.skip_bytes = count("skip_bytes").value_or(0);
  if (const auto* order = keys.find<Word>("byte_order"))
    options.big_endian = order->choice({"little", "big"}, "a byte order") == 1;
  if (const auto* delimiter = keys.find<Word>("delimiter"))
    options.delimiter = mark_from(*delimiter, {"comma", "semicolon", "tab", "space"}, ",;\t |", "a delimiter");
  if (const auto* decimal = keys.find<Word>("decimal"))
    options.decimal = mark_from(*decimal, {"point", "comma"}, ".,", "a decimal mark");
  if (const auto* calibration = keys.find<Word>("calibration"))
    options.raw = calibration->choice({"apply", "raw"}, "a calibration") == 1;
  if (const auto* type = keys.find<Word>("type")) options.type = type_from(*type);
  const Grid grid = declared_grid(planner);
  options.shape.assign(grid.shape.values + 3 - grid.rank, grid.shape.values + 3);
  return options;
}

}  // namespace

Path input_path(const Model& model, const Word& file) {
  const Path given = file.blame([&] { return with_home(file.word); });
  const Path path = model.file.parent_path() / given;
  // A name from the command line may well be meant from the current folder.
  const auto is_there = [](const Path& named) {
    std::error_code ignored;
    const bool pattern = named.filename().string().find('*') != std::string::npos;
    return exists(pattern ? absolute(named, ignored).parent_path() : named, ignored);
  };
  return file.line == 0 && !is_there(path) && is_there(given) ? given : path;
}

FieldFile open_field_file(Planner& planner, const std::string& field) {
  const Context& context = planner.context;
  const auto& file = planner.keys.at<WordList>("file");
  if (file.items.empty()) file.fail("expected a file's name, but found an empty list");
  std::vector<Path> paths;
  paths.reserve(file.items.size());
  for (const Word& name : file.items) paths.push_back(input_path(context.model, name));
  const Path path = file.is_list ? Path(text(paths[0].string(), ", ...")) : paths[0];
  std::shared_ptr<Reader>& reader = context.files->readers[field];
  if (reader) return {reader, path};

  const ReadOptions options = read_options(planner);
  const auto open = [&] { return file.is_list ? open_slices(paths, options) : open_array(path, options); };
  reader = file.blame([&] { return ReadingRanks(context.comm()).open([&] { return with_path(path, open); }); });
  context.files->protected_files.add_input(field, *reader);
  for (const std::string& warning : reader->warnings)
    context.warn(text(file.where(), ": warning: '", path.string(), "' ", warning));
  return {reader, path};
}

}  // namespace tessella::detail
