#include "tessella/core/detail/exec/portable.hpp"
#include "tessella/core/detail/grid/folding.hpp"
#include "tessella/morphology/detail/flat/chord_program.hpp"
#include "tessella/morphology/detail/rank/rank.hpp"

// The portable rank filter, which also serves the cells that the tuned ones cannot.
namespace tessella::detail {
namespace {

/// Offsets from the beginning of the reach, in memory order.
struct Members {
  std::vector<Index3> offsets;
  std::vector<Index> repeats{};  ///< empty if each counts once, and lies within the reach
};

template <class Key>
struct RankKernel {
  KeyPass<Key> pass;
  Volume<const Key> in;
  Volume<Key> out;
  Index3 in_first, out_first;  ///< the grid's cells at which the Views begin
  Box3 interior;
  const Index3* members;
  const Index* repeats;
  Index count;
  double percentile;
  Key nothing;  ///< the result of an empty window

  /// Calls `visit` with the key of each cell that takes part, and how often it does.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_key(const Index3& cell, const Visit& visit) const {
    const bool inside = interior.contains(cell);
    for (Index i = 0; i < count; ++i) {
      Index3 read = cell + pass.reach.begin + members[i];
      const int face = inside ? -1 : pass.surround.resolve(read);
      const Index times = repeats != nullptr ? repeats[i] : 1;
      if (face < 0) {
        read = read - in_first;
        visit(pass.code.encode(in(read[0], read[1], read[2])), times);
      } else if (!pass.surround.ignores(face)) {
        visit(pass.surround.face_value(face), times);
      }
    }
  }

  /// Bisects the keys' range. Each round also pulls both ends in to keys of the window, so few rounds are needed.
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    Key low = highest<Key>;
    Key high = 0;
    Index present = 0;
    each_key(cell, [&](Key key, Index times) {
      low = lesser(low, key);
      high = greater(high, key);
      present += times;
    });
    const Index rank = rank_among(present, percentile);
    while (low < high && !pass.code.is_nan(high)) {
      const Key middle = low + (high - low) / 2;
      Key below = low;
      Key above = high;
      Index up_to_middle = 0;
      each_key(cell, [&](Key key, Index times) {
        up_to_middle += key <= middle ? times : 0;
        below = key <= middle ? greater(below, key) : below;
        above = key > middle ? lesser(above, key) : above;
      });
      if (up_to_middle > rank) {
        high = below;
      } else {
        low = above;
      }
    }
    const Index3 at = cell - out_first;
    out(at[0], at[1], at[2]) = present > 0 ? pass.code.decode(high) : nothing;
  }
};

template <class Key>
class DirectRank final : public UnaryOperation {
 public:
  DirectRank(const Pass& pass, const Members& members, OperationPtr inner)
      : pass_(pass),
        keys_(key_pass<Key>(pass, pass.in_type, false)),
        inner_(std::move(inner)),
        count_(std::ssize(members.offsets)),
        folded_(!members.repeats.empty()) {
    members_ = tables_.add(members.offsets);
    repeats_ = tables_.add(members.repeats);
    tables_.send(pass.space);
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array target = out.in_order(pass_.order);
    const Box3 interior = folded_ ? Box3{} : cells_inside(keys_.surround.edges.box(), keys_.reach);
    const RankKernel<Key> kernel{keys_,
                                 volume_of<const Key>(in.in_order(pass_.order)),
                                 volume_of<Key>(target),
                                 pass_.order(in.box.begin),
                                 target.box.begin,
                                 interior,
                                 tables_.at<Index3>(members_),
                                 folded_ ? tables_.at<Index>(repeats_) : nullptr,
                                 count_,
                                 pass_.percentile,
                                 empty_result<Key>(in.type)};
    if (inner_) run_unary(*inner_, in, out, workspace);
    for (const Box3& part : inner_ ? outside_of(target.box, interior) : std::vector{target.box}) {
      for_cells("tessella::morphology::rank", pass_.space, part, pass_.order(pass_.tile), kernel);
    }
  }
  std::string algorithm() const override {
    return inner_ ? inner_->algorithm() : (pass_.space.is_portable() ? "portable" : "bisection");
  }
  std::size_t workspace_bytes() const override { return inner_ ? inner_->workspace_bytes() : 0; }

 private:
  Pass pass_;
  KeyPass<Key> keys_;
  OperationPtr inner_;
  Index count_;
  bool folded_;
  Tables tables_;
  std::size_t members_, repeats_;
};

OperationPtr plan_members(const Pass& pass, const Members& members, OperationPtr inner) {
  return visit_size(size_of(pass.in_type), [&]<class Key>(Key) -> OperationPtr {
    return std::make_shared<DirectRank<Key>>(pass, members, inner);
  });
}

}  // namespace

OperationPtr plan_direct_rank(const Pass& pass, OperationPtr inner) {
  return plan_members(pass, {members_of(pass.window.in_order(pass.order))}, std::move(inner));
}

OperationPtr plan_folded_rank(const Pass& pass) {
  constexpr Index least_saving = 16;  // about what the host's vector kernel gains over this one
  const Window window = pass.window.in_order(pass.order);
  const Edges edges = make_edges(pass.rules, pass.shape).in_order(pass.order);
  const std::array fold{OffsetFolding(edges.axes[0]), OffsetFolding(edges.axes[1]), OffsetFolding(edges.axes[2])};
  Index3 width = width_of(window.reach());
  for (int axis = 0; axis < 3; ++axis) width[axis] = lesser(width[axis], fold[axis].limit());
  const Box3 folded{Index3{} - width, width + Index3{1, 1, 1}};
  if (folded.size() * least_saving > window.count()) return nullptr;

  std::vector<Index> repeats(folded.size());
  const Array table = packed_array(repeats.data(), Type::int64, 3, folded);
  each_cell(window.reach(), [&](const Index3& offset) {
    if (window.has(offset)) ++*table.at<Index>({fold[0](offset[0]), fold[1](offset[1]), fold[2](offset[2])});
  });
  Members members;
  each_cell(folded, [&](const Index3& offset) {
    if (*table.at<Index>(offset) == 0) return;
    members.offsets.push_back(offset - window.reach().begin);
    members.repeats.push_back(*table.at<Index>(offset));
  });
  return plan_members(pass, members, nullptr);
}

}  // namespace tessella::detail
