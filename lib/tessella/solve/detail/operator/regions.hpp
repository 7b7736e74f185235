#pragma once

#include "tessella/regions/detail/components/seams.hpp"
#include "tessella/solve/detail/operator/finite_volumes.hpp"

namespace tessella::detail::solver {

/// The connected regions of the unknowns. One *floats* if it has no fixed neighbour and no reaction, so that the
/// equations leave its mean open. All calls are collective, and change only the nodes that float.
class Regions {
 public:
  explicit Regions(const FiniteVolumes& volumes);

  /// Whether one joins the two fixed faces of that axis, in memory order.
  bool spans(int axis) const { return spans_[axis]; }
  bool any_floats() const { return any_floats_; }

  /// Adds `factor` times each region's sum of `values` to `target`, in parts as the `weights` are; without any, evenly.
  void spread(const Vector& values, double factor, const Vector& target, const Vector& weights = {}) const;
  void set(const Vector& target, double value) const;
  /// Gives each node its region's sum over its sum without signs; or 0, if that is at most `precision`, beside `noise`
  /// for each node.
  void net_parts(const Vector& values, double precision, double noise, const Vector& parts) const;

 private:
  /// For each piece of a region, that of the whole region. Without `values`, it counts the nodes.
  Vector sums(const Vector& values, bool without_signs = false) const;

  Resources resources_;
  Seams seams_;
  Node pieces_ = 0;              ///< the regions' parts on this rank
  List<Node> nodes_, piece_of_;  ///< those that float
  bool any_floats_ = false;
  bool spans_[3] = {};
};

}  // namespace tessella::detail::solver
