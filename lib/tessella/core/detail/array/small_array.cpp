#include "tessella/core/detail/array/small_array.hpp"

namespace tessella::detail {

SmallArray read_small_array(const Array& array) {
  SmallArray result{array.rank, array.box.extents(), {}};
  result.values.reserve(array.box.size());
  visit_type(array.type, [&]<class T>(T) {
    each_cell(array.box,
              [&](const Index3& cell) { result.values.push_back(static_cast<long double>(*array.at<T>(cell))); });
  });
  return result;
}

}  // namespace tessella::detail
