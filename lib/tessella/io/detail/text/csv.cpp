#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/text/table.hpp"

// A field of rank 1 or 2 as a text table.

namespace tessella::detail {
namespace {

class CsvReader final : public Reader {
 public:
  CsvReader(const Path& path, const ReadOptions& options) : table_(path, options) {
    // Converting at once keeps all 64 bits of a whole number.
    info.type = options.type.value_or(Type::float64);
    const auto rows = static_cast<std::uint64_t>(table_.rows);
    const auto columns = static_cast<std::uint64_t>(table_.columns);
    set_shape(info, (rows == 1 || columns == 1) && options.shape.size() != 2 ? std::vector{rows * columns}
                                                                             : std::vector{rows, columns});
    warnings = table_.warnings;
  }

  void read(Transfer& to) override {
    TextRows row = table_.start();
    Index cell = 0;
    put_numbers(to, info.type, [&] {
      if (cell % table_.columns == 0) TextTable::next_row(row);
      return table_.value(row, cell++ % table_.columns);
    });
  }

 private:
  TextTable table_;
};

std::vector<long double> first_row(const Array& piece) {
  std::vector<long double> numbers(piece.box.extent(2));
  for (Index x = 0; x < std::ssize(numbers); ++x) numbers[x] = load_as<long double>(piece.data, piece.type, x);
  return numbers;
}

void write_csv(OutputFile& file, Transfer& from, const Written& /*written*/) {
  const Array& array = from.array();
  const std::string extension = lower_case(file.path().extension().string());
  // With a space after it, the comma between two whole numbers cannot be a decimal one.
  const char* comma = array.box.extent(2) == 2 ? ", " : ",";
  const char* delimiter = extension == ".tsv" ? "\t" : (extension == ".txt" || extension == ".dat" ? " " : comma);
  std::string lines;
  for (const Box3 slab : from.slabs(32)) {
    const Array piece = from.get(slab);
    const bool marks_data = slab.begin == Index3{} && array.rank == 2 && counts_like_header(first_row(piece));
    visit_type(array.type, [&]<class T>(T) {
      using Number = std::conditional_t<std::is_same_v<T, bool> || sizeof(T) == 16, int, T>;
      each_cell(slab, [&](const Index3& cell) {
        std::array<char, 32> digits{};
        auto number = static_cast<Number>(*piece.at<T>(cell));
        if constexpr (std::is_floating_point_v<Number>) number = std::isnan(number) ? std::abs(number) : number;
        lines.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
        if (marks_data && cell == Index3{}) lines += ".0";
        lines += array.rank == 1 || cell[2] + 1 == array.box.end[2] ? "\n" : delimiter;
      });
    });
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
          open_as<CsvReader>,
          write_csv,
          require_fit};
}

}  // namespace tessella::detail
