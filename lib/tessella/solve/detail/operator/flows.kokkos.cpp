#include <algorithm>

#include "tessella/solve/detail/operator/face_laws.hpp"
#include "tessella/solve/detail/operator/system.hpp"

// What an iteration measures on the system, and its step.
namespace tessella::detail::solver {
namespace {

/// Where each face has one value, which its node holds.
struct Flows {
  Network network;
  Line<double> high, low;

  /// The other node finds exactly the opposite.
  KOKKOS_FORCEINLINE_FUNCTION double flow(const Index3& /*cell*/, int /*face*/, Node from, Node to,
                                          double conductance) const {
    return conductance * ((high(from) - high(to)) + (low(from) - low(to)));
  }
};

struct FlowsToVaryingFaces : Flows {
  FaceLaws faces;

  KOKKOS_FORCEINLINE_FUNCTION double flow(const Index3& cell, int face, Node from, Node to, double conductance) const {
    if (to != NodeRanges::first_face + face) return Flows::flow(cell, face, from, to, conductance);
    return conductance * ((high(from) - faces.value(cell, face)) + low(from));
  }
};

enum BalanceTotal { imbalance, throughput, traffic, reacting, most, negated_least };

template <class Base>
struct Balances : Base {
  using Value = Totals<4, 2>;
  using Base::flow, Base::high, Base::low, Base::network;
  /// No cell's conductances add up to more, as k is below 2 and the spacing at least 1.
  static constexpr double most_links = 24;
  Line<double> sources, residual;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell, Value& totals) const {
    const Node node = network.node_at(cell);
    if (node < network.first_unknown) return;
    double outflow = 0, outer = 0, all = 0;
    network.each_link(cell, [&](int face, Node other, double conductance) TESSELLA_INLINE_LAMBDA {
      const double out = flow(cell, face, node, other, conductance);
      outflow += out;
      all += std::abs(out);
      outer += network.is_unknown(other) ? 0 : std::abs(out);
    });
    const double source = sources.data() != nullptr ? sources(node) : 0;
    double net_source = source;
    double escaping = 1;  // of an imbalance; the cell's own reaction takes the rest
    if (const double reaction = network.reaction_of(cell, node); reaction > 0) {
      net_source = std::fma(-reaction, high(node), source) - reaction * low(node);
      escaping = lesser(1.0, most_links / reaction);
      totals.add(reacting, escaping * std::abs(source));
    }
    residual(node) = net_source - outflow;
    const double entering = std::abs(escaping < 1 ? outflow : net_source);
    totals.add(imbalance, escaping * std::abs(residual(node)));
    totals.add(throughput, entering + outer);
    totals.add(traffic, entering + all);
    totals.add(most, high(node));
    totals.add(negated_least, -high(node));
  }
};

struct TakeProducts {
  using Value = Totals<4>;
  Network network;
  Line<double> z, p, r;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell, Value& totals) const {
    const Node node = network.node_at(cell);
    if (node < network.first_unknown) return;
    double az = network.reaction_of(cell, node) * z(node);
    network.each_link(cell, [&](int /*face*/, Node other, double conductance)
                                TESSELLA_INLINE_LAMBDA { az += conductance * (z(node) - z(other)); });
    totals.add(0, z(node) * az);
    totals.add(1, p(node) * az);
    totals.add(2, z(node) * r(node));
    totals.add(3, p(node) * r(node));
  }
};

/// The sum loses nothing, by Knuth's two-sum (The Art of Computer Programming, 4.2.2).
struct Advance {
  double a, b;
  Line<double> correction, direction, high, low;

  KOKKOS_FORCEINLINE_FUNCTION static double two_sum(double x, double y, double& error) {
    const double sum = x + y;
    const double taken = sum - x;
    error = (x - (sum - taken)) + (y - taken);
    return sum;
  }
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const {
    const double step = direction(node) = a * correction(node) + b * direction(node);
    double error = 0;
    const double sum = two_sum(high(node), step, error);
    high(node) = two_sum(sum, error + low(node), low(node));
  }
};

struct FaceFlux : FlowsToVaryingFaces {
  using Value = Totals<1>;
  int face;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell, Value& totals) const {
    const Node node = network.node_at(cell);
    if (node < network.first_unknown) return;
    network.each_link(cell, [&](int side, Node other, double conductance) TESSELLA_INLINE_LAMBDA {
      if (side == face) totals.add(0, flow(cell, side, node, other, conductance) - faces.inflow(network, cell, side));
    });
  }
};

struct WeakestLink {
  using Value = Totals<0, 1>;  ///< negated
  Network network;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell, Value& totals) const {
    if (network.node_at(cell) < network.first_unknown) return;
    network.each_link(cell, [&](int /*face*/, Node /*other*/, double conductance) TESSELLA_INLINE_LAMBDA {
      if (conductance > 0) totals.add(0, -conductance);
    });
  }
};

}  // namespace

Balance System::balance(const Vector& residual) const {
  const auto sums_of = [&]<class Base>(const Base& flows) {
    return totals("tessella::solve::residual", volumes_.resources, volumes_.own,
                  Balances<Base>{flows, line(sources_), line(residual)});
  };
  const Flows flows{Network(volumes_), line(solution_.high), line(solution_.low)};
  const bool varies =
      std::ranges::any_of(face_factors_, [](const CellValues& factor) { return factor.cells.data != nullptr; });
  const auto [sums] = varies ? sums_of(FlowsToVaryingFaces{flows, {edges_, face_factors_, volumes_.spacing, exponent_}})
                             : sums_of(flows);
  return {sums[imbalance], sums[throughput], sums[traffic], sums[reacting],
          greater(0.0, sums[most] + sums[negated_least])};
}

Products System::products(const Vector& correction, const Vector& direction, const Vector& residual) const {
  const TakeProducts kernel{Network(volumes_), line(correction), line(direction), line(residual)};
  const auto [sums] = totals("tessella::solve::products", volumes_.resources, volumes_.own, kernel);
  return {sums[0], sums[1], sums[2], sums[3]};
}

/// A ghost takes the same steps as its node, so it needs no message.
void System::advance(double a, const Vector& correction, double b, const Vector& direction) const {
  on_nodes("tessella::solve::advance", volumes_.resources, direction.size,
           Advance{a, b, line(correction), line(direction), line(solution_.high), line(solution_.low)});
}

double System::flux(int face) const {
  const FaceFlux kernel{{{Network(volumes_), line(solution_.high), line(solution_.low)},
                         {edges_, face_factors_, volumes_.spacing, exponent_}},
                        face};
  const Box3 cells = intersection(layer_at(edges_.box(), face), volumes_.own);
  return totals("tessella::solve::flux", volumes_.resources, cells, kernel).values[0];
}

double weakest_link(const FiniteVolumes& volumes) {
  return -totals("tessella::solve::weakest", volumes.resources, volumes.own, WeakestLink{Network(volumes)}).values[0];
}

}  // namespace tessella::detail::solver
