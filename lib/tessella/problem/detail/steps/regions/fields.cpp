#include "tessella/problem/detail/steps/regions/fields.hpp"

#include <algorithm>
#include <utility>

#include "tessella/problem/detail/formulas/field_formulas.hpp"
#include "tessella/problem/detail/planning/grids.hpp"

namespace tessella::detail {
namespace {

FieldInfo read_together(Planner& planner, std::initializer_list<const char*> keys, std::vector<Type>& types) {
  FieldInfo common = planner.input(*keys.begin());
  types.push_back(common.type);
  for (const char* key : std::span(keys).subspan(1)) {
    if (!planner.keys.has(key)) continue;
    const FieldInfo other = planner.input(key);
    types.push_back(other.type);
    const Word& name = planner.keys.word(key);
    if (other.grid.rank != common.grid.rank || other.grid.shape != common.grid.shape) {
      name.fail("'", name.word, "' has shape ", shape_text(other.grid.shape, other.grid.rank), ", but '",
                planner.keys.word(*keys.begin()).word, "' has shape ", shape_text(common.grid.shape, common.grid.rank));
    }
    common.grid = bind_formula(planner, formula_from(name), {}, common.grid).info.grid;
    for (int axis = 0; axis < 3; ++axis) {
      if (other.rules[axis][0].rule == Rule::periodic) common.state_rules(axis, other.rules[axis]);
    }
  }
  return common;
}

/// Adds room for the statistics of a field.
Distribution surveyed_grid(Planner& planner, const Grid& grid) {
  planner.contract.workspace = std::max(planner.contract.workspace, statistics_workspace(planner.space()));
  return planner.distribution(grid);
}

}  // namespace

RegionFields::RegionFields(Planner& planner, std::initializer_list<const char*> keys)
    : info(read_together(planner, keys, types)),
      grid(std::make_shared<const Distribution>(planner.distribution(info.grid)), info.grid.rank,
           step_rules(planner, info)) {}

int RegionFields::connectivity(StepSetup& setup, int usual) const {
  if (!setup.has("connectivity")) return usual;
  const auto given = static_cast<int>(setup.whole("connectivity", -1000, 1000));
  return setup.planner().keys.place("connectivity").blame([&] { return grid.checked(given); });
}

StepWork refusing_gaps(Planner& planner, const std::string& key, StepWork work) {
  if (!planner.keys.has(key)) return work;
  const Word& name = planner.keys.word(key);
  const int field = planner.field(name);
  const FieldInfo& info = planner.state.fields[field].now();
  if (!is_float(info.type)) return work;
  const auto place = std::ranges::find(planner.contract.reads, field) - planner.contract.reads.begin();
  return [=, work = std::move(work), grid = surveyed_grid(planner, info.grid),
          name = name.word](const StepArguments& call) {
    if (grid.statistics(call.in[place], nullptr, call.workspace).has_nan()) {
      fail("'", name, "' has gaps (NaN), which are neither inside nor outside; use a mask, such as '", name,
           " > 0' to leave them out or '", name, " != 0' to take them in");
    }
    work(StepCall(call));
  };
}

StepWork refusing_overflow(Planner& planner, StepWork work) {
  const FieldInfo& made = planner.contract.writes[0].info;
  const Type kept = planner.declared_type("output").value_or(made.type);
  if (kept == made.type) return work;
  return [kept, work = std::move(work), grid = surveyed_grid(planner, made.grid),
          name = planner.keys.word("output").word](const StepArguments& call) {
    work(StepCall(call));
    const Statistics labels = grid.statistics(call.out[0], nullptr, call.workspace);
    const long double last_exact = kept == Type::float32 ? 0x1p24L : (kept == Type::float64 ? 0x1p53L : 0x1p64L);
    for (const Int128 label : {labels.whole_most, labels.whole_least}) {
      const auto number = static_cast<long double>(label);
      if (stored_value(kept, number) != number || std::abs(number) > last_exact)
        fail("'", name, "' is declared as ", type_name(kept), ", which cannot hold the label ", number,
             "; use a wider type");
    }
  };
}

StepWork work_with_result(Planner& planner, const OperationPtr& operation, Value (*as_value)(double)) {
  StepWork plain = planner.work_of(operation);
  if (!planner.keys.has("name")) return plain;
  return [=, result = planner.result(planner.keys.word("name"))](const StepArguments& call) {
    std::vector<double> found;
    operation->run({.in = call.in, .out = call.out, .workspace = call.workspace, .results = &found});
    call.state.set_result(result, as_value(found[0]));
  };
}

}  // namespace tessella::detail
