#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tessella/core/boundary.hpp"
#include "tessella/core/per_axis.hpp"
#include "tessella/regions/table.hpp"

// `connectivity` runs from 1, for neighbours across faces, to the rank, for those across corners too. Of a `boundary`,
// only periodic axes matter: cells are neighbours across those, and nothing lies beyond any other face.
namespace tessella {

struct LabelOptions {
  int connectivity = 1;
  bool by_value = false;  ///< whether only equal cells are joined
  Boundary boundary{};
};

struct MeasureOptions {
  std::vector<std::string> columns{};  ///< after `label`; by default the usual ones
  PerAxis<double> spacing{};           ///< 1 by default
  PerAxis<double> origin{};            ///< the first cell's position; 0 by default
  Boundary boundary{};
};

using RegionTest = std::function<bool(const RegionTable::Region&)>;

struct SurfaceOptions {
  PerAxis<double> spacing{};  ///< 1 by default
  Boundary boundary{};
};

enum class By { dilation, erosion };

struct ReconstructOptions {
  By by = By::dilation;
  std::optional<int> connectivity{};  ///< the rank by default
  Boundary boundary{};
};

struct FillOptions {
  int connectivity = 1;  ///< of the holes
  Boundary boundary{};
};

struct ExtremaOptions {
  double height = 0;  ///< a peak that rises no more than this above a pass to a higher one is no extremum
  std::optional<int> connectivity{};  ///< the rank by default
  Boundary boundary{};
};

struct WatershedOptions {
  int connectivity = 1;
  bool descend = false;  ///< whether to flood from the top, as for the negated input
  Boundary boundary{};
};

enum class Threshold { otsu, li, yen, triangle };

struct ThresholdOptions {
  Threshold method = Threshold::otsu;
  int classes = 2;  ///< only `otsu` takes more
  Index bins = 0;   ///< 0 for one for each value of an integer, and 256 for floats; `li` takes none
};

struct LocalOptions {
  Boundary boundary{};        ///< as for a filter: any but `ignore`
  PerAxis<double> spacing{};  ///< for Neumann faces; 1 by default
};

/// `mean` and `max` are for shrinking.
enum class Resample { linear, nearest, mean, max };

}  // namespace tessella
