#include "bench/bench.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "table.hpp"
#include "tessella/core/detail/gpu/device.hpp"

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
  std::vector<std::vector<std::string>> lines{{"kernel", "algorithm", "time", "of ceiling", "plain Kokkos", "gain"}};
  for (const auto& [name, timing, ceiling, plain] : table.rows) {
    lines.push_back({name, timing.algorithm, time_text(timing.seconds),
                     fmt::format("{:.0f}%", 100 * ceiling / timing.seconds), plain > 0 ? time_text(plain) : "",
                     plain > 0 ? fmt::format("{:.1f}", plain / timing.seconds) : ""});
    json["rows"].push_back({{"name", name},
                            {"algorithm", timing.algorithm},
                            {"seconds", timing.seconds},
                            {"ceiling_seconds", ceiling},
                            {"plain_seconds", plain > 0 ? Json(plain) : Json()}});
  }
  fmt::print("Kernels\n");
  print_table(lines, "llrrrr");
}

void show_launches(const std::vector<LaunchRow>& rows, Json& json) {
  std::vector<std::vector<std::string>> lines{{"x(i, j, k) += 1", "", "GB/s"}};
  for (const auto& [group, name, rate] : rows) {
    lines.push_back({group, name, fmt::format("{:.1f}", rate * 1e-9)});
    json["rows"].push_back({{"group", group}, {"name", name}, {"bytes_per_second", rate}});
  }
  print_table(lines, "llr");
}

}  // namespace

int bench(const Arguments& arguments) {
  const detail::Document document = flags_document(arguments);
  const detail::Space::Kind kind = detail::chosen_space(document);
  if (kind == detail::Space::Kind::serial)
    throw InputError("bench measures a parallel space; for one core, set OMP_NUM_THREADS=1");
  detail::Context context;
  detail::State state;
  detail::read_execution(document, context, state);
  require_report_writable(arguments);

  const Session session(arguments);
  const bool launches = arguments.subject == "launch";
  const Bench machine{detail::Space::default_instance(kind), launches ? detail::Layout::right : context.layout,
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
  write_report(arguments, [&](const detail::ByteSink& sink) { sink(json.dump(2) + "\n"); });
  return 0;
}

}  // namespace tessella::app
