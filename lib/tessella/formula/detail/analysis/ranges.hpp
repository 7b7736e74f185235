#pragma once

#include "tessella/formula/detail/ir/graph.hpp"

// Which values a formula can have, by interval arithmetic (Moore, Interval Analysis, 1966).
namespace tessella::detail {

struct Range {
  double low = lowest<double>;
  double high = highest<double>;
  bool whole = false;
  bool may_be_nan = true;

  static Range of(double value);
  static Range of_type(Type type);
  double magnitude() const { return greater(-low, high); }
  bool fits(Type type) const;
  /// One that holds both.
  Range with(const Range& other) const;
};

struct RangeInputs {
  std::function<Range(const Read&)> read;
  std::function<Range(int)> scalar;
  Index3 shape;
};

/// Of each node.
std::vector<Range> ranges_of(const Graph& graph, const RangeInputs& inputs);

/// Whether float32 arithmetic could round a whole number.
bool outgrows_float32(const Graph& graph, const std::vector<Range>& ranges);

/// Which whole numbers must stay exact. Those that are compared, subtracted or divided with a remainder always must.
enum class Exactness : std::uint8_t {
  inner,   ///< no others: the value is meant to be real
  fields,  ///< also the cells of fields that go into a whole value
  value    ///< that value too
};

/// A node that must stay exact and could reach 2^53, where float64 begins to round; or -1.
int first_inexact(const Graph& graph, int root, const std::vector<Range>& ranges, Exactness exactness);

}  // namespace tessella::detail
