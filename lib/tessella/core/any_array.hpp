#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "tessella/core/detail/array/array.hpp"
#include "tessella/core/detail/exec/space.hpp"

// This header needs no Kokkos. The members that take or give a View also need <tessella/tessella.hpp>.
namespace tessella {

/// boolean, int8 to int64, uint8 to uint64, float32 or float64.
using CellType = detail::Type;

class AnyArray;

namespace detail {

// In views.hpp.
template <class Exec>
Space erase_space(const Exec& exec);
template <class View>
AnyArray any_array_of(const View& view);
template <class T, int Rank, class Exec>
auto view_of(const AnyArray& array);

}  // namespace detail

/// An array of 1 to 3 axes whose cell type and rank are known only at run time. Copies refer to the same cells.
class AnyArray {
 public:
  /// What may be done with the cells.
  struct Access {
    bool writable = true;
    bool on_host = true;    ///< whether the host's spaces can reach them
    bool on_device = true;  ///< whether the default space can
  };

  AnyArray() = default;
  /// Refers to a View's cells, and keeps a managed View's memory alive.
  template <class View>
  requires requires { typename View::memory_space; }
  AnyArray(const View& view) : AnyArray(detail::any_array_of(view)) {}
  AnyArray(const detail::Array& cells, Access access, std::shared_ptr<const void> owner = {})
      : cells_(cells), access_(access), owner_(std::move(owner)) {}

  CellType type() const { return cells_.type; }
  int rank() const { return cells_.rank; }
  Index extent(int axis) const { return cells_.box.extent(3 - rank() + axis); }
  /// In cells.
  Index stride(int axis) const { return cells_.stride[3 - rank() + axis]; }
  /// The index of the first cell in the whole field, which is not 0 where other ranks hold the cells before.
  Index first(int axis) const { return cells_.box.begin[3 - rank() + axis]; }
  void* data() const { return cells_.data; }
  const Access& access() const { return access_; }

  /// An unmanaged strided View, which lasts as long as the cells do. Throws if the type or the rank is another, if
  /// `exec` cannot reach the cells, or if they are read-only and `T` is not const.
  template <class T, int Rank, class Exec>
  auto view(const Exec& /*exec*/) const {
    return detail::view_of<T, Rank, Exec>(*this);
  }

  /// The form in which the library's kernels take it.
  const detail::Array& cells() const { return cells_; }

 private:
  detail::Array cells_{};
  Access access_{};
  std::shared_ptr<const void> owner_;
};

}  // namespace tessella
