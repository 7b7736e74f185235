#include <algorithm>

#include "tessella/solve/detail/krylov/preconditioner.hpp"
#include "tessella/solve/detail/multigrid/blocks.hpp"
#include "tessella/solve/detail/multigrid/levels.hpp"

// The finest level, which has no matrix. Its smoother is Gauss-Seidel on the two colours of a chessboard.
namespace tessella::detail::solver {
namespace {

/// Before the coarse correction, and again after it.
constexpr int sweeps = 2;

/// Takes every second cell of each row.
struct Relax {
  Network network;
  Line<double> residual, correction;
  Box3 box;
  int colour;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    const Index3 cell{at[0], at[1], box.begin[2] + 2 * at[2] + ((at[0] + at[1] + box.begin[2] + colour) & 1)};
    if (cell[2] >= box.end[2]) return;
    const Node node = network.node_at(cell);
    if (node < network.first_unknown) return;
    double sum = residual(node);
    double diagonal = network.reaction_of(cell, node);
    network.each_link(cell, [&](int /*face*/, Node other, double conductance) TESSELLA_INLINE_LAMBDA {
      sum += conductance * correction(other);
      diagonal += conductance;
    });
    if (diagonal > 0) correction(node) = sum / diagonal;
  }
};

struct RestrictBlock {
  Network network;
  Blocks blocks;
  Line<Node> aggregates;
  Line<double> residual, correction, coarse;
  bool is_black_settled;  ///< whether the last sweep has left the cells of colour 1 without a residual

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& block) const {
    blocks.each_unknown(network, block, [&](int /*number*/, const Index3& cell, Node node) TESSELLA_INLINE_LAMBDA {
      if (is_black_settled && ((cell[0] + cell[1] + cell[2]) & 1) == 1) return;
      double rest = residual(node) - network.reaction_of(cell, node) * correction(node);
      network.each_link(cell, [&](int /*face*/, Node other, double conductance) TESSELLA_INLINE_LAMBDA {
        rest -= conductance * (correction(node) - correction(other));
      });
      coarse(aggregates(node)) += rest;
    });
  }
};

/// Whether the ends of the axis are neighbours of one colour.
bool is_odd_ring(const AxisEdges& edge) {
  return edge.low == Rule::periodic && edge.length % 2 == 1 && edge.length > 1;
}

/// Boxes in which no two cells of one colour are neighbours.
std::vector<Box3> chessboards(const FiniteVolumes& volumes) {
  std::vector<Box3> boxes{volumes.own};
  for (int axis = 0; axis < 3; ++axis) {
    const AxisEdges& edge = volumes.edges.axes[axis];
    if (!is_odd_ring(edge) || volumes.own.extent(axis) < edge.length) continue;
    for (std::size_t i = 0, count = boxes.size(); i < count; ++i) {
      boxes.push_back(layer_at(boxes[i], 2 * axis + 1));
      --boxes[i].end[axis];
    }
  }
  return boxes;
}

class Multigrid final : public Preconditioner {
 public:
  explicit Multigrid(const FiniteVolumes& volumes) : volumes_(volumes), boxes_(chessboards(volumes)) {
    const Coarsening first = coarsen_blocks(volumes);
    aggregates_ = first.aggregates;
    coarser_ = make_coarser(volumes.resources, first.coarse, {highest<double>, highest<double>});
  }

  void apply(const Vector& residual, const Vector& correction) const override {
    const Resources& resources = volumes_.resources;
    resources.fill(correction, 0.0);
    for (int half = 0; half < 2 * sweeps; ++half) relax(residual, correction, half % 2, false);
    if (!coarser_.level) return;
    const Blocks blocks(volumes_);
    resources.fill(coarser_.right, 0.0);
    on_cells("tessella::solve::restrict", resources, blocks.all(),
             RestrictBlock{Network(volumes_), blocks, line(aggregates_), line(residual), line(correction),
                           line(coarser_.right), std::ranges::none_of(volumes_.edges.axes, is_odd_ring)});
    coarser_.correct(resources, aggregates_, 1, correction, volumes_.map.ranges.first_ghost);
    volumes_.map.halo.fill(correction);
    for (int half = 2 * sweeps - 1; half >= 0; --half) relax(residual, correction, half % 2, true);
  }
  Index patience() const override { return 200; }

 private:
  void relax(const Vector& residual, const Vector& correction, int colour, bool is_reversed) const {
    for (std::size_t i = 0; i < boxes_.size(); ++i) {
      const Box3& box = boxes_[is_reversed ? boxes_.size() - 1 - i : i];
      const Box3 threads{{box.begin[0], box.begin[1], 0}, {box.end[0], box.end[1], ceil_div(box.extent(2), 2)}};
      on_cells("tessella::solve::relax", volumes_.resources, threads,
               Relax{Network(volumes_), line(residual), line(correction), box, colour});
    }
    volumes_.map.halo.fill(correction);
  }

  const FiniteVolumes& volumes_;
  std::vector<Box3> boxes_;
  List<Node> aggregates_;
  Coarser coarser_;
};

}  // namespace

std::unique_ptr<Preconditioner> make_multigrid(const FiniteVolumes& volumes) {
  return std::make_unique<Multigrid>(volumes);
}

}  // namespace tessella::detail::solver
