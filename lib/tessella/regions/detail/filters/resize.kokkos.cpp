#include "tessella/regions/detail/filters/resize.hpp"

#include <numeric>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/exec/cells.hpp"

// Positions and weights are whole numbers, so no rounding decides which cells are read.
namespace tessella::detail {
namespace {

/// The cells of one axis that an output cell reads. None has a weight of 0.
struct Sources {
  Index first, last;
  Index first_weight, inner_weight, last_weight, total;

  TESSELLA_INLINE double weight(Index i) const {
    return static_cast<double>(i == first ? first_weight : (i == last ? last_weight : inner_weight));
  }
};

struct AxisScale {
  Index length;         ///< of the input
  Index in_side, side;  ///< of an input cell and of an output cell, in their greatest common unit

  TESSELLA_INLINE static Sources only(Index cell) { return {cell, cell, 1, 1, 1, 1}; }

  TESSELLA_INLINE Sources sources(Index cell, Resample with) const {
    if (in_side == side) return only(cell);
    const Index twice_centre = (2 * cell + 1) * side;
    if (with == Resample::nearest) return only(twice_centre / (2 * in_side));
    if (with == Resample::linear) {
      const Index past_first = greater<Index>(twice_centre - in_side, 0);
      const Index before = past_first / (2 * in_side);
      const Index rest = past_first - before * 2 * in_side;
      if (rest == 0 || before == length - 1) return only(before);
      return {before, before + 1, 2 * in_side - rest, 0, rest, 2 * in_side};
    }
    const Index begin = cell * side;
    const Index first = begin / in_side;
    const Index last = (begin + side - 1) / in_side;
    return {first, last, (first + 1) * in_side - begin, in_side, begin + side - last * in_side, side};
  }
};

/// The arrays are in logical order, in which the cells are added up. `T` holds the input's values.
template <class T>
struct Resize {
  Array in, out;
  Order to_logical;
  AxisScale axes[3];
  Resample with;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    const auto logical = [&](int axis) {
      return to_logical.logical[axis] == 0 ? at[0] : (to_logical.logical[axis] == 1 ? at[1] : at[2]);
    };
    const Index3 cell{logical(0), logical(1), logical(2)};
    const Sources z = axes[0].sources(cell[0], with);
    const Sources y = axes[1].sources(cell[1], with);
    const Sources x = axes[2].sources(cell[2], with);
    const bool picks = with == Resample::nearest || with == Resample::max;
    T top = lowest<T>;
    double sum = 0;
    for (Index i = z.first; i <= z.last; ++i) {
      for (Index j = y.first; j <= y.last; ++j) {
        for (Index k = x.first; k <= x.last; ++k) {
          const T value = load_as<T>(in.data, in.type, in.offset({i, j, k}));
          if (picks) top = is_nan(value) ? value : greater(top, value);
          if constexpr (std::is_same_v<T, double>) sum += z.weight(i) * y.weight(j) * x.weight(k) * value;
        }
      }
    }
    const double total = static_cast<double>(z.total) * static_cast<double>(y.total) * static_cast<double>(x.total);
    picks ? store_as(out.data, out.type, out.offset(cell), top)
          : store_as(out.data, out.type, out.offset(cell), sum / total);
  }
};

class Resizing final : public UnaryOperation {
 public:
  Resizing(const Job& job, const Decomposition* out, Resample with) : space_(job.space), with_(with) {
    const Index3 shape = out != nullptr ? out->shape() : job.out.box.extents();
    for (int axis = 0; axis < 3; ++axis) axes_[axis] = scale_of(job.shape[axis], shape[axis], axis - 3 + job.in.rank);
    if (out != nullptr && is_on_blocks(job)) {
      const auto wanted = [&](int rank) { return read_by(out->block(rank)); };
      exchange_ = job.distribution->to_boxes(job.in.type, wanted);
      aside_ = packed_array(nullptr, job.in.type, job.in.rank, read_by(job.out.box), job.distribution->order());
    } else if (job.overlaps) {
      aside_ = packed_array(nullptr, job.in.type, job.in.rank, job.in.box, memory_order(job.in));
    }
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array source = aside_ ? aside_->with_data(workspace) : in;
    if (aside_) exchange_ ? exchange_->run(in, source) : copy_cells(space_, in, source);
    const Order order = memory_order(out);
    const auto launch = [&]<class T>(T) {
      for_cells("tessella::resize", space_, order(out.box), {},
                Resize<T>{source, out, order.inverse(), {axes_[0], axes_[1], axes_[2]}, with_});
    };
    const bool picks = with_ == Resample::nearest || with_ == Resample::max;
    picks&& exact_carrier(in.type) == Type::int128 ? launch(Int128{}) : launch(0.0);
  }
  std::string algorithm() const override { return "direct"; }
  std::size_t workspace_bytes() const override { return aside_ ? aside_->bytes() : 0; }

 private:
  AxisScale scale_of(Index from, Index to, int axis) const {
    if (to == 0) return {from, 1, 1};
    if (from == 0) fail("an array without cells cannot be resized to one with some");
    if (to > from && (with_ == Resample::mean || with_ == Resample::max))
      fail("mean and max only shrink, but axis ", axis, " would grow from ", from, " to ", to,
           " cells; use linear or nearest");
    const Index unit = std::gcd(from, to);
    if (Int128{from / unit} * to >> 61 != 0) fail("an axis of ", from, " cells is too long to be resized to ", to);
    return {from, to / unit, from / unit};
  }

  Box3 read_by(Box3 box) const {
    if (box.empty()) return {};
    for (int axis = 0; axis < 3; ++axis) {
      box.begin[axis] = axes_[axis].sources(box.begin[axis], with_).first;
      box.end[axis] = axes_[axis].sources(box.end[axis] - 1, with_).last + 1;
    }
    return box;
  }

  Space space_;
  Resample with_;
  AxisScale axes_[3]{};
  std::optional<Array> aside_;
  std::optional<Exchange> exchange_;
};

}  // namespace

OperationPtr plan_resize(const Job& job, const Decomposition* out, Resample with) {
  return std::make_shared<Resizing>(job, out, with);
}

}  // namespace tessella::detail
