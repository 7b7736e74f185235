#include "tessella/solve/detail/operator/system.hpp"

#include "tessella/solve/detail/operator/face_laws.hpp"

// From a load's arrays to the nodes, and back.
namespace tessella::detail::solver {
namespace {

/// In the problem's units.
struct SurveyLoad {
  enum { most_fixed, negated_least_fixed, most_source, most_inflow, bad_fixed, bad_source, count };
  using Value = Totals<0, count>;
  Network network;
  FaceLaws faces;
  CellValues start, source;
  CellMarks marks;

  KOKKOS_FORCEINLINE_FUNCTION void take_fixed(Value& totals, const Index3& cell, double value) const {
    totals.add(most_fixed, value);
    totals.add(negated_least_fixed, -value);
    if (is_bad(std::abs(value))) totals.add(bad_fixed, marks(cell));
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell, Value& totals) const {
    const Node node = network.node_at(cell);
    if (node == NodeRanges::wall) return;
    if (node < network.first_unknown) return take_fixed(totals, cell, start(cell));
    const double size = std::abs(source(cell));
    if (is_bad(size)) totals.add(bad_source, marks(cell));
    totals.add(most_source, size / greater(1.0, network.reaction_of(cell, node)));
    network.each_link(cell, [&](int face, Node other, double conductance) TESSELLA_INLINE_LAMBDA {
      if (other != NodeRanges::first_face + face) return;
      if (conductance > 0) take_fixed(totals, cell, faces.value(cell, face));
      totals.add(most_inflow, std::abs(faces.inflow(network, cell, face)));
    });
  }
};

/// Finds the cells whose value, without its sign, is not within the limit.
struct FindExcess {
  using Value = Totals<0, 2>;  ///< their marks, and the greatest of those values
  Network network;
  CellMarks marks;
  Line<double> values;
  double limit;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell, Value& totals) const {
    const Node node = network.node_at(cell);
    if (node < network.first_unknown || std::abs(values(node)) <= limit) return;
    totals.add(0, marks(cell));
    totals.add(1, std::abs(values(node)));
  }
};

FindExcess::Value excess_of(const FiniteVolumes& volumes, const Vector& values, double limit) {
  return totals("tessella::solve::excess", volumes.resources, volumes.own,
                FindExcess{Network(volumes), volumes.marks, line(values), limit});
}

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
  CellValues given;
  PowerOfTwo scaled;
  double middle;
  Line<double> values;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Node node = network.node_at(cell);
    if (node != NodeRanges::wall) values(node) = node < network.first_unknown ? scaled(given(cell)) : middle;
  }
};

struct AimAtGuess {
  Network network;
  CellValues guess;
  PowerOfTwo scaled;
  Line<double> values, correction;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    if (const Node node = network.node_at(cell); node >= network.first_unknown)
      correction(node) = scaled(guess(cell)) - values(node);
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
  for (int face = 0; face < 6; ++face)
    face_factors_[face] = in_order(load.face_factors[2 * edges_.order.logical[face / 2] + face % 2], edges_.order);
  choose_unit();
  if (has_sources_) assemble_sources(load);
}

void System::choose_unit() {
  const SurveyLoad kernel{
      Network(volumes_), {edges_, face_factors_, volumes_.spacing, 0}, start_, source_, volumes_.marks};
  SurveyLoad::Value own;
  for (const Box3& box : given_boxes(volumes_.own, edges_))
    own.merge(own_totals("tessella::solve::survey", volumes_.resources.space(), box, kernel));
  const auto [found] = on_all_ranks(volumes_.resources.comm(), own);
  if (const double mark = found[SurveyLoad::bad_source]; CellMarks::is_mark(mark))
    fail("the source is not finite in ", volumes_.marks.text(mark));
  if (const double mark = found[SurveyLoad::bad_fixed]; CellMarks::is_mark(mark))
    fail("the value that is fixed at ", volumes_.marks.text(mark), " is not finite");

  int size = lowest<int>;
  for (int total = SurveyLoad::most_fixed; total <= SurveyLoad::most_inflow; ++total) {
    const int scale = total == SurveyLoad::most_source ? volumes_.volume_exponent : 0;
    if (found[total] > 0)
      size = greater(size, std::ilogb(lesser(found[total], std::numeric_limits<double>::max())) + scale);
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
  const AssembleSources kernel{Network(volumes_), {edges_, face_factors_, volumes_.spacing, exponent_},
                               source_,           exponent,
                               line(sources_),    line(scratch_)};
  const double most = totals("tessella::solve::sources", volumes_.resources, volumes_.own, kernel).values[0];
  if (!regions_.any_floats()) return;
  const double noise = 1e-14 * greater(most, std::ldexp(load.source_terms, exponent));
  if (load.net_source == NetSource::fail) require_no_net_source(load.single_source ? 1e-6 : 1e-9, noise);
  // The second round removes the rounding of the first.
  for (int round = 0; round < 2; ++round) regions_.spread(sources_, -1, sources_, scratch_);
}

void System::require_no_net_source(double precision, double noise) const {
  volumes_.resources.fill(solution_.low, 0.0);
  regions_.net_parts(sources_, precision, noise, solution_.low);
  const auto [found] = excess_of(volumes_, solution_.low, 0);
  if (!CellMarks::is_mark(found[0])) return;
  fail("there is no solution: the region of ", volumes_.marks.text(found[0]),
       " touches no fixed face or cell, so its net source cannot flow away. In such regions, up to ",
       rounded(100 * found[1]),
       "% of the sources do not cancel. Give each something fixed, or remove their means, which may be only rounding, "
       "with 'net_source: drop'");
}

void System::start() const {
  const Resources& resources = volumes_.resources;
  const Vector& values = solution_.high;
  const FaceLaws faces(edges_, face_factors_, volumes_.spacing, exponent_);
  resources.space().upload(values.data() + NodeRanges::first_face, faces.values, sizeof faces.values);
  const Start kernel{Network(volumes_), start_, PowerOfTwo(exponent_), fixed_.least / 2 + fixed_.most / 2,
                     line(values)};
  for (const Box3& box : given_boxes(volumes_.own, edges_)) on_cells("tessella::solve::start", resources, box, kernel);
  regions_.set(values, 0);
  volumes_.map.halo.fill(values);
  resources.fill(solution_.low, 0.0);
}

void System::aim_at_guess(const Vector& correction) const {
  on_cells("tessella::solve::guess", volumes_.resources, volumes_.own,
           AimAtGuess{Network(volumes_), start_, PowerOfTwo(exponent_), line(solution_.high), line(correction)});
  regions_.spread(correction, -1, correction);
  volumes_.map.halo.fill(correction);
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
  const bool is_single = out.type == Type::float32;
  const double limit = is_single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  if (const double mark = excess_of(volumes_, solution_.high, limit).values[0]; CellMarks::is_mark(mark)) {
    fail("the solution is not finite in ", volumes_.marks.text(mark), ": it is too large for ", type_name(out.type),
         ", or its region keeps the mean of a first guess that is not finite");
  }
  on_cells("tessella::solve::write", volumes_.resources, volumes_.own,
           Write{network, line(solution_.high), out.in_order(edges_.order)});
}

}  // namespace tessella::detail::solver
