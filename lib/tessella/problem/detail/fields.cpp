#include "tessella/problem/detail/fields.hpp"

#include <algorithm>

#include "tessella/arrays/detail/copy.hpp"
#include "tessella/distributed/detail/shared_files.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/problem/detail/field_files.hpp"
#include "tessella/problem/detail/field_formulas.hpp"
#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {

const std::vector<Key> field_keys = [] {
  std::vector<Key> keys{
      {"file", "an array file, a folder of slices or a pattern with *; relative to the problem file", false},
      {"values", "nested lists of numbers", false},
      {"like", "another field, whose shape, spacing and origin it takes", false},
      {"init", "a number or a formula of positions; default 0", false},
      {"type", "bool, int8 to int64, uint8 to uint64, float32 or float64; default: the file's, else float64", false},
      {"shape", "the length of each axis; default: the file's or the values', else the grid's", false},
      {"spacing", "the distance between cells; default: the file's, else the grid's, else 1", false},
      {"origin", "the first cell's position; default: the file's, else the grid's, else 0", false},
      {"boundary", "what lies outside; default reflect", false}};
  keys.insert(keys.begin() + 1, file_option_keys().begin(), file_option_keys().end());
  return keys;
}();

namespace {

void check_keys(const Node& keys) {
  keys.allow_keys(names_of(field_keys), "a field");
  const char* source = nullptr;
  for (const char* key : {"file", "values", "init"}) {
    if (keys.find(key) == nullptr) continue;
    if (source != nullptr)
      keys.key(key).fail("a field takes its cells from one place, but this has '", source, "' and '", key, "'");
    source = key;
  }
  for (const Key& key : file_option_keys()) {
    if (keys.find(key.name) != nullptr && keys.find("file") == nullptr)
      keys.key(key.name).fail("'", key.name, "' needs a 'file'");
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
  Path path = setup.context.input_folder / file.scalar("a file's name");
  // A name from the command line may well be meant from the current folder.
  const auto is_there = [](const Path& named) {
    std::error_code ignored;
    const bool pattern = named.filename().string().find('*') != std::string::npos;
    return exists(pattern ? absolute(named, ignored).parent_path() : named, ignored);
  };
  if (file.place.line == 0 && !is_there(path) && is_there(file.word)) path = file.word;

  const ReadOptions options = read_options(setup);
  const std::shared_ptr<Reader> reader =
      file.blame([&] { return with_path(path, [&] { return open_array(path, options); }); });
  // The rehearsal has opened the file before, and warned.
  for (const std::string& warning : setup.space().can_run() ? std::vector<std::string>() : reader->warnings)
    setup.context.warn(text(file.place.text(), ": warning: '", path.string(), "' ", warning));
  const FieldInfo info = describe(setup, reader->info);
  setup.write(name, info);
  return {[reader, path, &file, grid = setup.distribution(info.grid)](const StepArguments& call) {
    file.blame([&] { with_path(path, [&] { read_field(grid, call.out[0], *reader); }); });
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
    const Array numbers = packed_array(nullptr, type, 3, {{}, shared->shape});
    if (call.out[0].box.empty()) return;
    Transfer(space, call.out[0]).put(call.out[0].box, type, {}, [&](const Array& piece) {
      visit_type(type, [&]<class T>(T) {
        each_cell(piece.box, [&](const Index3& cell) {
          *piece.at<T>(cell) = static_cast<T>(shared->values[numbers.offset(cell)]);
        });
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

FieldInfo bound_field(Setup& setup, const Binding& binding) {
  const Array& array = binding.array;
  check_keys(setup.keys);
  if (volume(binding.shape()) == 0) fail("the bound View has no cells");
  const FieldInfo info = describe(setup, FileInfo{array.type, array.rank, binding.shape()});
  if (info.type != array.type)
    setup.keys.at("type").fail("the field is declared ", type_name(info.type), ", but bound to a View of ",
                               type_name(array.type));
  return info;
}

}  // namespace tessella::detail
