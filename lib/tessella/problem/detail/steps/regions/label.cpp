#include "tessella/regions/detail/components/label.hpp"

#include "tessella/problem/detail/steps/regions/fields.hpp"

namespace tessella::detail {
namespace {

StepWork plan_labels(StepSetup& setup) {
  Planner& planner = setup.planner();
  const RegionFields in(planner, {"input"});
  Type type = planner.declared_type("output").value_or(Type::boolean);
  if (type == Type::boolean || is_float(type)) type = label_type(in.info.grid.shape);
  planner.output(in.info.as(type));
  const OperationPtr operation = plan_label(in.grid, type, in.connectivity(setup, 1), setup.flag("by_value"));
  const auto as_count = [](double count) { return Value::of_whole(static_cast<Index>(count)); };
  return refusing_gaps(planner, "input", refusing_overflow(planner, work_with_result(planner, operation, as_count)));
}

}  // namespace

StepKinds label_steps() {
  return {{"label",
           "number the connected non-zero cells from 1, as scipy.ndimage.label does",
           {input_key,
            output_key,
            faces_key,
            {"by_value", "true joins only equal cells", false, KeyType::flag},
            {"name", "a result for the number of regions", false, KeyType::result},
            periodic_key},
           plan_labels}};
}

}  // namespace tessella::detail
