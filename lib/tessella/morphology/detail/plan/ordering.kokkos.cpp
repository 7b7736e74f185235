#include "tessella/morphology/detail/plan/ordering.hpp"

#include <optional>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/exec/cells.hpp"

namespace tessella::detail {
namespace {

template <class T>
struct Bound {
  Array in, out;
  bool opens;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const T limit = load_as<T>(in.data, in.type, in.offset(cell));
    const T value = load_as<T>(out.data, out.type, out.offset(cell));
    if (opens ? value > limit : value < limit) store_as(out.data, out.type, out.offset(cell), limit);
  }
};

class Ordered final : public UnaryOperation {
 public:
  Ordered(Job job, const Term& filter, bool opens) : space_(job.space), opens_(opens) {
    if (job.overlaps) {
      job.in = packed_array(nullptr, job.in.type, job.in.rank, job.in.box, memory_order(job.out));
      kept_ = arena_.take(job.in);
    }
    job.overlaps = false;
    filter_ = filter(job);
    arena_.lend(filter_->workspace_bytes());
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array input = kept_ ? kept_->in(workspace) : in;
    if (kept_) copy_cells(space_, in, input);
    run_unary(*filter_, input, out, arena_.scratch(workspace));
    if (out.box.empty()) return;
    const Order order = memory_order(out);
    visit_carrier(exact_carrier(out.type), [&]<class T>(T) {
      for_cells("tessella::morphology::order", space_, order(out.box), {},
                Bound<T>{input.in_order(order), out.in_order(order), opens_});
    });
  }
  std::string algorithm() const override { return filter_->algorithm(); }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  Space space_;
  bool opens_;
  Arena arena_;
  std::optional<Arena::Cells> kept_;  ///< a copy of an input that the output overlaps
  OperationPtr filter_;
};

/// Whether each member stays one, and gets no lower, when it moves towards the offset 0.
bool peaks_at_centre(const ElementSpec& element, const Window& window) {
  const Box3& reach = window.reach();
  if (window.is_full() && window.is_flat()) return reach.contains({});
  return element.kind != ElementSpec::Kind::cells && window.highest_height() <= 0 &&
         reach.begin + reach.end == Index3{1, 1, 1};
}

}  // namespace

// The order holds if the cell that a face copies has, in its own window, the cell that reads the copy.
bool keeps_order(const Morphology& what, const Window& window, Type type, bool opens) {
  if (what.element.kind == ElementSpec::Kind::paraboloid || (is_float(type) && !window.is_flat())) return false;
  const bool peaked = peaks_at_centre(what.element, window);
  const long double neutral =
      stored_value(type, opens ? (type == Type::boolean ? 0 : lowest<double>) : highest<double>);
  for (int axis = 0; axis < 3; ++axis) {
    const Index skew = std::abs(window.reach().begin[axis] + window.reach().end[axis] - 1);
    if (skew == 0 && window.reach().extent(axis) == 1) continue;
    for (const FaceRule& face : what.rules[axis]) {
      const bool harmless = face.rule == Rule::periodic || face.rule == Rule::ignore ||
                            (face.rule == Rule::constant && window.is_flat() && face.value == neutral) ||
                            (peaked && (face.rule == Rule::nearest || (face.rule == Rule::reflect && skew <= 1) ||
                                        (face.rule == Rule::mirror && skew == 0)));
      if (!harmless) return false;
    }
  }
  return true;
}

OperationPtr plan_ordered(const Job& job, const Term& filter, bool opens) {
  return std::make_shared<Ordered>(job, filter, opens);
}

}  // namespace tessella::detail
