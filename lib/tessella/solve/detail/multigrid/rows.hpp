#pragma once

#include "tessella/solve/detail/lists/kernels.hpp"
#include "tessella/solve/detail/lists/numbering.hpp"
#include "tessella/solve/detail/multigrid/graph.hpp"

// Sparse rows, as kernels see them.
namespace tessella::detail::solver {

struct MatrixRows {
  Line<Node> starts, columns;
  Line<float> values;

  explicit MatrixRows(const SparseMatrix& matrix)
      : starts(line(matrix.starts)), columns(line(matrix.columns)), values(line(matrix.values)) {}

  /// Calls `visit(column, value)`.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_entry(Index row, const Visit& visit) const {
    for (Node entry = starts(row); entry < starts(row + 1); ++entry) visit(columns(entry), values(entry));
  }
  KOKKOS_FORCEINLINE_FUNCTION double sum(Index row) const {
    double total = 0;
    each_entry(row, [&](Node /*column*/, float value) { total += value; });
    return total;
  }
};

struct MemberRows {
  Line<Node> starts, nodes;

  explicit MemberRows(const Members& members) : starts(line(members.starts)), nodes(line(members.nodes)) {}

  KOKKOS_FORCEINLINE_FUNCTION Node first(Index aggregate) const { return nodes(starts(aggregate)); }
  /// Of `value(node)`.
  template <class Value>
  KOKKOS_FORCEINLINE_FUNCTION double sum(Index aggregate, const Value& value) const {
    double total = 0;
    for (Node member = starts(aggregate); member < starts(aggregate + 1); ++member) total += value(nodes(member));
    return total;
  }
};

}  // namespace tessella::detail::solver
