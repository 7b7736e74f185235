#include "bench/bench.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <tuple>

#include "commands.hpp"
#include "table.hpp"
#include "tessella/core/detail/gpu/device.hpp"
#include "tessella/io/detail/format.hpp"

namespace tessella::app {
namespace {

using Json = nlohmann::ordered_json;

void show_kernels(const KernelTable& table, Json& json) {
  fmt::print("Ceilings\n");
  print_table({{"copy of a float32 volume", time_text(table.copy_seconds),
                fmt::format("{:.1f} GB/s", table.copy_bytes_per_second * 1e-9)},
               {"max(best, a + b) in float32", "", fmt::format("{:.0f} G/s", table.float32_taps_per_second * 1e-9)},
               {"max(best, a + b) in int16", "", fmt::format("{:.0f} G/s", table.int16_taps_per_second * 1e-9)}},
              "lrr");
  json["ceilings"] = {{"copy_seconds", table.copy_seconds},
                      {"copy_bytes_per_second", table.copy_bytes_per_second},
                      {"float32_taps_per_second", table.float32_taps_per_second},
                      {"int16_taps_per_second", table.int16_taps_per_second}};
  std::vector<std::vector<std::string>> lines{
      {"kernel", "algorithm", "time", "of ceiling", "portable", "plain Kokkos", "gain"}};
  for (const auto& [name, timing, ceiling, plain, portable] : table.rows) {
    lines.push_back({name, timing.algorithm, time_text(timing.seconds),
                     fmt::format("{:.0f}%", 100 * ceiling / timing.seconds), portable > 0 ? time_text(portable) : "",
                     plain > 0 ? time_text(plain) : "",
                     plain > 0 ? fmt::format("{:.1f}", plain / timing.seconds) : ""});
    json["rows"].push_back({{"name", name},
                            {"algorithm", timing.algorithm},
                            {"seconds", timing.seconds},
                            {"ceiling_seconds", ceiling},
                            {"portable_seconds", portable > 0 ? Json(portable) : Json()},
                            {"plain_seconds", plain > 0 ? Json(plain) : Json()}});
  }
  fmt::print("Kernels\n");
  print_table(lines, "llrrrrr");
}

void show_launches(const std::vector<LaunchRow>& rows, Json& json) {
  std::vector<std::vector<std::string>> lines{{"x(i, j, k) += 1", "", "GB/s"}};
  for (const auto& [group, name, rate] : rows) {
    lines.push_back({group, name, fmt::format("{:.1f}", rate * 1e-9)});
    json["rows"].push_back({{"group", group}, {"name", name}, {"bytes_per_second", rate}});
  }
  print_table(lines, "llr");
}

/// Checks the flags, and returns the space that they ask for.
detail::Space::Kind chosen_space(const Arguments& arguments) {
  using Kind = detail::Space::Kind;
  const Problem flags = with_flags(Problem::parse("{}"), arguments);
  const std::string space = flags.space();
  if (arguments.space == "serial")
    throw InputError("bench measures a parallel space; for one core, set OMP_NUM_THREADS=1");
  std::ignore = flags.check();
  return space == detail::Space::for_planning(Kind::host).name() ? Kind::host : Kind::device;
}

void require_report_writable(const std::filesystem::path& path) {
  as_input("--report", [&] { detail::with_path(path, [&] { detail::require_writable(path); }); });
}

void write_report(const std::filesystem::path& path, const Json& json) {
  detail::with_path(path, [&] {
    detail::OutputFile file(path);
    file.write(json.dump(2) + "\n");
    file.commit();
  });
}

}  // namespace

int bench(const Arguments& arguments) {
  const detail::Space::Kind kind = chosen_space(arguments);
  if (!arguments.report.empty()) require_report_writable(arguments.report);

  const Session session(arguments, detail::Space::for_planning(kind).name());
  const bool launches = arguments.subject == "launch";
  const Bench machine{detail::Space::default_instance(kind),
                      !launches && arguments.layout == "left" ? detail::Layout::left : detail::Layout::right,
                      arguments.size, arguments.type == "float64" ? detail::Type::float64 : detail::Type::float32,
                      !arguments.no_plain};
  const std::string device = detail::hardware_of(machine.space).name;
  const char* layout = machine.layout == detail::Layout::left ? "left" : "right";
  fmt::print("{} on {}, {} {}; volumes of side {}, layout {}\n", machine.space.name(), device, machine.space.workers(),
             machine.space.on_device() ? "multiprocessors" : "threads", machine.side, layout);
  std::fflush(stdout);
  Json json{{"space", machine.space.name()}, {"device", device}, {"workers", machine.space.workers()},
            {"side", machine.side},          {"layout", layout}, {"type", arguments.type}};
  if (launches) {
    json["rows"] = Json::array();
    show_launches(launch_table(machine), json);
  } else {
    json["ceilings"] = Json::object();
    json["rows"] = Json::array();
    show_kernels(kernel_table(machine, arguments.only), json);
  }
  if (!arguments.report.empty()) write_report(arguments.report, json);
  return 0;
}

}  // namespace tessella::app
