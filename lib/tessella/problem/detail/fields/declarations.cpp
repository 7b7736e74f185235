#include "tessella/problem/detail/fields/declarations.hpp"

#include <algorithm>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/array/whole.hpp"
#include "tessella/problem/detail/fields/field_files.hpp"
#include "tessella/problem/detail/formulas/formula_kernel.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {
namespace {

/// What the problem's grid says, where nothing else does.
void fill_from_grid(Planner& planner, FieldInfo& info) {
  Grid& grid = info.grid;
  const auto serving = [&](const char* key) {
    const auto* value = planner.context.model.grid.find<NumberList>(key);
    const bool serves = value != nullptr && (!value->is_list || std::ssize(value->items) == grid.rank);
    return serves && !planner.keys.has(key) ? value : nullptr;
  };
  if (const auto* spacing = serving("spacing")) {
    Grid filled = grid;
    set_spacing(planner, *spacing, filled);
    // A grid that contradicts the file on some axes is not meant for it.
    if (std::ranges::count(grid.known, Known::stated) < grid.rank && grid.agrees_with(filled.spacing)) {
      planner.contract.spacing_from += grid.has_spacing() ? " and the grid" : "the grid";
      grid = filled;
    }
  }
  if (const auto* origin = serving("origin"); origin != nullptr && info.origin_basis[2] != Basis::stated)
    set_origin(planner, *origin, info);
  set_grid_boundary(planner, info);
}

void take_from_model(Planner& planner, FieldInfo& info, const FieldInfo& model) {
  Grid& grid = info.grid;
  if (model.grid.rank != grid.rank) return;
  for (int axis = 0; axis < 3; ++axis) {
    if (model.rules[axis][0].rule == Rule::periodic) info.state_rules(axis, model.rules[axis]);
  }
  if (grid.has_spacing() && !model.grid.has_spacing()) return;
  if (model.grid.has_spacing()) planner.contract.spacing_from = "the field '" + planner.keys.word("like").word + "'";
  info.origin_basis = model.origin_basis;
  if (!grid.orientation || model.grid.orientation) return void(grid = {grid.rank, grid.shape, model.grid});
  grid.respace(model.grid.spacing, grid.rank);
  grid.move_to(model.grid.origin, grid.rank);
}

/// From the keys, or from what a file, values or a View `brought`; the two must agree.
Grid shape_of(Planner& planner, const std::optional<FileInfo>& brought, const FieldInfo* model) {
  const Keys& keys = planner.keys;
  Grid grid = model != nullptr ? model->grid : Grid{};
  if (const auto* shape = keys.find<NumberList>("shape")) set_shape(planner, *shape, grid);
  if (brought && grid.rank > 0 && (grid.rank != brought->rank || grid.shape != brought->shape)) {
    keys.place(keys.has("shape") ? "shape" : "like")
        .fail("this gives the shape ", shape_text(grid.shape, grid.rank), ", but the cells have shape ",
              shape_text(brought->shape, brought->rank));
  }
  if (brought) return {brought->rank, brought->shape, brought->calibration};
  if (grid.rank == 0) grid = on_default_grid(planner).value_or(FieldInfo{}).grid;
  if (grid.rank == 0)
    keys.fail("this field has no shape: give it 'shape', 'like', 'values' or 'file', or give the problem a 'grid'");
  return {grid.rank, grid.shape};
}

/// A `read` may meet many files, so its `length_unit` is for those that have none.
void set_unit(const Planner& planner, Grid& grid) {
  const Keys& keys = planner.keys;
  if (const auto* given = keys.find<Word>("length_unit")) {
    const std::string unit = unit_named(given->word);
    const bool has_own = planner.step != nullptr && !grid.unit.empty() && !keys.has("spacing");
    if (has_own && unit_ratio(grid.unit, unit) != 1 && !keys.has("convert_to"))
      given->fail("the file has the unit ", grid.unit, "; add 'convert_to: ", unit,
                  "' to convert it, or 'spacing' to overrule it");
    if (!has_own) grid.unit = unit;
  }
  if (const auto* unit = keys.find<Word>("convert_to")) unit->blame([&] { grid.convert_to(unit_named(unit->word)); });
}

FieldInfo declare(Planner& planner, const Word& name, const std::optional<FileInfo>& brought) {
  return planner.contract.writes
      .emplace_back(Contract::Write{planner.state.claim_field(name.word), described_field(planner, brought)})
      .info;
}

StepWork from_file(Planner& planner, const Word& name) {
  const FieldFile file(planner);
  std::shared_ptr<Reader>& opened = planner.context.files->readers[name.word];
  if (!opened) opened = file.open(name.word);
  return [file, reader = opened, grid = planner.distribution(declare(planner, name, opened->info).grid)](
             const StepArguments& call) { file.read(*reader, grid, call.out[0]); };
}

void require_fit(const Place& place, Type type, long double value, bool refused = false) {
  if (refused || !fits(type, is_float(type) ? value : snapped(value)))
    place.fail("the value ", value, " does not fit the type ", type_name(type));
}

StepWork from_values(Planner& planner, const Word& name) {
  const auto& given = planner.keys.at<CellsValue>("values");
  const Type type = declare(planner, name, FileInfo{Type::float64, given.rank, given.shape}).type;
  const auto cells = std::make_shared<SmallArray>(*planner.cells(given, nullptr));
  for (std::size_t i = 0; i < cells->values.size(); ++i) {
    long double& value = cells->values[i];
    require_fit(given.numbers[i], type, value, type == Type::boolean && value != 0 && value != 1);
    value = stored_value(type, value);
  }
  planner.state.fields[planner.contract.writes[0].field].known = cells;
  return [cells, type](const StepArguments& call) {
    const Array numbers = packed_array(nullptr, type, 3, {{}, cells->shape});
    if (call.out[0].box.empty()) return;
    Transfer(call.space, call.out[0]).put(call.out[0].box, type, {}, [&](const Array& piece) {
      visit_type(type, [&]<class T>(T) {
        each_cell(piece.box, [&](const Index3& cell) {
          *piece.at<T>(cell) = static_cast<T>(cells->values[numbers.offset(cell)]);
        });
      });
    });
  };
}

/// Whether a formula has the same value in every cell.
bool is_uniform(const State& state, const Formula& formula) {
  try {
    return ScalarFormula(state, formula).ready(state);
  } catch (const Error&) {
    return false;  // it needs a grid
  }
}

StepWork from_formula(Planner& planner, const Word& name) {
  const FieldInfo info = declare(planner, name, std::nullopt);
  const auto* init = planner.keys.find<Formula>("init");
  if (init == nullptr || is_uniform(planner.state, *init)) {
    const long double value = init == nullptr ? 0 : planner.fixed_number(*init);
    if (init != nullptr) require_fit(*init, info.type, value);
    return [value](const StepArguments& call) { fill_cells(call.space, call.out[0], value); };
  }
  FieldFormula formula = bind_formula(planner, *init, info);
  formula.wide |= !is_float(info.type);  // an integer field is rounded once, from float64
  if (!is_float(info.type) && size_of(info.type) == 8) formula.exactness = Exactness::value;
  const auto kernel = std::make_shared<FormulaKernel>(planner, std::vector{formula});
  planner.contract.workspace = kernel->workspace_bytes();
  return [kernel](const StepArguments& call) { kernel->run(call, {.out = call.out, .workspace = call.workspace}); };
}

/// Blocks of another decomposition, stacked on the first axis, would make a field of the wrong cells.
void require_grid_shape(Planner& planner, const Word& name, const Grid& stacked) {
  const Grid grid = on_default_grid(planner).value_or(FieldInfo{}).grid;
  if (grid.rank != stacked.rank || grid.shape == stacked.shape || planner.keys.has("shape") || planner.keys.has("like"))
    return;
  fail("the ranks' Views of '", name.word, "', one behind the other on their first axis, have the shape ",
       shape_text(stacked.shape, grid.rank), ", but the grid has ", shape_text(grid.shape, grid.rank),
       "; bind them with their 'offset' and 'shape', or give the field its own 'shape'");
}

void from_view(Planner& planner, const Word& name, const Binding& binding) {
  if (volume(binding.shape) == 0) fail("the bound View has no cells");
  const AnyArray& view = binding.view;
  const FieldInfo info = declare(planner, name, FileInfo{view.type(), view.rank(), binding.shape});
  if (info.type != view.type())
    planner.keys.place("type").fail("the field is declared ", type_name(info.type), ", but bound to a View of ",
                                    type_name(view.type()));
  if (binding.is_stacked && !binding.boxes.empty()) require_grid_shape(planner, name, info.grid);
}

StepWork from_supplied(Planner& planner, const Word& name, const Binding& binding) {
  const AnyArray& view = binding.view;
  const Type type = declare(planner, name, FileInfo{view.type(), view.rank(), binding.shape}).type;
  if (!is_float(type) && !always_fits(view.type(), type))
    planner.keys.place("type").fail("'", name.word, "' is declared ", type_name(type),
                                    ", which may not hold its array of ", type_name(view.type()),
                                    "; convert the array, or declare another type");
  return [cells = view.cells()](const StepArguments& call) { copy_cells(call.space, cells, call.out[0]); };
}

}  // namespace

FieldInfo described_field(Planner& planner, const std::optional<FileInfo>& brought) {
  const Keys& keys = planner.keys;
  const FieldInfo* model = keys.has("like") ? &planner.state.fields[planner.field(keys.word("like"))].now() : nullptr;
  FieldInfo info{brought ? brought->type : Type::float64, shape_of(planner, brought, model)};
  if (brought && info.grid.has_spacing()) planner.contract.spacing_from = brought->calibrated_by;
  if (brought && brought->has_origin && !info.grid.is_blank()) info.origin_basis.fill(Basis::stated);
  fill_from_grid(planner, info);
  if (model != nullptr) take_from_model(planner, info, *model);
  if (const auto* spacing = keys.find<NumberList>("spacing")) {
    set_spacing(planner, *spacing, info.grid);
    planner.contract.spacing_from = "the field's 'spacing'";
  }
  if (const auto* origin = keys.find<NumberList>("origin")) set_origin(planner, *origin, info);
  set_unit(planner, info.grid);
  if (const auto* type = keys.find<Word>("type")) info.type = type_from(*type);
  if (const auto* boundary = keys.find<BoundaryValue>("boundary")) set_boundary(planner, *boundary, info);
  return info;
}

StepPlan plan_declaration(const Context& context, State& state, const Declaration& declaration) {
  Planner planner(context, state, declaration.keys);
  const Word& name = declaration.name;
  StepWork work;
  if (declaration.is_bound) {
    from_view(planner, name, context.bindings.at(name.word));
  } else if (declaration.is_supplied) {
    work = from_supplied(planner, name, context.bindings.at(name.word));
  } else if (planner.keys.has("file")) {
    work = from_file(planner, name);
  } else {
    work = planner.keys.has("values") ? from_values(planner, name) : from_formula(planner, name);
  }
  return {std::move(work), std::move(planner.contract)};
}

PendingDeclarations::PendingDeclarations(const Model& model) : model_(&model) {
  for (const Declaration& field : model.fields) pending_.push_back(&field);
}

void PendingDeclarations::begin_afresh(const Step& loop, State& state) {
  if (loop.head.fresh.empty()) return;
  state.forget(loop.head.fresh);
  const std::vector<const Declaration*> waiting = std::exchange(pending_, {});
  for (const Declaration& field : model_->fields) {
    if (loop.head.fresh.contains(field.name.word) || std::ranges::count(waiting, &field) > 0)
      pending_.push_back(&field);
  }
}

void PendingDeclarations::declare_due(const State& state, const std::function<void(const Declaration&)>& declare) {
  if (pending_.empty()) return;
  std::vector<const Declaration*> waiting;
  const auto is_to_come = [&](const std::string& name) {
    return std::ranges::any_of(model_->steps, [&](const Step& step) { return step.writes.contains(name); }) ||
           std::ranges::any_of(waiting, [&](const Declaration* field) { return field->name.word == name; });
  };
  for (const Declaration* field : pending_) {
    const auto* like = field->keys.find<Word>("like");
    if (state.find(field->name.word)) continue;
    if (like != nullptr && !field->is_bound && !state.find(like->word) && is_to_come(like->word)) {
      waiting.push_back(field);
    } else {
      field->name.blame([&] { declare(*field); });
    }
  }
  pending_ = std::move(waiting);
}

}  // namespace tessella::detail
