#include "tessella/problem/detail/fields.hpp"

#include <algorithm>

#include "tessella/arrays/detail/copy.hpp"
#include "tessella/core/detail/array/whole.hpp"
#include "tessella/distributed/detail/shared_files.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/problem/detail/field_files.hpp"
#include "tessella/problem/detail/field_formulas.hpp"
#include "tessella/problem/detail/scalar_formula.hpp"
#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {

const std::vector<Key> field_keys = [] {
  std::vector<Key> keys{
      {"file", "an array file; or slices, as a folder, a pattern with * or a list; relative to the problem file",
       false},
      {"values", "nested lists of numbers", false},
      {"like", "another field, whose shape, spacing and origin it takes", false},
      {"init", "a number or a formula of positions; default 0", false},
      {"type", "bool, int8 to int64, uint8 to uint64, float32 or float64; default: the file's, else float64", false},
      {"shape", "the length of each axis; default: the file's or the values', else the grid's", false},
      {"spacing", "the distance between cells; default: the file's, else the grid's, else 1", false},
      {"origin", "the first cell's position; default: the file's, else the grid's, else 0", false},
      {"length_unit", "of the spacing, such as um; default: the file's", false},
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

/// What the problem's grid says, where nothing else does.
void fill_from_grid(Setup& setup, Grid& grid, bool has_origin) {
  for (const std::string key : {"spacing", "origin"}) {
    const Node* value = setup.context.grid != nullptr ? setup.context.grid->find(key) : nullptr;
    if (!serves(value, grid.rank) || setup.keys.find(key) != nullptr) continue;
    Grid filled = grid;
    set_positions_from(setup, {Node::Kind::map, {}, {}, {*value}, {{.word = key}}}, filled);
    // A grid that contradicts the file on some axes is not meant for it.
    const bool lacks = std::count(grid.known.begin(), grid.known.end(), Known::stated) < grid.rank;
    if (key == "origin" ? has_origin : !lacks || !grid.agrees_with(filled.spacing)) continue;
    if (key == "spacing") setup.spacing_from += grid.has_spacing() ? " and the grid" : "the grid";
    grid = filled;
  }
}

void take_from_model(Setup& setup, Grid& grid, const Grid& model) {
  if (model.rank != grid.rank || (grid.has_spacing() && !model.has_spacing())) return;
  if (model.has_spacing()) setup.spacing_from = "the field '" + setup.keys.at("like").word + "'";
  if (!grid.orientation || model.orientation) return void(grid = {grid.rank, grid.shape, model});
  grid.respace(model.spacing, grid.rank);
  grid.move_to(model.origin, grid.rank);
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
  grid = {grid.rank, grid.shape, brought ? brought->calibration : Calibration{}};
  if (grid.has_spacing() && brought) setup.spacing_from = brought->calibrated_by;
  fill_from_grid(setup, grid, brought && brought->has_origin && !grid.is_blank());
  if (model) take_from_model(setup, grid, *model);
  set_positions_from(setup, keys, grid);
  if (keys.find("spacing") != nullptr) setup.spacing_from = "the field's 'spacing'";
  if (const Node* unit = keys.find("length_unit")) grid.unit = unit_named(unit->scalar("a unit, such as um"));
  if (const Node* type = keys.find("type")) info.type = type_from(*type);
  if (const Node* boundary = keys.find("boundary")) info.rules = boundary_from(setup, *boundary, grid.rank);
  return info;
}

Path input_path(const Setup& setup, const Node& file) {
  const Path given = file.blame([&] { return with_home(file.scalar("a file's name")); });
  const Path path = setup.context.input_folder / given;
  // A name from the command line may well be meant from the current folder.
  const auto is_there = [](const Path& named) {
    std::error_code ignored;
    const bool pattern = named.filename().string().find('*') != std::string::npos;
    return exists(pattern ? absolute(named, ignored).parent_path() : named, ignored);
  };
  return file.place.line == 0 && !is_there(path) && is_there(given) ? given : path;
}

Action from_file(Setup& setup, const Node& name, const Node& file) {
  std::vector<Path> slices;
  for (const Node& slice : file.is_list() ? file.items : std::vector<Node>())
    slices.push_back(input_path(setup, slice));
  const Path path = slices.empty() ? input_path(setup, file) : Path(text(slices[0].string(), ", ..."));
  const ReadOptions options = read_options(setup);
  const std::shared_ptr<Reader> reader = file.blame([&] {
    return with_path(path, [&] { return slices.empty() ? open_array(path, options) : open_slices(slices, options); });
  });
  setup.context.protected_files.add_input(name.word, *reader);
  // The rehearsal has opened the file before, and warned.
  for (const std::string& warning : setup.space().can_run() ? std::vector<std::string>() : reader->warnings)
    setup.context.warn(text(file.place.text(), ": warning: '", path.string(), "' ", warning));
  const FieldInfo info = describe(setup, reader->info);
  setup.write(name, info);
  return {[reader, path, &file, grid = setup.distribution(info.grid)](const StepArguments& call) {
    file.blame([&] { with_path(path, [&] { read_field(grid, call.out[0], *reader); }); });
  }};
}

void require_fit(const Node& node, Type type, long double value, bool refused = false) {
  if (refused || !fits(type, is_float(type) ? value : snapped(value)))
    node.fail("the value ", value, " does not fit the type ", type_name(type));
}

/// Whether a formula has the same value in every cell.
bool is_uniform(const State& state, const Node& node) {
  try {
    return ScalarFormula(state, node).ready(state);
  } catch (const Error&) {
    return false;  // it needs a grid
  }
}

Action from_values(Setup& setup, const Node& name, const Node& values) {
  const Node* declared = setup.keys.find("type");
  const Type type = declared != nullptr ? type_from(*declared) : Type::float64;
  SmallArray cells = nested_lists(setup, values, [&](const Node& node, long double value) {
    require_fit(node, type, value, type == Type::boolean && value != 0 && value != 1);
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
  if (init == nullptr || is_uniform(setup.state, *init)) {
    const long double value = init == nullptr ? 0 : setup.fixed_number(*init);
    if (init != nullptr) require_fit(*init, info.type, value);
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
