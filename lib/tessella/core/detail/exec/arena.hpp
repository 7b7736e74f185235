#pragma once

#include <cstddef>

#include "tessella/core/detail/array/array.hpp"
#include "tessella/core/detail/exec/space.hpp"

namespace tessella::detail {

/// Lays out a workspace. A plan takes parts and keeps their handles, which find them in the memory that a run is given.
/// Behind the parts lies scratch, which inner operations borrow one after the other.
class Arena {
 public:
  struct Part {
    std::size_t offset = 0;

    template <class T = std::byte>
    T* in(std::byte* workspace) const {
      return reinterpret_cast<T*>(workspace + offset);
    }
  };

  struct Cells {
    Array geometry{};
    Part part{};

    Array in(std::byte* workspace) const { return geometry.with_data(part.in(workspace)); }
  };

  /// Equal parts, such as one for each worker.
  struct Parts {
    std::size_t offset = 0;
    std::size_t each = 0;

    template <class T = std::byte>
    T* in(std::byte* workspace, Index number) const {
      return reinterpret_cast<T*>(workspace + offset + number * each);
    }
  };

  Part take(std::size_t bytes) {
    if (bytes == 0) return {};
    const Part part{aligned(taken_)};
    taken_ = part.offset + bytes;
    return part;
  }
  /// For a packed array.
  Cells take(const Array& geometry) { return {geometry, take(geometry.bytes())}; }
  Parts take_each(Index count, std::size_t bytes) { return {take(count * aligned(bytes)).offset, aligned(bytes)}; }

  void lend(std::size_t bytes) { lent_ = greater(lent_, bytes); }
  std::byte* scratch(std::byte* workspace) const { return workspace + aligned(taken_); }

  std::size_t bytes() const { return lent_ > 0 ? aligned(taken_) + lent_ : taken_; }

 private:
  std::size_t taken_ = 0;
  std::size_t lent_ = 0;
};

}  // namespace tessella::detail
