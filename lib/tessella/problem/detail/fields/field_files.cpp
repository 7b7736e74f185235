#include "tessella/problem/detail/fields/field_files.hpp"

#include "tessella/io/detail/stream/reading_ranks.hpp"
#include "tessella/io/detail/stream/shared_files.hpp"
#include "tessella/problem/detail/model/keys.hpp"
#include "tessella/problem/detail/planning/grids.hpp"

namespace tessella::detail {
namespace {

constexpr std::array keys_of_all_formats{"format", "calibration", "from", "to", "convert_to"};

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

std::vector<Index> corner_of(Planner& planner, const char* key) {
  std::vector<Index> corner;
  const auto* given = planner.keys.find<NumberList>(key);
  if (given == nullptr) return corner;
  if (given->items.empty()) given->fail("expected an index for each axis, but found an empty list");
  for (const Formula& index : given->items) corner.push_back(planner.fixed_whole(index, 0, longest_axis));
  return corner;
}

ReadOptions read_options(Planner& planner) {
  const Keys& keys = planner.keys;
  ReadOptions options{.open_choices = planner.context.files->open_choices};
  for (const StepKey& key : file_option_keys()) {
    if (std::ranges::count(keys_of_all_formats, key.name) == 0 && keys.has(key.name)) options.given.push_back(key.name);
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
  options.pyramid_level = count("pyramid_level").value_or(0);
  if (options.pyramid_level == 0) std::erase(options.given, "pyramid_level");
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

/// Those of a `read` have loop variables put in.
WordList names_of_files(Planner& planner) {
  const auto* patterns = planner.keys.find<FilePatterns>("file");
  if (patterns == nullptr) return planner.keys.at<WordList>("file");
  WordList names{*patterns, {}, patterns->is_list};
  for (const FilePattern& pattern : patterns->items) {
    const FileName name(planner.state, pattern, {});
    name.require_fixed(planner.state);
    for (const int scalar : name.scalars()) planner.depend_on(scalar);
    names.items.push_back({pattern, name.own_part(planner.state)});
  }
  return names;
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

FieldFile::FieldFile(Planner& planner)
    : context_(&planner.context),
      options_(read_options(planner)),
      from_(corner_of(planner, "from")),
      to_(corner_of(planner, "to")) {
  const WordList names = names_of_files(planner);
  if (names.items.empty()) names.fail("expected a file's name, but found an empty list");
  place_ = names;
  for (const Word& name : names.items) slices_.push_back(input_path(context_->model, name));
  path_ = names.is_list ? Path(text(slices_[0].string(), ", ...")) : slices_[0];
  if (!names.is_list) slices_.clear();
  if (planner.step == nullptr) return;
  std::shared_ptr<Bookmark>& bookmark = context_->files->readings[planner.step->number].bookmark;
  options_.bookmark = bookmark = bookmark ? bookmark : std::make_shared<Bookmark>();
  if (!options_.type) options_.type = planner.declared_type("output");
}

std::shared_ptr<Reader> FieldFile::open(const std::string& field) const {
  const auto open_here = [&] {
    return cropped(slices_.empty() ? open_array(path_, options_) : open_slices(slices_, options_), from_, to_);
  };
  std::shared_ptr<Reader> reader =
      place_.blame([&] { return ReadingRanks(context_->comm()).open([&] { return with_path(path_, open_here); }); });
  context_->files->protected_files.add_input(field, *reader);
  for (const std::string& warning : reader->warnings)
    context_->warn(text(place_.where(), ": warning: '", path_.string(), "' ", warning));
  return reader;
}

void FieldFile::read(Reader& reader, const Distribution& grid, const Array& block) const {
  place_.blame([&] { with_path(path_, [&] { read_field(grid, block, reader); }); });
}

}  // namespace tessella::detail
