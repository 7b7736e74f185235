#pragma once

#include <array>
#include <bitset>
#include <cmath>
#include <vector>

#include "tessella/regions/detail/block.hpp"

namespace tessella::detail {

/// What is summed over a region's cells, or maximised. Those with several numbers have them by axis, in memory order.
/// Whole numbers are exact up to 2^53, so they do not depend on the order of the cells.
struct Sum {
  enum : int {
    // The first pass.
    cells,
    index,
    intensity = index + 3,
    gaps,  ///< the cells whose intensity is NaN
    last_index,
    negated_first_index = last_index + 3,
    greatest = negated_first_index + 3,
    negated_least,
    // The second takes products of the distances from a `centre`, which costs no digits.
    squares,
    excess,   ///< the distances themselves
    moments,  ///< for the pairs of axes that `moment_axis` gives
    // The third looks at neighbours.
    euler = moments + 6,
    crossings,  ///< neighbours outside the region; the kth has those that differ on the axes in the bits of k + 1
    count = crossings + 7
  };

  TESSELLA_INLINE static constexpr bool is_maximum(int sum) { return sum >= last_index && sum < squares; }
  /// Their mean, which for whole numbers is rounded, so that the second pass is exact too.
  TESSELLA_INLINE static double centre(double sum, double count, bool are_whole = true) {
    return are_whole ? std::rint(sum / count) : sum / count;
  }
  TESSELLA_INLINE static constexpr int moment_axis(int moment, int factor) {
    return moment < 3 ? moment : (moment + factor) % 3;
  }
};

using SumSet = std::bitset<Sum::count>;

/// On the host. Sums that nobody wants are empty.
struct RegionSums {
  std::vector<std::uint64_t> labels;  ///< the cells' bits
  std::array<std::vector<double>, Sum::count> values;
  bool has_whole_intensity = false;

  /// The sum of the cells' distances from their centre along an axis.
  double index_excess(int axis, std::size_t row) const {
    const double sum = values[Sum::index + axis][row];
    return sum - values[Sum::cells][row] * Sum::centre(sum, values[Sum::cells][row]);
  }
};

/// SplitMix64's mixing function (Steele, Lea and Flood, "Fast splittable pseudorandom number generators", 2014), so
/// that labels at any regular steps spread evenly.
TESSELLA_INLINE std::uint64_t scrambled(std::uint64_t label) {
  label = (label ^ label >> 30) * 0xbf58476d1ce4e5b9ULL;
  return (label ^ label >> 27) * 0x94d049bb133111ebULL;
}

class LabelIndex;

/// Finds the labels in a rank's block, and takes their sums.
class BlockSums {
 public:
  /// With `against`, only neighbours with that label count as crossings.
  BlockSums(const RegionGrid& grid, Type labels, const SumSet& wanted, std::uint64_t against = 0);

  std::size_t workspace_bytes() const { return arena_.bytes(); }

  struct Found {
    RegionSums sums;
    std::shared_ptr<const LabelIndex> index;  ///< it may lie in the workspace
  };
  /// Collective. The rows are in no order.
  Found run(const Array& labels, const Array* intensity, std::byte* workspace) const;
  /// Copies the labels to `out`, but for the rows whose byte is 0.
  void keep(const LabelIndex& index, const std::vector<std::uint8_t>& kept, const Array& labels, const Array& out,
            std::byte* workspace) const;

 private:
  RegionGrid grid_;
  SumSet wanted_;
  std::uint64_t against_;
  Index usual_rows_;  ///< for which the workspace has room; more take memory of their own
  Arena arena_;
  Arena::Part index_, sums_, padded_;
  std::optional<GhostExchange> ghosts_;
};

}  // namespace tessella::detail
