#pragma once

#include "tessella/problem/detail/model/model.hpp"
#include "tessella/problem/detail/report/record.hpp"
#include "tessella/problem/run.hpp"

// From a model to its record: compile, load, and run.
namespace tessella::detail {

using Views = std::map<std::string, AnyArray>;

/// Only compiles. Needs no initialised Kokkos.
RunRecord check_model(const Model& model, const Views& views, const CheckOptions& options);

enum class Purpose { run, tune };

/// Throws an InputError before the first step; a later failure is in the record.
RunRecord run_model(const Model& model, const Views& views, const Space& space, const RunOptions& options,
                    Purpose purpose);

}  // namespace tessella::detail
