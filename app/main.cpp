#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <sstream>

#include "commands.hpp"
#include "signals.hpp"
#include "tessella/io/process.hpp"
#include "tessella/version.hpp"

namespace tessella::app {
namespace {

int help(const CLI::App& parser, const std::string& subject) {
  const Problem empty = Problem::parse("{}");
  const auto commands = parser.get_subcommands([&](const CLI::App* command) { return command->get_name() == subject; });
  if (subject.empty()) {
    fmt::print("{}\nSteps (tessella help STEP lists the keys of one, tessella help fields those of a field):\n{}",
               parser.get_formatter()->make_help(&parser, "tessella", CLI::AppFormatMode::Normal), empty.help());
  } else if (subject != "check" && !commands.empty()) {
    fmt::print("{}", commands[0]->help("tessella"));
  } else {
    fmt::print("{}", as_input("tessella help", [&] { return empty.help(subject); }));
  }
  return 0;
}

/// Takes the --kokkos-* flags out of the words.
std::vector<std::string> take_kokkos_flags(std::vector<std::string>& words) {
  const auto rest = std::stable_partition(words.begin(), words.end(),
                                          [](const std::string& word) { return !word.starts_with("--kokkos-"); });
  std::vector<std::string> flags(rest, words.end());
  words.erase(rest, words.end());
  for (const std::string& flag : flags) {
    const std::string value = flag.substr(std::min(flag.find('='), flag.size() - 1) + 1);
    const bool counts = flag.find("threads") != std::string::npos;
    if ((counts || flag.starts_with("--kokkos-device")) &&
        (value.empty() || value.size() > 4 || value.find_first_not_of("0123456789") != std::string::npos ||
         (counts && std::stoi(value) == 0))) {
      throw InputError(flag + ": expected '=' and a whole number, as in --kokkos-num-threads=4");
    }
  }
  return flags;
}

int dispatch(std::vector<std::string> words, const World& world) {
  Arguments arguments;
  arguments.world = world.ranks;
  arguments.cores = world.cores;
  arguments.kokkos = take_kokkos_flags(words);
  CLI::App parser("Morphology, stencils and array kernels from a YAML file.", "tessella");
  parser.set_version_flag("--version", std::string("tessella ") + version);
  parser.footer("Threads follow OMP_NUM_THREADS and the --kokkos-* flags.");
  parser.require_subcommand(0, 1);
  const auto space_flag = [&](CLI::App* command) {
    command->add_option("--space", arguments.space, "auto, openmp, cuda or serial");
  };
  const auto problem_command = [&](const char* name, const char* summary) {
    CLI::App* command = parser.add_subcommand(name, summary);
    command->add_option("FILE", arguments.subject, "the problem file")->required();
    space_flag(command);
    command->add_option("--layout", arguments.layout, "right or left");
    command->add_option("--tile", arguments.tile, "auto, or sides such as 8,8,64");
    command->add_option("--decomposition", arguments.decomposition,
                        "auto, or the MPI ranks along each axis, such as 4,2,2");
    command->add_option("--set", arguments.settings, "NAME=VALUE, for a parameter or a dotted path")
        ->allow_extra_args(false);
    command->add_option("--output-dir", arguments.output_dir, "where outputs go; default: the current folder");
    return command;
  };
  CLI::App* running = problem_command("run", "Run a problem");
  running->add_option("--report", arguments.report, "write results and times to this JSON file");
  running->add_option("--restart", arguments.restart, "go on from this checkpoint")->check([](const std::string& path) {
    return path.empty() ? "the checkpoint's name is empty" : "";
  });
  running->add_flag("--fresh", arguments.fresh, "replace the checkpoint of a run that has not finished");
  running->add_option("--stop-after", arguments.stop_after,
                      "save a checkpoint and stop after this time: seconds, or as 11h30m");
  running->add_flag("--quiet,-q", arguments.quiet, "print only errors and warnings");
  CLI::App* checking =
      problem_command("check", "Validate a problem, and print its shapes, types, algorithms and peak memory");
  checking->add_option("--ranks", arguments.ranks, "plan for so many MPI ranks")->check(CLI::Range(1, 1 << 20));
  const CLI::App* tuning = problem_command("tune", "Time candidate tiles for a problem's steps, and remember the best");
  CLI::App* benching = parser.add_subcommand("bench", "Measure this machine's ceilings and each kernel's speed");
  benching->add_option("SUITE", arguments.subject, "kernels (default), or launch: what mapping work to hardware costs")
      ->check(CLI::IsMember({"kernels", "launch"}));
  space_flag(benching);
  benching->add_option("--layout", arguments.layout, "right or left");
  benching->add_option("--size", arguments.size, "the side of the volumes; default 512")->check(CLI::Range(16, 2048));
  benching->add_option("--type", arguments.type, "of the floating-point rows: float32 (default) or float64")
      ->check(CLI::IsMember({"float32", "float64"}));
  benching->add_flag("--no-plain", arguments.no_plain, "leave out the plain and the portable kernels, which are slow");
  benching->add_option("--only", arguments.only, "only the rows whose name holds this text")->allow_extra_args(false);
  benching->add_option("--json,--report", arguments.report, "also write the table to this JSON file");
  CLI::App* informing =
      parser.add_subcommand("info", "Print versions, spaces and devices, or an array file's shape, type and range");
  informing->add_option("FILE", arguments.subject, "an array file");
  informing->add_option("--set", arguments.settings, "KEY=VALUE, for a key of a field, as in dataset=u")
      ->allow_extra_args(false);
  const CLI::App* schema = parser.add_subcommand("schema", "Print a JSON Schema of problem files, for editors");
  parser.add_subcommand("help", "List the steps, or the keys of one")
      ->add_option("STEP", arguments.subject, "a step's name");

  try {
    std::reverse(words.begin(), words.end());
    parser.parse(words);
  } catch (const CLI::ParseError& error) {
    std::ostringstream complaint;
    if (parser.exit(error, std::cout, complaint) == 0) return 0;
    const std::string lines = complaint.str();
    throw InputError(lines.substr(0, lines.find_last_not_of(" \n") + 1));
  }
  for (std::string* path : {&arguments.output_dir, &arguments.report, &arguments.restart})
    *path = as_input("tessella", [&] { return expand_home(*path).string(); });
  if (running->parsed()) return run(arguments);
  if (checking->parsed()) return check(arguments);
  if (tuning->parsed()) return tune(arguments);
  if (benching->parsed()) return bench(arguments);
  if (informing->parsed()) return info(arguments);
  if (schema->parsed()) {
    fmt::print("{}", Problem::parse("{}").schema());
    return 0;
  }
  if (parser.get_subcommands().empty()) throw InputError(parser.help());
  return help(parser, arguments.subject);
}

}  // namespace
}  // namespace tessella::app

int main(int argc, char** argv) {
  // A standard stream that is closed must not become one of the run's files.
  while (fcntl(STDERR_FILENO, F_GETFD) < 0 || fcntl(STDOUT_FILENO, F_GETFD) < 0) {
    if (open("/dev/null", O_RDONLY) < 0) break;
  }
  tessella::app::take_over_signals();
  tessella::skip_hdf5_exit_handler();
  const std::vector<std::string> words(argv + 1, argv + argc);
  const tessella::app::World world(words);
  try {
    int status = 0;
    tessella::together(world.ranks, [&] { status = tessella::app::dispatch(words, world); });
    if (!tessella::app::output_arrived()) throw tessella::Error("tessella: standard output cannot be written");
    return status;
  } catch (const tessella::InputError& error) {
    tessella::app::warn(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    tessella::app::warn("tessella: out of memory");
  } catch (const std::exception& error) {
    tessella::app::warn(error.what());
  }
  return 1;
}
