#pragma once

#include <vector>

#include "tessella/core/detail/exec/operation.hpp"

namespace tessella::detail {

/// A distance has no fixed reach, so only the cells can tell whether a host program's ghosts are wide enough. This
/// looks at the distances within the array, near each face that has ghosts. Without any, it does nothing.
class GhostCheck {
 public:
  /// A distance is exact if no cell beyond the ghosts can be nearer. That holds everywhere if it holds in the
  /// interior's outermost cells.
  static GhostCheck for_distance(const Job& job, const Spacing& spacing);
  /// A thickness is exact if no ball joins the interior to what lies beyond the ghosts. That holds if no ghost's ball
  /// spans the `width + 1` cells between the two, since a distance grows no faster than one moves. With a width of 0,
  /// the interior's outermost cells must be zero.
  static GhostCheck for_thickness(const Job& job, const Spacing& spacing);

  std::size_t workspace_bytes() const { return arena_.bytes(); }
  /// Waits for the distances, and throws if a cell beyond the ghosts could change the result.
  void run(const Array& distances, std::byte* workspace) const;

 private:
  struct Zone {
    Box3 box;
    double limit;  ///< that no distance in it may exceed
    std::string ghosts;
  };
  template <class MakeZone>
  GhostCheck(const Job& job, const MakeZone& make_zone);

  Space space_;
  std::vector<Zone> zones_;
  Arena arena_;
  Arena::Part packed_;
};

/// The same as `plan_distance`, for a job with ghosts.
OperationPtr plan_distance_within_ghosts(const Job& job, const Spacing& spacing, const FaceRules& rules);

}  // namespace tessella::detail
