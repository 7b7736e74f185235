#include "tessella/core/detail/cells.hpp"
#include "tessella/morphology/detail/flat.hpp"

namespace tessella::detail {
namespace {

template <class Key>
struct MedianKernel {
  KeyPass<Key> pass;
  Array in, out;
  Box3 interior;
  const Index3* members;
  Index count;
  Key nothing;  ///< the result of an empty window

  /// Calls `visit` with the key of each cell that takes part.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_key(const Index3& cell, const Visit& visit) const {
    const bool inside = interior.contains(cell);
    for (Index i = 0; i < count; ++i) {
      Index3 read = cell + pass.reach.begin + members[i];
      const int face = inside ? -1 : pass.surround.resolve(read);
      if (face < 0) {
        visit(pass.code.encode(*in.at<Key>(read)));
      } else if (!pass.surround.ignores(face)) {
        visit(pass.surround.face_value(face));
      }
    }
  }

  /// Bisects the keys' range. Each round also pulls both ends in to keys of the window, so few rounds are needed.
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    Key low = highest<Key>;
    Key high = 0;
    Index present = 0;
    each_key(cell, [&](Key key) {
      low = lesser(low, key);
      high = greater(high, key);
      ++present;
    });
    while (low < high && !pass.code.is_nan(high)) {
      const Key middle = low + (high - low) / 2;
      Key below = low;
      Key above = high;
      Index up_to_middle = 0;
      each_key(cell, [&](Key key) {
        up_to_middle += key <= middle ? 1 : 0;
        below = key <= middle ? greater(below, key) : below;
        above = key > middle ? lesser(above, key) : above;
      });
      if (up_to_middle > present / 2) {
        high = below;
      } else {
        low = above;
      }
    }
    *out.at<Key>(cell) = present > 0 ? pass.code.decode(high) : nothing;
  }
};

template <class Key>
class DirectMedian final : public Operation {
 public:
  DirectMedian(const Pass& pass, OperationPtr inner)
      : pass_(pass), keys_(key_pass<Key>(pass, pass.in_type, false)), inner_(std::move(inner)) {
    members_ = tables_.add(members_of(pass.window.in_order(pass.order)));
    tables_.send(pass.space);
  }

  void run(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array target = out.in_order(pass_.order);
    const Box3 interior = cells_inside(keys_.surround.edges.box(), keys_.reach);
    const Key nothing = is_float(in.type) ? highest<Key> : 0;  // NaN, or 0
    const MedianKernel<Key> kernel{
        keys_, in.in_order(pass_.order), target, interior, tables_.at<Index3>(members_), pass_.window.count(), nothing};
    if (inner_) inner_->run(in, out, workspace);
    for (const Box3& part : inner_ ? outside_of(target.box, interior) : std::vector{target.box}) {
      for_cells("tessella::morphology::median", pass_.space, part, pass_.order(pass_.tile), kernel);
    }
  }
  std::string algorithm() const override { return inner_ ? inner_->algorithm() : "bisection"; }
  std::size_t workspace_bytes() const override { return inner_ ? inner_->workspace_bytes() : 0; }

 private:
  Pass pass_;
  KeyPass<Key> keys_;
  OperationPtr inner_;
  Tables tables_;
  std::size_t members_;
};

}  // namespace

OperationPtr plan_direct_median(const Pass& pass, OperationPtr inner) {
  return visit_size(size_of(pass.in_type),
                    [&]<class Key>(Key) -> OperationPtr { return std::make_shared<DirectMedian<Key>>(pass, inner); });
}

}  // namespace tessella::detail
