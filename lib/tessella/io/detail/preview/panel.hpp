#pragma once

#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/preview/scale.hpp"

// A slice of a field, as the pixels of a picture see it.
namespace tessella::detail {

/// A volume's slice at that index on that axis. An image has {0, 0}.
struct Cut {
  int axis;
  Index index;
};

struct Panel {
  struct Side {
    int axis = 0;
    Index pixels = 0;
    bool is_flipped = false;
  };

  Box3 cells;
  Side down, across;
  std::string caption{};  ///< which slice it is, and how it lies
};

/// At their true proportions. A body has its head or its front up, as radiologists view it, and a map its north.
std::vector<Panel> panels_of(const Array& field, const Calibration& calibration, const std::vector<Cut>& cuts);

/// A panel's cells, binned where they are smaller than its pixels.
class Raster {
 public:
  enum class Values { measures, labels };

  /// A bin has the mean of its measures, or one of its labels. It leaves out the cells that `where` has as false.
  Raster(const Panel& panel, Transfer& from, Values kind, Transfer* where = nullptr);

  /// Nothing where most cells are left out.
  std::optional<double> at(Index y, Index x) const;
  /// Of the finite cells.
  const ValueRange& range() const { return range_; }
  void add_finite_values(std::vector<double>& values) const;

 private:
  struct Bin {
    double value = not_a_number<double>;
    float count = 0;  ///< of the finite cells
    float lead = 0;   ///< of the cells that are shown over the others
  };

  void add(Bin& bin, const Array& piece, const Index3& cell, Values kind);

  Index rows_, columns_;
  std::vector<Index> row_of_, column_of_;  ///< each pixel's bin
  std::vector<Bin> bins_;
  ValueRange range_ = ValueRange::none();
};

}  // namespace tessella::detail
