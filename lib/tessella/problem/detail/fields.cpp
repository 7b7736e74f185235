#include "tessella/problem/detail/fields.hpp"

#include <algorithm>

#include "tessella/arrays/detail/copy.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/problem/detail/field_formulas.hpp"
#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {

const std::vector<Key> field_keys = {
    {"file", "an array file to read, relative to the problem file", false},
    {"format", "the file's format, where its extension does not tell", false},
    {"channel", "TIFF: the channel to read, from 0", false},
    {"frame", "TIFF: the time point to read, from 0", false},
    {"values", "nested lists of numbers", false},
    {"like", "another field, whose shape, spacing and origin it takes", false},
    {"init", "a number or a formula of positions; default 0", false},
    {"type", "bool, int8 to int64, uint8 to uint64, float32 or float64; default: the file's, else float64", false},
    {"shape", "the length of each axis; default: the file's or the values', else the grid's", false},
    {"spacing", "the distance between cells; default: the file's, else the grid's, else 1", false},
    {"origin", "the first cell's position; default: the file's, else the grid's, else 0", false},
    {"boundary", "what lies outside; default reflect", false}};

namespace {

constexpr const char* file_keys[] = {"format", "channel", "frame"};

void check_keys(const Node& keys) {
  std::vector<std::string> names;
  names.reserve(field_keys.size());
  for (const Key& key : field_keys) names.push_back(key.name);
  keys.allow_keys(names, "a field");
  const char* source = nullptr;
  for (const char* key : {"file", "values", "init"}) {
    if (keys.find(key) == nullptr) continue;
    if (source != nullptr)
      keys.key(key).fail("a field takes its cells from one place, but this has '", source, "' and '", key, "'");
    source = key;
  }
  for (const char* key : file_keys) {
    if (keys.find(key) != nullptr && keys.find("file") == nullptr) keys.key(key).fail("'", key, "' needs a 'file'");
  }
}

/// Whether a per-axis value of the problem's grid can serve this rank.
bool serves(const Node* value, int rank) {
  return value != nullptr && (!value->is_list() || static_cast<int>(value->items.size()) == rank);
}

/// Completes what a file, values or a View `brought`.
FieldInfo describe(Setup& setup, const std::optional<FileInfo>& brought) {
  const Node& keys = setup.keys;
  FieldInfo info;
  std::optional<Grid> model;
  if (const Node* like = keys.find("like"))
    info.grid = model.emplace(setup.state.fields[setup.field(*like)].info.value_or(info).grid);
  const Node* shape = keys.find("shape");
  if (shape != nullptr) set_shape_from(setup, *shape, info.grid);
  if (brought) {
    if (info.grid.rank > 0 && (info.grid.rank != brought->rank || info.grid.shape != brought->shape)) {
      (shape != nullptr ? *shape : keys.at("like"))
          .fail("this gives the shape ", shape_text(info.grid.shape, info.grid.rank), ", but the cells have shape ",
                shape_text(brought->shape, brought->rank));
    }
    info = {brought->type, {brought->rank, brought->shape}};
  } else if (info.grid.rank == 0) {
    const auto grid = default_grid(setup);
    if (!grid)
      keys.fail("this field has no shape: give it 'shape', 'like', 'values' or 'file', or give the problem a 'grid'");
    info.grid = *grid;
  }

  Grid& grid = info.grid;
  grid = {grid.rank, grid.shape};
  for (const char* key : {"spacing", "origin"}) {
    const Node* value = setup.context.grid != nullptr ? setup.context.grid->find(key) : nullptr;
    if (serves(value, grid.rank)) set_positions_from(setup, {Node::Kind::map, {}, {}, {*value}, {{.word = key}}}, grid);
  }
  if (brought) {
    grid.spacing = brought->spacing.value_or(grid.spacing);
    grid.origin = brought->origin.value_or(grid.origin);
  }
  if (model && model->rank == grid.rank) grid = {grid.rank, grid.shape, model->spacing, model->origin};
  set_positions_from(setup, keys, grid);
  if (const Node* type = keys.find("type")) info.type = type_from(*type);
  if (const Node* boundary = keys.find("boundary")) info.rules = boundary_from(setup, *boundary, grid.rank);
  return info;
}

Action from_file(Setup& setup, const Node& name, const Node& file) {
  const Node& keys = setup.keys;
  Path path = setup.context.input_folder / file.scalar("a file's name");
  // A name from the command line may well be meant from the current folder.
  if (std::error_code ignored; file.place.line == 0 && !exists(path, ignored) && exists(Path(file.word), ignored))
    path = file.word;
  ReadOptions options;
  if (const Node* format = keys.find("format")) options.format = format->scalar("a format's name");
  if (const Node* channel = keys.find("channel")) options.channel = setup.fixed_whole(*channel, 0, longest_axis);
  if (const Node* frame = keys.find("frame")) options.frame = setup.fixed_whole(*frame, 0, longest_axis);

  const std::shared_ptr<Reader> reader = file.blame([&] {
    return with_path(path, [&] {
      const Format& format = format_of(path, options.format);
      for (const std::string key : file_keys) {
        if (key != "format" && keys.find(key) != nullptr &&
            std::count(format.keys.begin(), format.keys.end(), key) == 0) {
          throw Error(text("has the format ", format.name, ", which takes no '", key, "'"));
        }
      }
      return format.open(path, options);
    });
  });
  setup.write(name, describe(setup, reader->info));
  return {[reader, path, &file, space = setup.space()](const StepArguments& call) {
    Transfer transfer(space, call.out[0]);
    file.blame([&] { with_path(path, [&] { reader->read(transfer); }); });
  }};
}

Action from_values(Setup& setup, const Node& name, const Node& values) {
  const Node* declared = setup.keys.find("type");
  const Type type = declared != nullptr ? type_from(*declared) : Type::float64;
  SmallArray cells = nested_lists(setup, values, [&](const Node& node, long double value) {
    const long double stored = stored_value(type, value);
    if (is_float(type) ? std::isinf(stored) && !std::isinf(value) : stored != value)
      node.fail("the value ", value, " does not fit the type ", type_name(type));
  });
  for (long double& value : cells.values) value = stored_value(type, value);
  setup.write(name, describe(setup, FileInfo{type, cells.rank, cells.shape}));
  const auto shared = std::make_shared<const SmallArray>(std::move(cells));
  setup.state.fields[setup.contract.writes[0].field].known = shared;
  return {[shared, type, space = setup.space()](const StepArguments& call) {
    Transfer(space, call.out[0]).put(call.out[0].box, type, {}, [&](const Array& piece) {
      visit_type(type, [&]<class T>(T) {
        std::transform(shared->values.begin(), shared->values.end(), static_cast<T*>(piece.data),
                       [](long double value) { return static_cast<T>(value); });
      });
    });
  }};
}

Action from_formula(Setup& setup, const Node& name) {
  const FieldInfo info = describe(setup, std::nullopt);
  setup.write(name, info);
  const Node* init = setup.keys.find("init");
  if (init == nullptr || is_number(setup.state, *init)) {
    const long double value = init == nullptr ? 0 : setup.fixed_number(*init);
    return {[value, space = setup.space()](const StepArguments& call) { fill_cells(space, call.out[0], value); }};
  }
  // An integer field is rounded once, from float64.
  FieldFormula formula = analyse_formula(setup, *init, info.as(is_float(info.type) ? info.type : Type::float64));
  formula.info.type = info.type;
  const auto kernel = std::make_shared<FormulaKernel>(setup, std::vector{formula});
  return {[kernel](const StepArguments& call) { kernel->run(call, call.out, call.workspace); }, kernel->algorithm(),
          kernel->workspace_bytes()};
}

}  // namespace

std::vector<std::size_t> declaration_order(const Node& fields) {
  std::vector<std::size_t> order;
  std::vector<bool> met(fields.keys.size());
  for (std::size_t first = 0; first < fields.keys.size(); ++first) {
    std::vector<std::size_t> chain;
    for (std::size_t at = first; !met[at];) {
      met[at] = true;
      chain.push_back(at);
      const Node* like = fields.items[at].find("like");
      const Node* model = like != nullptr ? fields.find(like->word) : nullptr;
      if (model == nullptr) break;
      at = model - fields.items.data();
      if (std::count(chain.begin(), chain.end(), at) > 0)
        like->fail("'like' leads in a circle, back to '", like->word, "'");
    }
    order.insert(order.end(), chain.rbegin(), chain.rend());
  }
  return order;
}

Action plan_field(Setup& setup, const Node& name) {
  check_keys(setup.keys);
  if (const Node* file = setup.keys.find("file")) return from_file(setup, name, *file);
  if (const Node* values = setup.keys.find("values")) return from_values(setup, name, *values);
  return from_formula(setup, name);
}

FieldInfo bound_field(Setup& setup, const Array& array) {
  check_keys(setup.keys);
  if (array.box.empty()) fail("the bound View has no cells");
  const FieldInfo info = describe(setup, FileInfo{array.type, array.rank, array.box.extents()});
  if (info.type != array.type)
    setup.keys.at("type").fail("the field is declared ", type_name(info.type), ", but bound to a View of ",
                               type_name(array.type));
  return info;
}

}  // namespace tessella::detail
