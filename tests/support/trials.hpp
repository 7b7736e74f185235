#pragma once
#include <set>

#include "brute_force.hpp"
#include "tessella/core/detail/text.hpp"

namespace tessella::test {

inline const std::vector<Rule> morphology_rules{Rule::reflect,  Rule::mirror,   Rule::nearest,
                                                Rule::periodic, Rule::constant, Rule::ignore};

inline std::string description(const Morphology& what, const Cells& in, Type type) {
  const Window window(what.element, in.rank, type);
  std::string result = text("operation ", static_cast<int>(what.morph), ", reach ", shape_text(window.reach().begin, 3),
                            " to ", shape_text(window.reach().end, 3), ", faces");
  for (int face = 6 - 2 * in.rank; face < 6; ++face) {
    const FaceRule& rule = what.rules[face / 2][face % 2];
    result += text(" ", static_cast<int>(rule.rule), ":", rule.value);
  }
  if (window.reach().size() > 9 || in.values.size() > 9) return result;
  each_cell(window.reach(), [&](const Index3& offset) {
    result += window.has(offset) ? text(", height ", window.height(offset)) : ", gap";
  });
  for (const long double value : in.values) result += text(", cell ", value);
  return result;
}

/// Runs operations on every space, in random layouts and tiles, in place and in pieces.
class Trials {
 public:
  explicit Trials(unsigned seed) : random(seed) {}

  /// `plan(job)` makes the operation.
  template <class Planner>
  void expect(const Cells& in, Type from, Type to, const Cells& expected, const Planner& plan, double tolerance = 0,
              bool in_pieces = true) {
    for (const Space& space : spaces_for(in)) {
      const auto placement = random.placement();
      const Resident source(space, in, from, placement);
      const bool in_place = from == to && random.chance(0.15);
      const Box3 box = in_pieces && !in_place && random.chance(0.25) ? random.piece(in.box()) : in.box();
      const Resident target(space, Cells(in.rank, box.extents()), to,
                            random.chance(0.8) ? placement : random.placement());
      const Array out = in_place ? source.array() : target.array().moved_to(box.begin);
      const Index3 tile = random.chance(0.25) ? random.shape(3, {6, 9, 140}) : Index3{};
      const OperationPtr operation = plan(Job{space, source.array(), out, in.shape, tile, in_place});
      run(space, *operation, source.array(), out);
      algorithms.insert(operation->algorithm());
      EXPECT_TRUE(agree((in_place ? source : target).read(), expected.part(box), tolerance))
          << operation->algorithm() << " on " << space.name() << ", " << type_name(from)
          << shape_text(in.shape, in.rank) << ", strides " << shape_text(out.stride, 3) << ", tile "
          << shape_text(tile, 3) << (in_place ? ", in place" : "") << (box != in.box() ? ", a piece" : "");
    }
  }

  /// Judges each of `kernels` by brute force.
  void expect(const Cells& in, Type type, Morphology what, const std::vector<Kernels>& kernels = {Kernels::best}) {
    const Cells expected = BruteForce(what, in.rank, type)(in);
    SCOPED_TRACE(description(what, in, type));
    for (const Kernels choice : kernels) {
      what.kernels = choice;
      expect(in, type, type, expected, [&](const Job& job) { return plan_morphology(job, what); });
    }
  }

  /// A dilation or erosion with random options.
  Morphology single(const ElementSpec& element, int rank, Type type) {
    return {random.pick<Morph>({Morph::dilate, Morph::erode}),
            element,
            random.faces(rank, morphology_rules, type),
            1,
            random.pick<Nan>({Nan::propagate, Nan::skip}),
            Extent::same,
            random.chance(0.7)};
  }

  static PerAxis<double> per_axis(const Index3& sides, int rank) {
    return std::vector<double>(sides.values + 3 - rank, sides.values + 3);
  }

  ElementSpec with_origin(ElementSpec element, const Index3& sides, int rank) {
    std::vector<Index> origin;
    for (int axis = 3 - rank; axis < 3; ++axis) origin.push_back(random.between(0, sides[axis] - 1) - sides[axis] / 2);
    if (random.chance(0.5)) element.origin = origin;
    return element;
  }

  ElementSpec box(const Index3& sides, int rank) {
    return with_origin({ElementSpec::Kind::box, per_axis(sides, rank)}, sides, rank);
  }

  ElementSpec footprint(const Index3& sides, int rank) {
    Cells members(rank, sides);
    const double density = random.pick<double>({0.1, 0.5, 0.9, 0.999});
    for (long double& member : members.values) member = random.chance(density) ? 1 : 0;
    members[random.piece(members.box()).begin] = 1;
    return with_origin({.kind = ElementSpec::Kind::cells, .footprint = std::make_shared<SmallArray>(members)}, sides,
                       rank);
  }

  ElementSpec heights(const Index3& sides, int rank, Type type) {
    ElementSpec element = footprint(sides, rank);
    Cells values(rank, sides);
    const auto most = random.pick<Index>({2, 100, 40000});
    const Index top = random.chance(0.3) ? 0 : most;
    for (long double& value : values.values)
      value = static_cast<long double>(random.between(-most, top)) / (is_float(type) ? 700 : 1);
    element.heights = std::make_shared<SmallArray>(values);
    if (random.chance(0.5)) element.footprint = nullptr;
    return element;
  }

  bool used(const std::string& part) const {
    return std::any_of(algorithms.begin(), algorithms.end(),
                       [&](const std::string& name) { return name.find(part) != std::string::npos; });
  }

  /// Each space, and where that is quick, each with its portable kernels too.
  std::vector<Space> spaces_for(const Cells& in) const {
    std::vector<Space> all = spaces();
    for (const Space& space : std::ssize(in.values) <= most_portable_cells ? spaces() : std::vector<Space>())
      all.push_back(space.with_portable_kernels(true));
    return all;
  }

  Index most_portable_cells = 5000;
  Random random;
  std::set<std::string> algorithms;
};

/// Mostly one value, so that each member of a large window decides some result.
inline Cells with_spikes(Random& random, int rank, const Index3& shape, Type type, const Morphology& what) {
  Cells cells = random.cells(rank, shape, type, random.chance(0.3));
  const double share = 1.5 / static_cast<double>(Window(what.element, rank, type).count());
  const auto [least, most] = range_of(type);
  for (long double& value : cells.values) {
    if (!random.chance(share)) value = what.morph == Morph::erode ? most : least;
  }
  return cells;
}

/// Calls `trial(rank, type)` some times for each rank and type.
template <class Trial>
void for_ranks_and_types(int times, const Trial& trial) {
  for (int i = 0; i < 3 * times && !testing::Test::HasFailure(); ++i) {
    for (const Type type : all_types) trial(1 + i % 3, type);
  }
}

/// Small sides for a rank, as a pair of the array's and the element's.
inline std::pair<Index3, Index3> small_sides(Random& random, int rank) {
  const Index3 arrays[] = {{1, 1, 700}, {1, 30, 90}, {9, 12, 40}};
  const Index3 elements[] = {{1, 1, 150}, {1, 13, 15}, {6, 6, 7}};
  return {random.shape(rank, random.chance(0.15) ? Index3{3, 3, 3} : arrays[rank - 1]),
          random.shape(rank, random.chance(0.3) ? Index3{3, 3, 3} : elements[rank - 1])};
}

}  // namespace tessella::test
