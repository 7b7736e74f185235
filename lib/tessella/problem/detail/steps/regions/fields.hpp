#pragma once

#include "tessella/problem/detail/planning/planner.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"
#include "tessella/regions/detail/block.hpp"

// What the region steps share.
namespace tessella::detail {

inline const StepKey faces_key{"connectivity",
                               "1 (default) joins cells across faces; up to the rank, across corners too", false,
                               KeyType::formula};
inline const StepKey corners_key{
    "connectivity", "the rank (default) joins cells across corners too; 1 only across faces", false, KeyType::formula};

/// The fields that some keys of a step name, which must lie on one grid. The work gets them in that order.
struct RegionFields {
  /// Keys after the first may be missing.
  RegionFields(Planner& planner, std::initializer_list<const char*> keys);

  /// The step's, or else `usual`.
  int connectivity(StepSetup& setup, int usual) const;

  std::vector<Type> types;
  FieldInfo info;  ///< the first's, with the spacing and the periodic axes that only the others have
  RegionGrid grid;
};

/// The same work, which first fails if the key's field holds NaN: a gap is neither inside a shape nor outside it.
StepWork refusing_gaps(Planner& planner, const std::string& key, StepWork work);

/// The same work, which then fails if the labels of its output do not fit that field's declared type.
StepWork refusing_overflow(Planner& planner, StepWork work);

/// The work of an operation with one result, which goes to `name` if the step has that key.
StepWork work_with_result(Planner& planner, const OperationPtr& operation, Value (*as_value)(double));

}  // namespace tessella::detail
