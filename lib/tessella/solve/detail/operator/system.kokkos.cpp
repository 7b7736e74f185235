#include "tessella/solve/detail/operator/system.hpp"

#include "tessella/solve/detail/operator/face_laws.hpp"

// From a load's arrays to the nodes, and back.
namespace tessella::detail::solver {
namespace {

/// In the problem's units.
struct SurveyLoad {
  enum { not_finite, most_fixed, negated_least_fixed, most_source, most_inflow, count };
  using Value = Totals<1, count - 1>;
  Network network;
  FaceLaws faces;
  CellValues start, source;

  KOKKOS_FORCEINLINE_FUNCTION static void take(Value& totals, int total, double value) {
    totals.add(total, value);
    totals.add(not_finite, std::abs(value) < highest<double> ? 0 : 1);
  }
  KOKKOS_FORCEINLINE_FUNCTION static void take_fixed(Value& totals, double value) {
    take(totals, most_fixed, value);
    totals.add(negated_least_fixed, -value);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell, Value& totals) const {
    const Node node = network.node_at(cell);
    if (node == NodeRanges::wall) return;
    if (node < network.first_unknown) return take_fixed(totals, start(cell));
    take(totals, most_source, std::abs(source(cell)) / greater(1.0, network.reaction_of(cell, node)));
    network.each_link(cell, [&](int face, Node other, double conductance) TESSELLA_INLINE_LAMBDA {
      if (other != NodeRanges::first_face + face) return;
      if (conductance > 0) take_fixed(totals, faces.values[face]);
      take(totals, most_inflow, std::abs(faces.inflow(network, cell, face)));
    });
  }
};

struct AssembleSources {
  using Value = Totals<0, 1>;  ///< the greatest, without its sign
  Network network;
  FaceLaws faces;
  CellValues source;
  int exponent;
  Line<double> sources, volumes;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell, Value& totals) const {
    const Node node = network.node_at(cell);
    if (node < network.first_unknown) return;
    volumes(node) = network.volume_fraction(cell);
    double sum = std::ldexp(source(cell), exponent) * volumes(node);
    TESSELLA_UNROLL
    for (int face = 0; face < 6; ++face) sum += faces.inflow(network, cell, face);
    sources(node) = sum;
    totals.add(0, std::abs(sum));
  }
};

/// Multiplies by a power of two that a double may not hold.
struct PowerOfTwo {
  double half, rest;

  explicit PowerOfTwo(int exponent)
      : half(std::ldexp(1.0, exponent / 2)), rest(std::ldexp(1.0, exponent - exponent / 2)) {}
  KOKKOS_FORCEINLINE_FUNCTION double operator()(double value) const { return value * half * rest; }
};

struct Start {
  Network network;
  CellValues start;
  PowerOfTwo scaled;
  bool from_guess;
  double otherwise;
  Line<double> values;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Node node = network.node_at(cell);
    if (node != NodeRanges::wall)
      values(node) = from_guess || node < network.first_unknown ? scaled(start(cell)) : otherwise;
  }
};

/// Leaves u, in the problem's unit, in `high`, and what it lacks of its first guess in `low`.
struct Unscale {
  Network network;
  CellValues start;
  PowerOfTwo unscaled;
  Line<double> high, low;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Node node = network.node_at(cell);
    if (node < network.first_unknown) return;
    high(node) = unscaled(high(node) + low(node));
    low(node) = start(cell) - high(node);
  }
};

struct Write {
  Network network;
  Line<double> values;
  Array out;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    if (const Node node = network.node_at(cell); node >= network.first_unknown)
      store_as(out.data, out.type, out.offset(cell), values(node));
  }
};

}  // namespace

System::System(const FiniteVolumes& volumes, const Regions& regions, const Load& load, Solution solution,
               Vector scratch)
    : volumes_(volumes),
      regions_(regions),
      edges_(make_edges(load.rules, volumes.edges.order.inverse()(volumes.edges.box().end), volumes.given_spacing)
                 .in_order(volumes.edges.order)),
      start_(in_order(load.start, edges_.order)),
      source_(in_order(load.source, edges_.order)),
      solution_(std::move(solution)),
      scratch_(std::move(scratch)) {
  choose_unit();
  if (has_sources_) assemble_sources(load);
}

void System::choose_unit() {
  const SurveyLoad kernel{Network(volumes_), {edges_, volumes_.spacing, 0}, start_, source_};
  SurveyLoad::Value own;
  for (const Box3& box : given_boxes(volumes_.own, edges_))
    own.merge(own_totals("tessella::solve::survey", volumes_.resources.space(), box, kernel));
  const auto [found] = on_all_ranks(volumes_.resources.comm(), own);
  if (found[SurveyLoad::not_finite] > 0) fail("the source, or a value that is fixed, is not finite");

  int size = lowest<int>;
  for (int total = SurveyLoad::most_fixed; total < SurveyLoad::count; ++total) {
    const int scale = total == SurveyLoad::most_source ? volumes_.volume_exponent : 0;
    if (found[total] > 0) size = greater(size, std::ilogb(found[total]) + scale);
  }
  if (size > std::numeric_limits<double>::max_exponent) fail("the source is too large beside the conductivity");
  exponent_ = size == lowest<int> ? 0 : -greater(size, std::numeric_limits<double>::min_exponent);
  has_sources_ = found[SurveyLoad::most_source] > 0 || found[SurveyLoad::most_inflow] > 0;
  if (std::isfinite(found[SurveyLoad::most_fixed]))
    fixed_ = {std::ldexp(-found[SurveyLoad::negated_least_fixed], exponent_),
              std::ldexp(found[SurveyLoad::most_fixed], exponent_)};
}

/// In a floating region, a steady state needs sources that add up to 0.
void System::assemble_sources(const Load& load) {
  const int exponent = exponent_ + volumes_.volume_exponent;
  sources_ = volumes_.zeros();
  const AssembleSources kernel{
      Network(volumes_), {edges_, volumes_.spacing, exponent_}, source_, exponent, line(sources_), line(scratch_)};
  const double most = totals("tessella::solve::sources", volumes_.resources, volumes_.own, kernel).values[0];
  if (!regions_.any_floats()) return;
  const double noise = 1e-14 * greater(most, std::ldexp(load.source_terms, exponent));
  if (load.net_source == NetSource::fail && regions_.has_net_sum(sources_, load.single_source ? 1e-6 : 1e-9, noise)) {
    fail(
        "there is no solution: a region has no fixed face, so its net source cannot flow away; give it a dirichlet "
        "face, or remove the source's mean, which may be only rounding, with 'net_source: drop'");
  }
  // The second round removes the rounding of the first.
  for (int round = 0; round < 2; ++round) regions_.spread(sources_, -1, sources_, scratch_);
}

void System::start(bool from_guess) const {
  const Resources& resources = volumes_.resources;
  const Vector& values = solution_.high;
  const FaceLaws faces(edges_, volumes_.spacing, exponent_);
  resources.space().upload(values.data() + NodeRanges::first_face, faces.values, sizeof faces.values);
  const Start kernel{Network(volumes_), start_, PowerOfTwo(exponent_), from_guess, fixed_.least / 2 + fixed_.most / 2,
                     line(values)};
  for (const Box3& box : given_boxes(volumes_.own, edges_)) on_cells("tessella::solve::start", resources, box, kernel);
  from_guess ? regions_.spread(values, -1, values) : regions_.set(values, 0);
  volumes_.map.halo.fill(values);
  resources.fill(solution_.low, 0.0);
}

double System::given_flux(int face) const {
  const Spacing& sides = volumes_.given_spacing;
  const long double volume = static_cast<long double>(sides[0]) * sides[1] * sides[2];
  return static_cast<double>(std::ldexp(flux(face) * volume, -exponent_ - volumes_.volume_exponent));
}

void System::finish(const Array& out) const {
  const Network network(volumes_);
  on_cells("tessella::solve::unscale", volumes_.resources, volumes_.own,
           Unscale{network, start_, PowerOfTwo(-exponent_), line(solution_.high), line(solution_.low)});
  regions_.spread(solution_.low, 1, solution_.high);
  on_cells("tessella::solve::write", volumes_.resources, volumes_.own,
           Write{network, line(solution_.high), out.in_order(edges_.order)});
}

}  // namespace tessella::detail::solver
