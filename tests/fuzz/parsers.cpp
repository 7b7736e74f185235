#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <cstdlib>
#include <fstream>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/problem/run.hpp"

// libFuzzer's entry points for the parsers that tessella has of its own. Any input may be refused with an Error;
// anything else is a finding. TESSELLA_FUZZ names the parser: problem, formula, or a file format.

namespace {

using namespace tessella::detail;

constexpr std::uint64_t most_bytes = 1 << 22;

void try_problem(const std::string& yaml) { tessella::Problem::parse(yaml).check(); }

void try_formula(const std::string& formula) {
  // After a space, a setting's value is one word, even if it begins with a bracket or a quote.
  tessella::Problem::parse(
      "{parameters: {p: 2}, grid: {shape: [3, 4, 5]}, fields: {u: {}, v: {type: uint8}}, steps: [{update: {u: 0}}]}",
      {"steps.0.update.u= " + formula})
      .check();
}

void try_file(const std::string& bytes, const std::string& format) {
  const Path path = std::filesystem::temp_directory_path() / text("tessella-fuzz-", getpid());
  std::ofstream(path, std::ios::binary) << bytes;
  const auto reader = open_file(path, {.format = format});
  const FileInfo& info = reader->info;
  if (info.bytes() > most_bytes) return;
  std::vector<std::byte> cells(info.bytes());
  Transfer to(Space::default_instance(Space::Kind::host),
              packed_array(cells.data(), info.type, info.rank, {{}, info.shape}));
  reader->read(to);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  Kokkos::initialize();
  return std::atexit([] { Kokkos::finalize(); });
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const char* chosen = std::getenv("TESSELLA_FUZZ");
  const std::string parser = chosen != nullptr ? chosen : "problem";
  const std::string input(reinterpret_cast<const char*>(data), size);
  // Generated inputs must not reach other files.
  if (lower_case(input).find("file") != std::string::npos) return 0;
  try {
    if (parser == "problem") {
      try_problem(input);
    } else if (parser == "formula") {
      try_formula(input);
    } else {
      try_file(input, parser);
    }
  } catch (const tessella::Error&) {
    return 0;
  }
  return 0;
}
