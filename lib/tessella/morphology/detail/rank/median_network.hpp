#pragma once

#include <array>
#include <utility>

#include "tessella/morphology/detail/rank/rank.hpp"

// Small medians in registers, by a sorting network. The compiler drops the comparisons that the middle key does not
// depend on. Where a window has fewer cells than the network, spare places take the highest and the lowest key by
// turns, which leaves the upper median in the middle.
namespace tessella::detail {

/// Batcher's merge exchange (Knuth, The Art of Computer Programming, algorithm 5.2.2M).
template <class Visit>
constexpr void each_comparator(int size, Visit visit) {
  int half = 1;
  while (2 * half < size) half *= 2;
  for (int p = half; p > 0; p /= 2) {
    for (int q = half, r = 0, distance = p; distance > 0; distance = q - p, q /= 2, r = p) {
      for (int i = 0; i + distance < size; ++i) {
        if ((i & p) == r) visit(i, i + distance);
      }
    }
  }
}

template <int Size>
struct SortingNetwork {
  static constexpr int length = [] {
    int count = 0;
    each_comparator(Size, [&](int, int) { ++count; });
    return count;
  }();
  using Steps = std::make_integer_sequence<int, length>;

  static constexpr auto comparators = [] {
    std::array<std::pair<int, int>, length> all{};
    int count = 0;
    each_comparator(Size, [&](int first, int second) { all[count++] = {first, second}; });
    return all;
  }();

  /// The places that take the lesser and the greater key in a step.
  template <int Step>
  static constexpr int low = comparators[Step].first;
  template <int Step>
  static constexpr int high = comparators[Step].second;
};

/// Calls `visit` with the size of the network for so many members, as a constant.
template <class Visit>
void visit_network(Index members, const Visit& visit) {
  if (members <= 9) return visit(std::integral_constant<int, 9>());
  if (members <= 19) return visit(std::integral_constant<int, 19>());
  if (members <= 25) return visit(std::integral_constant<int, 25>());
  visit(std::integral_constant<int, network_cells>());
}

inline constexpr const char* median_network_name = "selection network";

}  // namespace tessella::detail
