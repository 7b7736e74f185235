#pragma once

#include "tessella/morphology/detail/flat/keys.hpp"
#include "tessella/regions/detail/cells.hpp"

namespace tessella::detail {

/// A field's block as keys, ordered so that every flood raises them. NaN is 0, below all numbers, and both zeros of a
/// float are one key. Cells of up to 4 bytes have keys of 4.
template <class Key>
struct KeyedCells {
  CellBits bits;
  KeyCode<Key> code{};
  Key negative_zero = 0;  ///< 0 for integers

  KeyedCells() = default;
  KeyedCells(const Array& packed, bool erodes) : bits(packed) {
    visit_size(bits.size, [&]<class T>(T) {
      const KeyCode<T> own = key_code<T>(packed.type, erodes, Nan::skip);
      code = {static_cast<Key>(own.magnitude), static_cast<Key>(own.flip), static_cast<Key>(own.shift)};
    });
    if (is_float(packed.type)) negative_zero = ~code.magnitude;
  }

  KOKKOS_FORCEINLINE_FUNCTION bool is_real() const { return negative_zero != 0; }
  KOKKOS_FORCEINLINE_FUNCTION bool is_gap(Key key) const { return is_real() && key == 0; }
  KOKKOS_FORCEINLINE_FUNCTION Key key_of(Key cell) const {
    const Key key = code.encode(cell == negative_zero ? 0 : cell);
    return key < 2 * code.shift ? 0 : key;
  }
  KOKKOS_FORCEINLINE_FUNCTION Key operator()(Index place) const { return key_of(static_cast<Key>(bits(place))); }
  KOKKOS_FORCEINLINE_FUNCTION Key cell_of(Key key) const {
    const Key quiet_nan = code.magnitude - code.shift / 2;
    return is_gap(key) ? quiet_nan : code.decode(key);
  }
};

/// Calls `visit` with a zero of the type's keys.
template <class Visit>
decltype(auto) visit_key(Type type, Visit&& visit) {
  return size_of(type) == 8 ? visit(std::uint64_t{}) : visit(std::uint32_t{});
}

}  // namespace tessella::detail
