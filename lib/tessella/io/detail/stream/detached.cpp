#include "tessella/io/detail/stream/detached.hpp"

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/words.hpp"

namespace tessella::detail {

// NAME.raw may well be the user's own.
Path detached_cells(const Path& header, bool compressed) {
  const std::string extension = extension_of(header);
  if (extension != ".nhdr" && extension != ".mhd") return {};
  return Path(header).concat(!compressed ? ".raw" : (extension == ".mhd" ? ".zraw" : ".raw.gz"));
}

std::string name_in_header(const Path& cells, std::string_view forbidden) {
  const std::string name = cells.filename().string();
  if (const std::size_t at = name.find_first_of(forbidden); at != std::string::npos)
    fail("cannot name its data file in a header, because the name has a ",
         name[at] < ' ' ? "line break" : name.substr(at, 1));
  return (name == trimmed(name) && !name.starts_with("LIST") ? "" : "./") + name;
}

// The two files are renamed in turn, and a kill in between must not leave another header over these cells.
void commit_detached(OutputFile& cells, const OutputFile& header) {
  const Path old = followed(header.path());
  const auto text_of = [&](const Path& path) { return InputFile(path).peek(0, header.position() + 1); };
  if (std::error_code ignored; is_regular_file(old, ignored) && text_of(old) != text_of(header.draft())) {
    cells.flush();
    header.flush();
    remove(old, ignored);
  }
  cells.commit();
}

}  // namespace tessella::detail
