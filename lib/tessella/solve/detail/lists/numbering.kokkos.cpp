#include "tessella/solve/detail/lists/numbering.hpp"

#include "tessella/solve/detail/lists/kernels.hpp"

namespace tessella::detail::solver {
namespace {

struct NumberMarked {
  Line<Node> items;
  Node mark, first;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i, Index& before, bool is_final) const {
    if (items(i) != mark) return;
    if (is_final) items(i) = static_cast<Node>(first + before);
    ++before;
  }
};

struct StartsFromCounts {
  Line<Node> counts;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i, Index& before, bool is_final) const {
    const Node count = counts(i);
    if (is_final) counts(i) = static_cast<Node>(before);
    before += count;
  }
};

struct MarkLeaders {
  Line<Node> leaders, counts;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const { counts(i) = leaders(i) == i ? 1 : 0; }
};

struct TakeNumbers {
  Line<Node> leaders, numbers;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const {
    if (leaders(i) != no_group) leaders(i) = numbers(leaders(i));
  }
};

template <class Work>
Index scan(const Resources& resources, Index count, const Work& work) {
  Index total = 0;
  if (count == 0) return total;
  visit_space(resources.space(),
              [&](const auto& exec) { total = launch_scan<Index>("tessella::solve::number", exec, count, work); });
  return total;
}

}  // namespace

Node countable(Index count) {
  if (count >= highest<Node>)
    fail("a solve takes fewer than 2^31 cells that conduct on each rank, and as many coarse links; use more ranks");
  return static_cast<Node>(count);
}

Node number_marked(const Resources& resources, const List<Node>& items, Node mark, Node first) {
  return countable(first + scan(resources, items.size, NumberMarked{line(items), mark, first}));
}

Node starts_from_counts(const Resources& resources, const List<Node>& counts) {
  return countable(scan(resources, counts.size, StartsFromCounts{line(counts)}));
}

Node number_groups(const Resources& resources, const List<Node>& leaders, Index count) {
  const List<Node> numbers = resources.list<Node>(count);
  on_nodes("tessella::solve::number", resources, count, MarkLeaders{line(leaders), line(numbers)});
  const Node groups = starts_from_counts(resources, numbers);
  on_nodes("tessella::solve::number", resources, count, TakeNumbers{line(leaders), line(numbers)});
  return groups;
}

}  // namespace tessella::detail::solver
