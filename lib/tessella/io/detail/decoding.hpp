#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "tessella/core/detail/array/type.hpp"

namespace tessella::detail {

class Reader;

/// What a file's stored numbers mean: scale × number + offset, or NaN for one that marks a gap.
struct Decoding {
  double scale = 1;
  double offset = 0;
  std::vector<long double> gaps{};
  std::array<double, 2> valid{lowest<double>, highest<double>};  ///< numbers outside are gaps too

  bool has_gaps() const { return !gaps.empty() || valid != Decoding{}.valid; }
  bool rescales() const { return scale != 1 || offset != 0; }
};

/// Whether a cell of that type keeps the value. Floating-point types may round it.
bool fits(Type type, long double value);
/// Whether no cell of `from` needs a look.
bool always_fits(Type from, Type to);

/// A reader of the values that `stored` means, which refuses any that the `declared` type cannot hold.
std::unique_ptr<Reader> decoded(std::unique_ptr<Reader> stored, const std::optional<Type>& declared);

}  // namespace tessella::detail
