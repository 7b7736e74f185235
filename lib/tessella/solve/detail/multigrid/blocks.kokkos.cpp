#include "tessella/solve/detail/multigrid/blocks.hpp"

#include "tessella/solve/detail/lists/numbering.hpp"
#include "tessella/solve/detail/multigrid/graph.hpp"

// The first coarse level, straight from the cells.
namespace tessella::detail::solver {
namespace {

constexpr int cells = Blocks::most_cells;

/// Gives each unknown its aggregate's leader. Parts grow along the innermost axis first, as long as it costs little.
struct SplitBlock {
  Network network;
  Blocks blocks;
  Line<Node> leaders;

  struct Parts {
    int of_cell[cells] = {0, 1, 2, 3, 4, 5, 6, 7};  ///< the number of its first cell
    float masses[cells] = {};
    float links[3][cells] = {};  ///< to the next unknown in the block
  };

  KOKKOS_FORCEINLINE_FUNCTION float link_between(const Parts& parts, int a, int b) const {
    float sum = 0;
    for (int axis = 0; axis < 3; ++axis) {
      for (int cell = 0; cell + blocks.step(axis) < cells; ++cell) {
        const int own = parts.of_cell[cell];
        const int next = parts.of_cell[cell + blocks.step(axis)];
        sum += lesser(own, next) == a && greater(own, next) == b ? parts.links[axis][cell] : 0;
      }
    }
    return sum;
  }

  KOKKOS_FORCEINLINE_FUNCTION void try_to_join(Parts& parts, int axis, int cell) const {
    const int a = lesser(parts.of_cell[cell], parts.of_cell[cell + blocks.step(axis)]);
    const int b = greater(parts.of_cell[cell], parts.of_cell[cell + blocks.step(axis)]);
    const auto is_cheap = [&](float link) {
      return merge_cost(parts.masses[a], parts.masses[b], link) <= usual_most_cost;
    };
    if (a == b || !(is_cheap(parts.links[axis][cell]) || is_cheap(link_between(parts, a, b)))) return;
    parts.masses[a] += parts.masses[b];
    for (int& part : parts.of_cell) part = part == b ? a : part;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& block) const {
    Parts parts;
    Node nodes[cells] = {};
    blocks.each_unknown(network, block, [&](int number, const Index3& cell, Node node) TESSELLA_INLINE_LAMBDA {
      nodes[number] = node;
      network.each_link(cell, [&](int face, Node other, double conductance) TESSELLA_INLINE_LAMBDA {
        parts.masses[number] += static_cast<float>(conductance);
        // Across a periodic face, the numbers fall.
        if (face % 2 == 1 && other > node && other < network.first_ghost && blocks.has_next(number, face / 2))
          parts.links[face / 2][number] = static_cast<float>(conductance);
      });
    });
    for (int axis = 2; axis >= 0; --axis) {
      for (int cell = 0; cell < cells; ++cell) {
        if (parts.links[axis][cell] > 0) try_to_join(parts, axis, cell);
      }
    }
    for (int cell = 0; cell < cells; ++cell) {
      if (nodes[cell] != NodeRanges::wall) leaders(nodes[cell]) = nodes[parts.of_cell[cell]];
    }
  }
};

KOKKOS_FORCEINLINE_FUNCTION std::uint64_t morton_code(const Index3& at) {
  std::uint64_t code = 0;
  for (int bit = 0; (at[0] | at[1] | at[2]) >> bit != 0 && bit < 21; ++bit) {
    for (int axis = 0; axis < 3; ++axis)
      code |= static_cast<std::uint64_t>(at[axis] >> bit & 1) << (3 * bit + 2 - axis);
  }
  return code;
}

/// Counts each aggregate's links in `starts`; or writes its row, once there are `leaks`. A link is divided by the
/// block's side along it, since the centres lie that much further apart. On a uniform grid that gives the equations of
/// the coarser one, where the plain sums would be too stiff.
struct AssembleBlock {
  Network network;
  Blocks blocks;
  Line<Node> aggregates, starts, columns;
  Line<float> values;
  Line<double> leaks;
  Line<std::uint64_t> keys;

  struct Row {
    static constexpr int most_links = 4 * cells + 2;
    int count = 0;
    Node columns[most_links];
    float values[most_links];
    double leak = 0;

    KOKKOS_FORCEINLINE_FUNCTION void add(Node column, float value) {
      int place = 0;
      while (place < count && columns[place] < column) ++place;
      if (place < count && columns[place] == column) {
        values[place] += value;
        return;
      }
      for (int i = count++; i > place; --i) {
        columns[i] = columns[i - 1];
        values[i] = values[i - 1];
      }
      columns[place] = column;
      values[place] = value;
    }
  };

  KOKKOS_FORCEINLINE_FUNCTION void assemble(const Index3& block, Node aggregate) const {
    Row row;
    blocks.each_unknown(network, block, [&](int /*number*/, const Index3& cell, Node node) TESSELLA_INLINE_LAMBDA {
      if (aggregates(node) != aggregate) return;
      row.leak += network.reaction_of(cell, node);
      network.each_link(cell, [&](int face, Node other, double whole) TESSELLA_INLINE_LAMBDA {
        const Node column = aggregates(other);
        const double conductance = whole / blocks.side(face / 2);
        if (column == no_group) {
          row.leak += conductance;
        } else if (column != aggregate && conductance > 0) {
          row.add(column, static_cast<float>(conductance));
        }
      });
    });
    if (leaks.data() == nullptr) {
      starts(aggregate) = row.count;
      return;
    }
    leaks(aggregate) = row.leak;
    keys(aggregate) = morton_code(block);
    for (int i = 0; i < row.count; ++i) {
      columns(starts(aggregate) + i) = row.columns[i];
      values(starts(aggregate) + i) = row.values[i];
    }
  }

  /// The aggregates of a block first appear in the order of their numbers.
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& block) const {
    Node own[cells] = {};
    int count = 0;
    blocks.each_unknown(network, block, [&](int /*number*/, const Index3& /*cell*/, Node node) TESSELLA_INLINE_LAMBDA {
      if (count == 0 || aggregates(node) > own[count - 1]) own[count++] = aggregates(node);
    });
    for (int i = 0; i < count; ++i) assemble(block, own[i]);
  }
};

}  // namespace

/// An aggregate of n cells along an axis is as hard on the smoother as n² times all links over those of the axis. All
/// ranks choose alike.
Blocks::Blocks(const FiniteVolumes& volumes) : own_(volumes.own) {
  constexpr double most_cost_of_eight = 20;
  const Index3 shape = volumes.edges.box().end;
  std::array<double, 3> links{};
  for (int axis = 0; axis < 3; ++axis) links[axis] = shape[axis] > 1 ? std::pow(volumes.spacing[axis], -2) : 0;
  const auto cost = [&](int axis) {
    if (shape[axis] <= side(axis)) return highest<double>;
    return 4 * side(axis) * side(axis) * (links[0] + links[1] + links[2]) / links[axis];
  };
  for (int doublings = 0; doublings < 3; ++doublings) {
    const int axis = std::min({2, 1, 0}, [&](int a, int b) { return cost(a) < cost(b); });
    if (std::isfinite(cost(axis)) && (doublings < 2 || cost(axis) <= most_cost_of_eight)) ++bits_[axis];
  }
}

Coarsening coarsen_blocks(const FiniteVolumes& volumes) {
  const Resources& resources = volumes.resources;
  const Network network(volumes);
  const Blocks blocks(volumes);
  const List<Node> aggregates = resources.filled(network.end, no_group);
  on_cells("tessella::solve::split", resources, blocks.all(), SplitBlock{network, blocks, line(aggregates)});
  const Node size = number_groups(resources, aggregates, network.first_ghost);

  Graph graph{{resources.filled(size + 1, 0), {}, {}}, {}, {}, volumes.map.halo.of_groups(aggregates, size)};
  SparseMatrix& links = graph.links;
  const auto assemble = [&] {
    on_cells("tessella::solve::assemble", resources, blocks.all(),
             AssembleBlock{network, blocks, line(aggregates), line(links.starts), line(links.columns),
                           line(links.values), line(graph.leaks), line(graph.keys)});
  };
  assemble();
  links.width = graph.halo.end();
  links.columns = resources.list<Node>(starts_from_counts(resources, links.starts));
  links.values = resources.list<float>(links.columns.size);
  graph.leaks = resources.list<double>(size);
  graph.keys = resources.list<std::uint64_t>(size);
  assemble();
  return {aggregates, graph};
}

}  // namespace tessella::detail::solver
