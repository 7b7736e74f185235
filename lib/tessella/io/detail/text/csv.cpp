#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/text/table.hpp"
#include "tessella/io/detail/words.hpp"

// A field of rank 1 or 2 as a text table.

namespace tessella::detail {
namespace {

void write_csv(OutputFile& file, Transfer& from, const Written& /*written*/) {
  const Array& array = from.array();
  const std::string extension = lower_case(file.path().extension().string());
  // With a space after it, the comma between two whole numbers cannot be a decimal one.
  const char* comma = array.box.extent(2) == 2 ? ", " : ",";
  const char* delimiter = extension == ".tsv" ? "\t" : (extension == ".txt" || extension == ".dat" ? " " : comma);
  std::string lines;
  for (const Box3 chunk : from.chunks(32)) {
    const Array piece = from.get(chunk);
    visit_type(array.type, [&]<class T>(T) {
      using Number = std::conditional_t<std::is_same_v<T, bool> || sizeof(T) == 16, int, T>;
      each_cell(chunk, [&](const Index3& cell) {
        std::array<char, 32> digits{};
        auto number = static_cast<Number>(*piece.at<T>(cell));
        if constexpr (std::is_floating_point_v<Number>) number = std::isnan(number) ? std::abs(number) : number;
        lines.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
        lines += array.rank == 1 || cell[2] + 1 == array.box.end[2] ? "\n" : delimiter;
      });
    });
    // A first row such as 0,1,2 must not pass for a header.
    if (chunk.begin == Index3{} && array.rank == 2 &&
        counts_like_header(words_of(std::string_view(lines).substr(0, lines.find('\n')), ", \t")))
      lines.insert(lines.find_first_not_of("0123456789"), ".0");
    file.write(std::exchange(lines, {}));
  }
}

void require_fit(const FileInfo& info) {
  if (info.rank == 3) fail("cannot hold shape ", shape_text(info.shape, 3), ": a table has one or two axes");
}

}  // namespace

Format csv_format() {
  return {"csv",
          {".csv", ".tsv", ".txt", ".dat"},
          {"column", "delimiter", "decimal", "skip_rows"},
          open_table,
          write_csv,
          require_fit};
}

}  // namespace tessella::detail
