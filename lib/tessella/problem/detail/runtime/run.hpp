#pragma once

#include "tessella/problem/detail/model/model.hpp"
#include "tessella/problem/detail/report/record.hpp"
#include "tessella/problem/run.hpp"

// From a model to its record: compile, load, and run.
namespace tessella::detail {

/// Only compiles. Needs no initialised Kokkos.
RunRecord check_model(const Model& model, const BoundViews& views, const CheckOptions& options);

enum class Purpose { run, tune };

/// Throws an InputError before the first step; a later failure is in the record.
RunRecord run_model(const Model& model, const BoundViews& views, const Space& space, const RunOptions& options,
                    Purpose purpose);

/// In step_function.cpp.
StepFunction function_of(std::shared_ptr<const Model> model, const BoundViews& views, const Space& space);

}  // namespace tessella::detail
