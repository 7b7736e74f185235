#include "tessella/morphology/detail/plan/plan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tessella/core/detail/grid/folding.hpp"
#include "tessella/morphology/detail/plan/choose.hpp"
#include "tessella/morphology/detail/plan/difference.hpp"
#include "tessella/morphology/detail/plan/ordering.hpp"

// Composes an operation from dilations and erosions.
namespace tessella::detail {
namespace {

bool is_single(Morph morph) { return morph == Morph::dilate || morph == Morph::erode; }
bool is_paraboloid(const Morphology& what) { return what.element.kind == ElementSpec::Kind::paraboloid; }

void check(const Morphology& what, Type type) {
  if (what.iterations < 1 || what.iterations > most_iterations) {
    fail("iterations runs from 1 to ", most_iterations, ", but it is ", what.iterations);
  }
  if (what.extent == Extent::valid && !is_single(what.morph)) fail("only dilate and erode have a valid extent");
  if (!what.reflect_element && !is_single(what.morph)) fail("only dilate and erode take reflect_element");
  if (what.extent == Extent::valid && is_paraboloid(what))
    fail("a paraboloid has no bound, so no window lies inside the array");
  check_boundary(what, type);
  check_percentile(what.percentile);
}

/// Without the outer cells of a ball that is far larger than the grid. A rank filter counts those too.
Window window_on(const Morphology& what, const Index3& shape, int rank, Type type) {
  if (is_paraboloid(what)) return {};
  if (what.extent == Extent::valid || what.morph == Morph::percentile || what.element.height.value_or(0) < 0)
    return {what.element, rank, type};
  const Edges edges = make_edges(what.rules, shape);
  Index3 useful{};
  for (int axis = 0; axis < 3; ++axis) useful[axis] = OffsetFolding(edges.axes[axis]).limit();
  return {what.element, rank, type, useful};
}

Window oriented(const Window& window, const Morphology& what, bool erodes) {
  return !erodes && what.reflect_element ? window.flipped() : window;
}

Box3 valid_box(const Morphology& what, const Window& window, const Index3& shape, int rank) {
  const Box3 reach = oriented(window, what, what.morph == Morph::erode).declared();
  Box3 box{};
  for (int axis = 0; axis < 3; ++axis) {
    box.begin[axis] = -reach.begin[axis] * what.iterations;
    box.end[axis] = shape[axis] - (reach.end[axis] - 1) * what.iterations;
  }
  if (box.empty()) {
    fail("no window lies inside: the element has shape ", shape_text(reach.extents(), rank),
         what.iterations > 1 ? text(" and is applied ", what.iterations, " times") : "", ", and the array has shape ",
         shape_text(shape, rank));
  }
  return box;
}

/// The narrowest type in which no sum of a composed operation rounds or saturates.
Type unsaturated_type(Type type, const Window& window, Index passes) {
  if (is_float(type) || window.is_flat()) return type;
  const long double rise =
      std::max(-window.lowest_height(), window.highest_height()) * static_cast<long double>(passes);
  const long double largest = std::ldexp(1.0L, 8 * size_of(type)) + rise;
  return largest <= 0x1p24L ? Type::float32 : (largest <= 0x1p53L ? Type::float64 : Type::int128);
}

class Composer {
 public:
  Composer(const Job& job, const Morphology& what, Window window) : job_(job), what_(what), window_(std::move(window)) {
    for (auto& axis : what_.rules) {
      for (FaceRule& face : axis) {
        if (what.extent == Extent::valid) face = {Rule::nearest};
        face.value = stored_value(job.in.type, face.value);
      }
    }
    if (is_paraboloid(what)) {
      between_ = Type::float64;
    } else {
      between_ = is_single(what.morph) ? job.in.type : unsaturated_type(job.in.type, window_, 2 * what.iterations);
    }
  }

  OperationPtr compose() const {
    switch (what_.morph) {
      case Morph::dilate: return chain(job_, {false});
      case Morph::erode: return chain(job_, {true});
      case Morph::opening: return ordered(true);
      case Morph::closing: return ordered(false);
      case Morph::percentile:
        return plan_chain(job_, edges(), {rank_stage(pass(job_, true, job_.in.type, job_.in.type), what_)});
      case Morph::gradient: return plan_difference(job_, between_, term({false}), term({true}));
      case Morph::white_tophat: return plan_difference(job_, between_, nullptr, term({true, false}));
      case Morph::black_tophat: return plan_difference(job_, between_, term({false, true}), nullptr);
    }
    __builtin_unreachable();
  }

 private:
  Edges edges() const { return make_edges(what_.rules, job_.shape); }

  Term term(const std::vector<bool>& erosions) const {
    return [this, erosions](const Job& job) { return chain(job, erosions); };
  }

  /// The opening, or else the closing.
  OperationPtr ordered(bool opens) const {
    const Term filter = term({opens, !opens});
    return keeps_order(what_, window_, job_.in.type, opens) ? filter(job_) : plan_ordered(job_, filter, opens);
  }

  Pass pass(const Job& job, bool erodes, Type from, Type to) const {
    const Window window = oriented(window_, what_, erodes);
    return {job.space,
            working_order(job),
            job.shape,
            job.out.box.extents(),
            job.tile,
            from,
            to,
            exact_carrier(between_),
            window,
            what_.rules,
            erodes,
            what_.nan,
            what_.kernels != Kernels::dense_tiles,
            job.in.rank};
  }

  OperationPtr chain(const Job& job, const std::vector<bool>& erosions) const {
    if (is_paraboloid(what_)) return plan_paraboloid(job, what_, erosions);
    std::vector<Stage> stages;
    std::vector<Stage> repeated;
    const Index passes = what_.iterations * static_cast<Index>(erosions.size());
    for (Index i = 0; i < passes; ++i) {
      const Type from = i == 0 ? job.in.type : between_;
      const Type to = i == passes - 1 ? job.out.type : between_;
      // A pass like the one before it shares that one's plan.
      if (i % what_.iterations == 0 || (i == 1 && job.in.type != between_) || to != between_) {
        Pass next = pass(job, erosions[i / what_.iterations], from, to);
        // A piece's earlier passes compute more than the piece.
        if (passes > 1 && job.out.box != edges().box()) next.out_shape = job.in.box.extents();
        repeated = choose_stages(next, what_);
      }
      stages.insert(stages.end(), repeated.begin(), repeated.end());
    }
    return plan_chain(job, edges(), std::move(stages));
  }

  const Job& job_;
  Morphology what_;
  Window window_;
  Type between_;
};

/// Runs an operation whose output box does not begin at 0.
class Shifted final : public UnaryOperation {
 public:
  Shifted(OperationPtr inner, const Index3& begin) : inner_(std::move(inner)), begin_(begin) {}
  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    run_unary(*inner_, in, out.moved_to(begin_), workspace);
  }
  std::string algorithm() const override { return inner_->algorithm(); }
  std::size_t workspace_bytes() const override { return inner_->workspace_bytes(); }

 private:
  OperationPtr inner_;
  Index3 begin_;
};

}  // namespace

void check_boundary(const Morphology& what, Type type) {
  if (what.extent == Extent::valid) return;
  if (!is_paraboloid(what) && has_face_law(what.rules)) {
    fail(
        "dirichlet, neumann and robin boundaries are for stencils; morphology takes reflect, mirror, nearest, "
        "periodic, constant or ignore");
  }
  for (const auto& axis : what.rules) {
    for (const FaceRule& face : axis) {
      if (face.rule == Rule::constant && std::isnan(face.value) && !is_float(type))
        fail("the boundary's constant is NaN, which ", type_name(type), " cannot hold");
    }
  }
}

void check_percentile(double q) {
  if (!(std::abs(q) <= 100))
    fail("q is a percentile from 0 to 100, or a negative one that counts from 100, but it is ", q);
}

Box3 result_box(const Morphology& what, const Index3& shape, int rank, Type type) {
  check(what, type);
  return what.extent == Extent::same ? Box3{{}, shape} : valid_box(what, Window(what.element, rank, type), shape, rank);
}

Type result_type(const Morphology& what, const Index3& shape, int rank, Type type) {
  if (!is_difference(what.morph) || is_float(type) || type == Type::boolean) return type;
  const Window window = what.morph == Morph::gradient ? window_on(what, shape, rank, type) : Window();
  if (window.is_flat() && window.holds_centre()) return *type_named(text("uint", 8 * size_of(type)));
  const long double rise = std::max(-window.lowest_height(), window.highest_height());
  const long double largest =
      std::ldexp(1.0L, 8 * size_of(type)) + 2 * rise * static_cast<long double>(what.iterations);
  for (const Type wider : {Type::int16, Type::int32, Type::int64}) {
    if (largest <= std::ldexp(1.0L, 8 * size_of(wider) - 1)) return wider;
  }
  return Type::float64;
}

Index3 reading_width(const Morphology& what, const Index3& shape, int rank, Type type) {
  const bool one_way = is_single(what.morph) || what.morph == Morph::gradient || what.morph == Morph::percentile;
  Index3 width = width_of(window_on(what, shape, rank, type).reach());
  for (int axis = 0; axis < 3; ++axis)
    width[axis] = lesser(lesser(width[axis], shape[axis]) * what.iterations * (one_way ? 1 : 2), shape[axis]);
  return width;
}

OperationPtr plan_morphology(const Job& job, const Morphology& what) {
  check(what, job.in.type);
  return Composer(job, what, window_on(what, job.shape, job.in.rank, job.in.type)).compose();
}

OperationPtr plan_whole_morphology(Job job, const Morphology& what) {
  if (what.extent == Extent::same) {
    if (is_paraboloid(what) && has_rule(what.rules, Rule::ghosts))
      fail("a paraboloid has no bound, so its reach goes beyond any ghost cells");
    return plan_interior(job, what.rules, [&](const Job& inner, const FaceRules& rules) {
      Morphology closed = what;
      closed.rules = rules;
      return plan_morphology(inner, closed);
    });
  }
  if (has_rule(what.rules, Rule::ghosts)) fail("Extent::valid reads no boundary; give either that or Boundary::ghosts");
  check(what, job.in.type);
  const Window window(what.element, job.in.rank, job.in.type);
  const Box3 box = valid_box(what, window, job.shape, job.in.rank);
  if (box.extents() != job.out.box.extents()) {
    fail("the valid extent has shape ", shape_text(box.extents(), job.in.rank), ", but the output has shape ",
         shape_text(job.out.box.extents(), job.out.rank));
  }
  job.out = job.out.moved_to(box.begin);
  return std::make_shared<Shifted>(Composer(job, what, window).compose(), box.begin);
}

}  // namespace tessella::detail
