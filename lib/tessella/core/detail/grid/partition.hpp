#pragma once

#include <functional>
#include <span>
#include <vector>

#include "tessella/core/detail/array/array.hpp"

namespace tessella::detail {

/// A grid cut into slabs, which are runs of whole planes, one for each process. The last ones are empty if the planes
/// are too few.
struct Split {
  Index3 shape{1, 1, 1};
  Order order{};  ///< in which the subdomains lie in memory
  int parts = 1;
  int axis = outermost_axis(shape, order);

  Box3 subdomain(int part) const {
    const auto begin = [&](Index number) {
      return number * (shape[axis] / parts) + lesser(number, shape[axis] % parts);
    };
    Box3 box{{}, shape};
    box.begin[axis] = begin(part);
    box.end[axis] = begin(part + 1);
    return box;
  }
  Split along(int other) const { return {shape, order, parts, other}; }
  /// The outermost other axis that has a plane for each part, or else the longest.
  int other_axis() const {
    int best = -1;
    for (const int other : order.logical) {
      if (other != axis && (best < 0 || (shape[best] < parts && shape[other] > shape[best]))) best = other;
    }
    return best;
  }
};

/// What an algorithm that spans a whole grid needs of the other processes. Each of them makes the same calls.
class Partition {
 public:
  Partition(const Split& given_split, int given_part) : split(given_split), part(given_part) {}
  virtual ~Partition() = default;

  Box3 own() const { return split.subdomain(part); }
  /// Copies the grid from its subdomains along one axis to its subdomains along another.
  virtual void move(const Array& from, int from_axis, const Array& to, int to_axis) const = 0;
  /// Fills the planes of `padded` that lie beside the subdomain. `meanwhile` may read the subdomain.
  virtual void fill_margins(const Array& padded, bool periodic, const std::function<void()>& meanwhile) const = 0;
  /// Replaces each number by its sum over the processes.
  virtual void all_reduce(std::span<double> numbers) const = 0;
  /// The lists of all processes, one after the other.
  virtual std::vector<Index> all_gather(const std::vector<Index>& list) const = 0;

  Split split;
  int part;
};

}  // namespace tessella::detail
