#pragma once

#include <optional>

#include "tessella/io/detail/preview/scale.hpp"
#include "tessella/io/detail/stream/files.hpp"

namespace tessella::detail {

struct Curve {
  std::string name{};
  /// A histogram has the edges of its bins here, which are one more than its values.
  std::vector<double> x{};
  std::vector<double> y{};

  bool is_histogram() const { return x.size() > y.size(); }
};

struct Plot {
  std::string title{}, x_label{}, y_label{};
  std::vector<Curve> curves{};
  /// If there are any, x counts these from 0, and points are not joined.
  std::vector<std::string> categories{};
  std::optional<ValueRange> range{};  ///< of y
  bool logarithmic = false;           ///< in y
};

/// With axes, and a legend if there are several curves.
void write_plot(const Path& path, const Plot& plot);

}  // namespace tessella::detail
