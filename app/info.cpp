#include <fmt/format.h>

#include "commands.hpp"
#include "tessella/core/detail/exec/cache.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/gpu/device.hpp"
#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/formula/detail/generate/generated.hpp"
#include "tessella/problem/detail/fields.hpp"
#include "tessella/problem/detail/run.hpp"
#include "tessella/version.hpp"

namespace tessella::app {
namespace {

using detail::Node;

void print_machine() {
  fmt::print("tessella   {}\nKokkos     {}\nspaces     {}\n", version, detail::kokkos_version_text(),
             detail::joined(detail::built_spaces()));
  fmt::print("MPI        {}\n", detail::mpi_library().empty() ? "none" : detail::mpi_library());
  fmt::print("processor  {}, {} threads, {} vectors\n", detail::processor_name(), detail::expected_threads(),
             detail::vector_target());
  fmt::print("memory     {} available\n", detail::bytes_text(static_cast<double>(detail::available_host_memory())));
  const auto devices = detail::devices();
  for (const auto& device : devices)
    fmt::print("device     {}, {}\n", device.name, detail::bytes_text(static_cast<double>(device.memory)));
  if (devices.empty()) fmt::print("device     none\n");
  if (!devices.empty())
    fmt::print("NVRTC      {}\n",
               detail::RuntimeKernel::available() ? "found" : "not found; formulas use the built-in evaluators");
  fmt::print("cache      {}\n", detail::cache_folder());
}

/// A problem that reads the file and finds the range of the cells that are no gaps.
detail::Document range_problem(const Arguments& arguments) {
  Node root = detail::parse_yaml(R"(
fields: {cells: {}}
steps:
  - reduce: {name: min, min: cells, where: not isnan(cells)}
  - reduce: {name: max, max: cells, where: not isnan(cells)}
  - reduce: {name: mean, mean: cells, where: not isnan(cells)}
  - reduce: {name: sum, sum: cells, where: not isnan(cells)}
  - reduce: {name: gaps, count: isnan(cells)}
)",
                                 "tessella info", false);
  detail::apply_setting(root, "fields.cells.file=" + arguments.subject, "tessella info");
  for (const std::string& setting : arguments.settings)
    detail::apply_setting(root, "fields.cells." + setting, "--set " + setting);
  return detail::make_document(std::move(root), {}, {});
}

/// From the header alone. Returns why the cells cannot be read as they are, or nothing.
std::string print_header(const detail::Document& document) {
  std::vector<std::pair<std::string, Index>> choices;
  detail::Context context{.space = detail::Space::for_planning(detail::Space::Kind::host),
                          .warn = [](const std::string&) {},
                          .open_choices = &choices};
  detail::State state;
  const Node& fields = document.root.at("fields");
  detail::Setup setup(context, state, fields.items[0]);
  detail::plan_field(setup, fields.keys[0]);
  const detail::FieldInfo& info = setup.contract.writes[0].info;
  const detail::Grid& grid = info.grid;
  fmt::print("shape    {}\ntype     {}\nspacing  {}\norigin   {}\n", detail::shape_text(grid.shape, grid.rank),
             type_name(info.type), spacing_text(grid, setup.spacing_from),
             detail::numbers_text(grid.origin, grid.rank));
  for (int axis = 3 - grid.rank; grid.orientation && axis < 3; ++axis)
    fmt::print("{} step   {} {}\n", "zyx"[axis], detail::numbers_text(grid.orientation->steps[axis], 3),
               grid.orientation->map ? "on the map"
                                     : "in " + (grid.orientation->space.empty() ? "space" : grid.orientation->space));
  for (const auto& [key, count] : std::map(choices.begin(), choices.end()))
    fmt::print("{:<9}{}\n", key == "series" ? key : key + "s", count);
  if (!choices.empty()) return fmt::format("choose with --set {}=0", choices[0].first);
  const auto bytes = static_cast<double>(info.bytes());
  return bytes > 0.8 * static_cast<double>(detail::available_host_memory())
             ? "the cells take " + detail::bytes_text(bytes)
             : "";
}

void print_file(const Arguments& arguments) {
  const detail::Document document = range_problem(arguments);
  if (const std::string why = print_header(document); !why.empty()) return fmt::print("range    not read: {}\n", why);
  const Session session(arguments);
  const detail::RunRecord record =
      detail::run_document(document, detail::Space::default_instance(detail::Space::Kind::host), {.warn = warn});
  if (!record.failure.empty()) throw Error(record.failure);
  for (const detail::Scalar& result : record.results) {
    const std::string value = result.history.last().text();
    if (result.name != "gaps" || value != "0") fmt::print("{:<9}{}\n", result.name, value);
  }
}

}  // namespace

int info(const Arguments& arguments) {
  arguments.subject.empty() ? print_machine() : print_file(arguments);
  return 0;
}

}  // namespace tessella::app
