#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "conversions.hpp"
#include "kokkos_lifetime.hpp"
#include "runtime.hpp"
#include "spaces.hpp"
#include "tessella/core/machine.hpp"

namespace nb = nanobind;

namespace tessella::python {
namespace {

/// Arrays decide where a problem runs. Without any, the problem does.
Report run_where_due(const Problem& problem, const RunOptions& options, bool has_arrays, int gpu) {
  if (gpu != no_gpu) return run_on(Where::gpu, problem, options);
  const bool asks_for_gpu = machine::has_device && problem.space() == machine::spaces().front();
  if (asks_for_gpu && has_arrays) return run_on(Where::host, problem, options);
  if (asks_for_gpu && app::lacks_gpu())
    throw InputError(
        "this build needs a GPU, and the machine has none that works; with "
        "settings={'execution.space': 'openmp'} it runs on its processors");
  return problem.run(options);
}

/// A step's failure is in the report.
Report run_and_save(const Problem& problem, const RunOptions& options, bool has_arrays, int gpu) {
  const Report report = [&] {
    try {
      return run_where_due(problem, options, has_arrays, gpu);
    } catch (const RunError& error) {
      return error.report();
    }
  }();
  if (!options.report.empty()) report.save(options.report);
  return report;
}

/// A caller without arrays on the GPU has no library there, and gets a copy on the host.
nb::object field_for_caller(const AnyArray& field, int gpu) {
  if (field.access().on_host || gpu != no_gpu) return exported(field, gpu);
  nb::list shape;
  for (int axis = 0; axis < field.rank(); ++axis) shape.append(field.extent(axis));
  const bool is_fortran = field.stride(0) < field.stride(field.rank() - 1);
  nb::object copy = nb::module_::import_("numpy").attr("empty")(shape, name_of(field.type()), is_fortran ? "F" : "C");
  const auto cells = nb::cast<Writable>(copy);
  with_kokkos(gpu, [&] { download(cells.data(), field.data(), cells.nbytes()); });
  return copy;
}

nb::dict steps_entry(const StepSummary& step) {
  nb::dict entry;
  entry["kind"] = step.kind;
  entry["algorithm"] = step.algorithm;
  entry["calls"] = step.calls;
  entry["seconds"] = step.seconds;
  return entry;
}

nb::dict outcome_of(const Report& report, int gpu) {
  const Summary& summary = report.summary();
  nb::dict history, fields, outcome;
  nb::list steps;
  for (const ResultSummary& result : summary.results) {
    nb::list values;
    for (std::size_t number = 0; number < result.count; ++number)
      values.append(to_python(report.value(result.name, number)));
    history[result.name.c_str()] = values;
  }
  for (const std::string& name : report.kept_fields()) fields[name.c_str()] = field_for_caller(report.field(name), gpu);
  for (const StepSummary& step : summary.steps) steps.append(steps_entry(step));
  outcome["history"] = history;
  outcome["fields"] = fields;
  outcome["steps"] = steps;
  outcome["files"] = summary.files;
  outcome["space"] = summary.space;
  outcome["peak_bytes"] = summary.peak_bytes;
  outcome["warnings"] = summary.warnings;
  outcome["error"] = summary.error;
  return outcome;
}

nb::dict run(Problem problem, const std::map<std::string, Readable>& arrays, const RunOptions& options, int gpu,
             const Streams& streams) {
  for (const auto& [name, array] : arrays) problem.supply(name, cells_of(array));
  std::shared_ptr<Report> report;
  with_kokkos(gpu, [&] {
    const StreamOrder order(streams);
    report = held_while_usable(run_and_save(problem, options, !arrays.empty(), gpu));
  });
  return outcome_of(*report, gpu);
}

}  // namespace

void bind_run(nb::module_& module) {
  nb::class_<RunOptions>(module, "RunOptions")
      .def(nb::init<>())
      .def_rw("output_dir", &RunOptions::output_dir)
      .def_rw("restart", &RunOptions::restart)
      .def_rw("report", &RunOptions::report)
      .def_rw("fresh", &RunOptions::fresh)
      .def_rw("keep", &RunOptions::keep)
      .def_rw("keep_all", &RunOptions::keep_all);
  nb::class_<Problem>(module, "Problem")
      .def_static("load", [](const std::filesystem::path& file) { return Problem::load(file); })
      .def_static("parse", [](const std::string& yaml) { return Problem::parse(yaml); })
      .def("set", &Problem::set)
      .def("run", run);
}

}  // namespace tessella::python
