#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <cstdlib>
#include <fstream>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/problem/run.hpp"

// libFuzzer's entry points for the parsers that tessella has of its own. Any input may be refused with an Error;
// anything else is a finding. TESSELLA_FUZZ names the parser: problem, formula, a file format, or zarr2.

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

/// The parts of the input, between zero bytes, are a group's metadata, an array's, and the array's first chunk.
void save_zarr(std::string_view bytes, const Path& folder, bool is_version_2) {
  remove_all(folder);
  create_directories(folder / "0" / "c" / "0");
  if (is_version_2) std::ofstream(folder / ".zgroup") << R"({"zarr_format": 2})";
  for (const char* name : {is_version_2 ? ".zattrs" : "zarr.json", is_version_2 ? "0/.zarray" : "0/zarr.json"}) {
    const std::size_t end = std::min(bytes.find('\0'), bytes.size());
    std::ofstream(folder / name, std::ios::binary) << bytes.substr(0, end);
    bytes.remove_prefix(std::min(end + 1, bytes.size()));
  }
  std::ofstream(folder / (is_version_2 ? "0/0.0" : "0/c/0/0"), std::ios::binary) << bytes;
}

void try_file(const std::string& bytes, const std::string& format) {
  const Path path = std::filesystem::temp_directory_path() / text("tessella-fuzz-", getpid());
  const bool is_zarr = format.starts_with("zarr");
  is_zarr ? save_zarr(bytes, path, format == "zarr2") : void(std::ofstream(path, std::ios::binary) << bytes);
  const auto reader = open_file(path, {.format = is_zarr ? "zarr" : format});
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
  constexpr std::string_view own_cells = "elementdatafile = local\n";
  std::string words = lower_case(input);
  if (const std::size_t at = words.find(own_cells); parser == "metaimage" && at != std::string::npos) words.resize(at);
  if (words.find("file") != std::string::npos) return 0;
  if (parser.starts_with("zarr") && (words.find("..") != std::string::npos)) return 0;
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
