#pragma once

#include "tessella/core/detail/exec/operation.hpp"
#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/morphology/detail/plan/element_spec.hpp"
#include "tessella/morphology/options.hpp"

namespace tessella::detail {

enum class Morph { dilate, erode, opening, closing, gradient, white_tophat, black_tophat, percentile };

constexpr bool is_difference(Morph morph) {
  return morph == Morph::gradient || morph == Morph::white_tophat || morph == Morph::black_tophat;
}

/// Which kernels a plan may use. Tests and benchmarks ask for the slower ones; the answer is the same.
enum class Kernels { best, direct, dense_tiles, chords, shared_chords, distances, network, bits, sliding, histograms };

inline constexpr Index most_iterations = 1'000'000;

struct Morphology {
  Morph morph = Morph::dilate;
  ElementSpec element{};
  FaceRules rules{};
  Index iterations = 1;
  Nan nan = Nan::propagate;
  Extent extent = Extent::same;
  bool reflect_element = true;
  Kernels kernels = Kernels::best;
  double percentile = 50;  ///< a negative one counts from 100
};

/// Throws unless the operation can have that boundary on cells of this type.
void check_boundary(const Morphology& what, Type type);

/// Throws unless it lies between -100 and 100.
void check_percentile(double q);

/// The cells of a grid of this shape that the result has: all of them, unless the extent is `valid`.
Box3 result_box(const Morphology& what, const Index3& shape, int rank, Type type);

/// The input's type, or for a difference of integers one that holds it.
Type result_type(const Morphology& what, const Index3& shape, int rank, Type type);

/// How far from itself a cell of the result reads on each axis, up to the axis's length. Not for a paraboloid.
Index3 reading_width(const Morphology& what, const Index3& shape, int rank, Type type);

/// The job's output has the input's type, unless it is a difference, and lies within `result_box`.
OperationPtr plan_morphology(const Job& job, const Morphology& what);

/// The same for whole arrays, whose boxes begin at 0 whatever the extent. Checks the output's shape.
OperationPtr plan_whole_morphology(Job job, const Morphology& what);

}  // namespace tessella::detail
