#include <fmt/core.h>

#include "commands.hpp"
#include "tessella/core/detail/cache.hpp"
#include "tessella/core/detail/device.hpp"
#include "tessella/core/detail/machine.hpp"
#include "tessella/core/detail/rows.hpp"
#include "tessella/formula/detail/generated.hpp"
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

void print_file(const Arguments& arguments) {
  Node root = detail::parse_yaml(R"(
fields: {cells: {}}
steps:
  - reduce: {name: min, min: cells}
  - reduce: {name: max, max: cells}
  - reduce: {name: mean, mean: cells}
  - reduce: {name: sum, sum: cells}
)",
                                 "tessella info", false);
  detail::apply_setting(root, "fields.cells.file=" + arguments.subject, "tessella info");
  for (const std::string& setting : arguments.settings)
    detail::apply_setting(root, "fields.cells." + setting, "--set " + setting);
  const detail::Document document = detail::make_document(std::move(root), {}, {});
  const Session session(arguments);
  const detail::RunRecord record =
      detail::run_document(document, detail::Space::default_instance(detail::Space::Kind::host), {.warn = warn});
  if (!record.failure.empty()) throw Error(record.failure);
  const detail::FieldInfo& info = record.fields[0].second;
  fmt::print("shape    {}\ntype     {}\nspacing  {}\norigin   {}\n",
             detail::shape_text(info.grid.shape, info.grid.rank), type_name(info.type),
             detail::numbers_text(info.grid.spacing, info.grid.rank),
             detail::numbers_text(info.grid.origin, info.grid.rank));
  for (const detail::Scalar& result : record.results)
    fmt::print("{:<9}{}\n", result.name, result.history.back().value.text());
}

}  // namespace

int info(const Arguments& arguments) {
  arguments.subject.empty() ? print_machine() : print_file(arguments);
  return 0;
}

}  // namespace tessella::app
