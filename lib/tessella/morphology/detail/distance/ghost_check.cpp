#include "tessella/morphology/detail/distance/ghost_check.hpp"

#include <cmath>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/arrays/detail/reduce/statistics.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/morphology/detail/distance/distance.hpp"

namespace tessella::detail {
namespace {

/// The outermost `count` planes of a box at a face.
Box3 planes_at(Box3 box, int axis, int side, Index count) {
  if (side == 0) box.end[axis] = box.begin[axis] + count;
  if (side == 1) box.begin[axis] = box.end[axis] - count;
  return box;
}

class DistanceWithinGhosts final : public UnaryOperation {
 public:
  DistanceWithinGhosts(const Job& job, const Spacing& spacing, const FaceRules& rules)
      : space_(job.space),
        all_(arena_.take(packed_array(nullptr, job.out.type, job.in.rank, job.in.box, memory_order(job.out)))),
        distance_(plan_distance({job.space, job.in, all_.geometry, job.shape}, spacing, rules)),
        check_(GhostCheck::for_distance(job, spacing)) {
    arena_.lend(greater(distance_->workspace_bytes(), check_.workspace_bytes()));
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array all = all_.in(workspace);
    run_unary(*distance_, in, all, arena_.scratch(workspace));
    check_.run(all, arena_.scratch(workspace));
    copy_cells(space_, all.piece(out.box), out);
  }
  std::string algorithm() const override { return distance_->algorithm(); }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  Space space_;
  Arena arena_;
  Arena::Cells all_;
  OperationPtr distance_;
  GhostCheck check_;
};

}  // namespace

template <class MakeZone>
GhostCheck::GhostCheck(const Job& job, const MakeZone& make_zone) : space_(job.space) {
  Index most = 0;
  for (int face = 0; face < 6; ++face) {
    if (!job.ghosts.at(face / 2, face % 2)) continue;
    const auto [box, limit] = make_zone(face / 2, face % 2, job.ghosts.width(face / 2, face % 2));
    zones_.push_back({box, limit, job.ghosts.describe(face / 2, face % 2)});
    most = greater(most, box.size());
  }
  packed_ = arena_.take(most * sizeof(float));
  if (!zones_.empty()) arena_.lend(statistics_workspace(space_));
}

GhostCheck GhostCheck::for_distance(const Job& job, const Spacing& spacing) {
  return {job, [&](int axis, int side, Index width) {
            return std::pair(planes_at(job.ghosts.interior(), axis, side, 1),
                             static_cast<double>(width + 1) * spacing[axis]);
          }};
}

GhostCheck GhostCheck::for_thickness(const Job& job, const Spacing& spacing) {
  return {job, [&](int axis, int side, Index width) {
            const double cells = width > 0 ? static_cast<double>(width + 1) / 2 : 0;
            return std::pair(planes_at(job.in.box, axis, side, greater<Index>(width, 1)), cells * spacing[axis]);
          }};
}

void GhostCheck::run(const Array& distances, std::byte* workspace) const {
  for (const auto& [box, limit, ghosts] : zones_) {
    const Array packed =
        packed_array(packed_.in(workspace), Type::float32, distances.rank, box, memory_order(distances));
    copy_cells(space_, distances.piece(box), packed);
    const double largest = statistics(space_, packed, nullptr, arena_.scratch(workspace)).most;
    constexpr double rounding = 1 + 2e-7;  // of a float32 distance
    if (largest > limit * rounding) {
      fail("the reach of this call may go beyond ", ghosts, ": they serve if each cell at that face is within ", limit,
           " of a zero cell, in the units of the spacing, but ",
           std::isinf(largest) ? "the View has no zero cell" : text("one is ", largest, " from the nearest"));
    }
  }
}

OperationPtr plan_distance_within_ghosts(const Job& job, const Spacing& spacing, const FaceRules& rules) {
  return std::make_shared<DistanceWithinGhosts>(job, spacing, rules);
}

}  // namespace tessella::detail
