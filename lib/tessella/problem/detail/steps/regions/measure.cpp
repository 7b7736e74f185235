#include <algorithm>

#include "tessella/problem/detail/formulas/row_formula.hpp"
#include "tessella/problem/detail/steps/regions/fields.hpp"
#include "tessella/regions/detail/table/measurement.hpp"

namespace tessella::detail {
namespace {

void require_calibration(const ColumnKind& column, const Grid& grid) {
  const std::string user = "the column '" + column.name + "'";
  if (column.is_a_size()) grid.require_lengths(user);
  if (column.measure != Measure::centroid || grid.shape[column.axis] == 1) return;
  grid.require_spacing(column.axis, grid.rank, user);
  try {
    grid.require_true_position(column.axis);
  } catch (const Error& error) {
    fail("a centroid is a position, but ", error.what(),
         "; measure the mean of that as the 'intensity', with 'columns'");
  }
}

/// `blamed` is the key that names the columns, if the step has it.
Measurement measurement_of(StepSetup& setup, const RegionFields& in, const std::vector<std::string>& names,
                           const std::string& blamed) {
  if (is_float(in.types[0])) {
    setup.refuse("labels",
                 text("labels are whole numbers, but '", setup.word("labels"), "' is ", type_name(in.types[0]),
                      "; make them with 'label', or declare the field with an integer type"));
  }
  const Grid& grid = in.info.grid;
  const Measurement measurement = setup.planner().keys.place(setup.has(blamed) ? blamed : "labels").blame([&] {
    const std::vector<ColumnKind> columns = columns_named(names, grid.rank, in.types.size() > 1);
    for (const ColumnKind& column : columns) require_calibration(column, grid);
    return Measurement(in.grid, in.types[0], columns, grid.spacing, grid.origin);
  });
  setup.set_algorithm(Measurement::algorithm);
  setup.set_workspace(measurement.workspace_bytes());
  return measurement;
}

StepWork plan_measure(StepSetup& setup) {
  Planner& planner = setup.planner();
  const RegionFields in(planner, {"labels", "intensity"});
  const auto names = setup.has("columns") ? setup.words("columns") : std::vector<std::string>();
  const Measurement measurement = measurement_of(setup, in, names, "columns");
  const int result = planner.result(planner.keys.word("name"), "", Scalar::Kind::table);
  RegionTable& header = planner.state.scalars[result].header;
  if (!header.columns().empty() && header.names() != measurement.header().names())
    setup.refuse(
        "name",
        text("'", setup.word("name"),
             "' is already a table with other columns; give this another name, or run files of other ranks apart"));
  header = measurement.header();
  for (const Loop& loop : planner.state.loops) {
    if (const Word& variable = loop.step->head.variable; std::ranges::count(header.names(), variable.word) > 0)
      variable.fail("the table '", setup.word("name"), "' in this loop has a column '", variable.word,
                    "' too; give the variable another name");
  }
  return [=](const StepArguments& call) {
    const Words words = StoredTable::words_of(measurement.table(call.in, call.workspace));
    call.state.set_result(result, {.table = StoredTable(words)});
  };
}

/// A number of the user's hides a column, but a condition that is then the same for all regions cannot be meant.
void require_visible_columns(const Planner& planner, const RowFormula& keep, const std::vector<std::string>& columns) {
  const auto& formula = planner.keys.at<Formula>("keep");
  for (const std::string& name : names_in(formula.syntax)) {
    const auto found = planner.state.find(name);
    if (!found || std::ranges::count(columns, name) == 0 || std::ranges::count(keep.columns(), name) > 0) continue;
    const std::string clash =
        text("'", name, "' is ", planner.state.describe(*found), ", which hides the column; give it another name");
    if (keep.columns().empty()) formula.fail(clash);
    planner.context.warn(formula.where() + ": warning: " + clash);
  }
}

StepWork plan_select(StepSetup& setup) {
  Planner& planner = setup.planner();
  const RegionFields in(planner, {"labels", "intensity"});
  const RowFormula keep(planner.state, planner.keys.at<Formula>("keep"), "", column_names(in.info.grid.rank));
  require_visible_columns(planner, keep, column_names(in.info.grid.rank));
  std::vector<std::string> names = keep.columns();
  names.emplace_back("label");
  const Measurement measurement = measurement_of(setup, in, names, "keep");
  planner.output(in.info.as(in.types[0]));
  const StepWork work = [=](const StepArguments& call) {
    const auto judge = [&](const RegionTable& table) {
      std::vector<std::uint8_t> kept(table.rows());
      std::ranges::transform(keep.values(call.state, table), kept.begin(),
                             [](double value) { return std::abs(value) > 0; });
      return kept;
    };
    measurement.select(call.in, judge, call.out[0], call.workspace);
  };
  return planner.declared_type("output") == Type::boolean ? work : refusing_overflow(planner, work);
}

StepWork plan_area(StepSetup& setup) {
  Planner& planner = setup.planner();
  const RegionFields in(planner, {"input", "against"});
  in.info.grid.require_lengths("a surface");
  const OperationPtr operation = plan_surface(in.grid, in.info.grid.spacing, setup.has("against"));
  const StepWork work = work_with_result(planner, operation, [](double area) { return Value{area}; });
  return refusing_gaps(planner, "input", refusing_gaps(planner, "against", work));
}

}  // namespace

StepKinds measure_steps() {
  using enum KeyType;
  const StepKey labels{"labels", "a field of integers, in which 0 is no region", true, input};
  const StepKey intensity{"intensity", "a field for the columns sum, mean, min, max and std", false, input};
  return {
      {"measure",
       "make a table with a row for each label",
       {labels,
        name_key,
        intensity,
        {"columns",
         "in place of cells, volume, centroid_x, from_x, to_x and their like; also surface, euler, diameter, length_1, "
         "touches_x_low, touches_x_high and size_rank",
         false, words},
        periodic_key,
        every_key},
       plan_measure},
      {"select",
       "keep the regions for which a formula of their columns holds, and zero the rest",
       {labels,
        output_key,
        {"keep", "a condition of any columns that measure has", true, formula},
        intensity,
        periodic_key},
       plan_select},
      {"surface",
       "the area between the non-zero cells and the rest, by spacing",
       {input_key,
        name_key,
        {"against", "a mask: only the area towards its cells counts", false, input},
        periodic_key,
        every_key},
       plan_area}};
}

}  // namespace tessella::detail
