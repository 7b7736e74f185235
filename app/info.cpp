#include <fmt/format.h>

#include <map>

#include "commands.hpp"
#include "table.hpp"
#include "tessella/core/machine.hpp"
#include "tessella/version.hpp"

namespace tessella::app {
namespace {

void print_machine() {
  fmt::print("tessella   {}\nKokkos     {}\nspaces     {}\n", version, machine::kokkos_version(),
             list_text(machine::spaces()));
  fmt::print("MPI        {}\n", Ranks::mpi_library().empty() ? "none" : Ranks::mpi_library());
  fmt::print("processor  {}, {} threads, {} vectors\n", machine::processor(), machine::expected_threads(),
             machine::vector_instructions());
  fmt::print("memory     {} available\n", machine::bytes_text(machine::available_memory()));
  fmt::print("compiler   {}\n", formula_compiler().empty() ? "none; a CPU interprets formulas" : formula_compiler());
  const auto devices = machine::devices();
  for (const auto& device : devices) fmt::print("device     {}, {}\n", device.name, machine::bytes_text(device.memory));
  if (devices.empty()) fmt::print("device     none\n");
  if (!devices.empty())
    fmt::print("NVRTC      {}\n", can_generate_kernels() ? "found" : "not found; formulas use the built-in evaluators");
  fmt::print("cache      {}\n", machine::cache_folder());
}

/// A problem that reads the file and finds the range of the cells that are no gaps.
Problem range_problem(const Arguments& arguments) {
  Problem problem = Problem::parse(R"(
steps:
  - reduce: {name: min, min: cells, where: not isnan(cells)}
  - reduce: {name: max, max: cells, where: not isnan(cells)}
  - reduce: {name: mean, mean: cells, where: not isnan(cells)}
  - reduce: {name: sum, sum: cells, where: not isnan(cells)}
  - reduce: {name: gaps, count: isnan(cells)}
)");
  // As settings, so that messages about the field name the command, and no line of the text above.
  problem.set("fields.cells={}", "tessella info");
  problem.set("fields.cells.file=" + arguments.subject, "tessella info");
  for (const std::string& setting : arguments.settings) problem.set("fields.cells." + setting, "--set " + setting);
  return problem;
}

void print_header(const ArrayInfo& header) {
  const std::string cells = header.cells_text();
  fmt::print("shape    {}\ntype     {}\nspacing  {}\norigin   {}\n", tuple_text(header.shape),
             cells.substr(0, cells.find(' ')), header.spacing_text(), tuple_text(header.origin));
  const std::size_t rank = header.directions.size();
  for (std::size_t axis = 0; axis < rank; ++axis)
    fmt::print("{} step   {} {}\n", "zyx"[3 - rank + axis], tuple_text(header.directions[axis]), header.world);
  if (header.levels > 1) fmt::print("levels   {}\n", header.levels);
  for (const auto& [key, count] : std::map(header.choices.begin(), header.choices.end()))
    fmt::print("{:<9}{}\n", key == "series" ? key : key + "s", count);
}

/// Why the cells cannot be read as they are, or nothing.
std::string obstacle(const ArrayInfo& header) {
  if (!header.choices.empty()) return fmt::format("choose with --set {}=0", header.choices[0].first);
  const bool fits = static_cast<double>(header.bytes()) <= 0.8 * static_cast<double>(machine::available_memory());
  return fits ? "" : "the cells take " + machine::bytes_text(header.bytes());
}

void print_file(const Arguments& arguments) {
  const Problem problem = range_problem(arguments);
  const ArrayInfo header = problem.describe("cells");
  print_header(header);
  if (const std::string why = obstacle(header); !why.empty()) return fmt::print("range    not read: {}\n", why);
  const Session session(arguments, machine::spaces().back());
  const Report report = run_on_host(problem, {.warn = warn});
  for (const ResultSummary& result : report.summary().results) {
    if (result.name != "gaps" || result.latest != "0") fmt::print("{:<9}{}\n", result.name, result.latest);
  }
}

}  // namespace

int info(const Arguments& arguments) {
  arguments.subject.empty() ? print_machine() : print_file(arguments);
  return 0;
}

}  // namespace tessella::app
