#include "tessella/solve/detail/multigrid/rows.hpp"

namespace tessella::detail::solver {
namespace {

/// Counts each aggregate's members in `ends`; or lists them, once that holds their starts.
struct ListMembers {
  Line<Node> aggregates, ends, nodes;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const {
    if (aggregates(node) == no_group) return;
    const Node place = Kokkos::atomic_fetch_add(&ends(aggregates(node)), 1);
    if (nodes.data() != nullptr) nodes(place) = static_cast<Node>(node);
  }
};

/// So that sums over them do not depend on the threads. There are few, and they are nearly in order.
struct SortMembers {
  MemberRows members;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index aggregate) const {
    const Node first = members.starts(aggregate);
    for (Node next = first + 1; next < members.starts(aggregate + 1); ++next) {
      const Node node = members.nodes(next);
      Node place = next;
      for (; place > first && members.nodes(place - 1) > node; --place) members.nodes(place) = members.nodes(place - 1);
      members.nodes(place) = node;
    }
  }
};

/// A row for each fine node, with one entry. Those without an aggregate go to a last column, the ground.
struct MakeProlongation {
  Line<Node> aggregates, starts, columns;
  Node ground;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const {
    starts(node + 1) = static_cast<Node>(node + 1);
    columns(node) = aggregates(node) != no_group ? aggregates(node) : ground;
  }
};

/// Drops the links within an aggregate, and makes those to the ground its leak.
struct TidyRow {
  MatrixRows product, tidy;
  Node ground;

  KOKKOS_FORCEINLINE_FUNCTION bool keeps(Index row, Node column) const { return column != row && column != ground; }
};

struct CountLinks : TidyRow {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index row) const {
    product.each_entry(row, [&](Node column, float /*value*/) { tidy.starts(row) += keeps(row, column) ? 1 : 0; });
  }
};

struct WriteRow : TidyRow {
  MemberRows members;
  Line<double> fine_leaks, leaks;
  Line<std::uint64_t> fine_keys, keys;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index row) const {
    keys(row) = fine_keys(members.first(row));
    leaks(row) = members.sum(row, fine_leaks);
    Node place = tidy.starts(row);
    product.each_entry(row, [&](Node column, float value) {
      if (column == ground) leaks(row) += value;
      if (!keeps(row, column)) return;
      tidy.columns(place) = column;
      tidy.values(place++) = value;
    });
  }
};

/// Pᵀ links P
SparseMatrix triple_product(const Resources& resources, const SparseMatrix& links, const List<Node>& aggregates,
                            const Members& members, Node ground) {
  if (members.nodes.size == 0 || links.values.size == 0) return {resources.filled(members.starts.size, 0), {}, {}};
  const List<float> ones = resources.filled(links.width, 1.0F);
  const SparseMatrix prolongation{resources.filled(links.width + 1, 0), resources.list<Node>(links.width), ones,
                                  ground + 1};
  on_nodes("tessella::solve::prolongation", resources, links.width,
           MakeProlongation{line(aggregates), line(prolongation.starts), line(prolongation.columns), ground});
  const SparseMatrix restriction{members.starts, members.nodes, {ones.memory, members.nodes.size}, links.height()};
  return product(resources.space(), restriction, product(resources.space(), links, prolongation));
}

}  // namespace

Members members_of(const Resources& resources, const List<Node>& aggregates, Node fine, Node coarse) {
  const List<Node> ends = resources.filled(coarse + 1, 0);
  on_nodes("tessella::solve::members", resources, fine, ListMembers{line(aggregates), line(ends), {}});
  Members members{resources.list<Node>(ends.size), resources.list<Node>(starts_from_counts(resources, ends))};
  copy_cells(resources.space(), ends.array(), members.starts.array());
  on_nodes("tessella::solve::members", resources, fine, ListMembers{line(aggregates), line(ends), line(members.nodes)});
  on_nodes("tessella::solve::members", resources, coarse, SortMembers{MemberRows(members)});
  return members;
}

Graph coarse_graph(const Resources& resources, const Graph& fine, const List<Node>& aggregates,
                   const Members& members) {
  const auto size = static_cast<Node>(members.starts.size - 1);
  Graph coarse{{resources.filled(size + 1, 0), {}, {}},
               resources.list<double>(size),
               resources.list<std::uint64_t>(size),
               fine.halo.of_groups(aggregates, size)};
  SparseMatrix& links = coarse.links;
  const Node ground = links.width = coarse.halo.end();
  const SparseMatrix sums = triple_product(resources, fine.links, aggregates, members, ground);
  const auto tidy = [&] { return TidyRow{MatrixRows(sums), MatrixRows(links), ground}; };
  on_nodes("tessella::solve::count_links", resources, size, CountLinks{tidy()});
  links.columns = resources.list<Node>(starts_from_counts(resources, links.starts));
  links.values = resources.list<float>(links.columns.size);
  on_nodes(
      "tessella::solve::write_links", resources, size,
      WriteRow{tidy(), MemberRows(members), line(fine.leaks), line(coarse.leaks), line(fine.keys), line(coarse.keys)});
  return coarse;
}

}  // namespace tessella::detail::solver
