#pragma once

#include "tessella/solve/detail/lists/lists.hpp"

// Prefix sums that number nodes. Each throws if a number would not fit a Node.
namespace tessella::detail::solver {

/// Marks a node that is in no group.
inline constexpr Node no_group = -1;

/// Replaces each item that equals `mark` by its number, from `first` on. Returns the number after the last.
Node number_marked(const Resources& resources, const List<Node>& items, Node mark, Node first);

/// Replaces each count by the sum of those before it, and returns the sum of all.
Node starts_from_counts(const Resources& resources, const List<Node>& counts);

/// Each of the first `count` items is `no_group`, or its group's leader, whose item is itself. Replaces the leaders by
/// numbers from 0, in their order, and returns how many there are.
Node number_groups(const Resources& resources, const List<Node>& leaders, Index count);

/// Throws if so many nodes or links cannot be numbered.
Node countable(Index count);

}  // namespace tessella::detail::solver
