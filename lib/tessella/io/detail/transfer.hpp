#pragma once

#include <bit>
#include <functional>
#include <vector>

#include "tessella/core/detail/array/array.hpp"
#include "tessella/core/detail/exec/space.hpp"
#include "tessella/core/tiles.hpp"

namespace tessella::detail {

/// Moves pieces between a file's reader or writer and an array of any space, layout and type, without a second whole
/// copy. The file's side is always a packed array on the host.
class Transfer {
 public:
  /// Stands for an array whose cells are elsewhere. `open` gives memory of the space for a box, which holds its cells
  /// if the caller `gets` them; `store` takes them back.
  struct Remote {
    std::function<Array(const Box3& box, bool gets)> open;
    std::function<void(const Array&)> store;
  };

  Transfer(Space space, const Array& array, Remote remote = {})
      : space_(std::move(space)), array_(array), near_(array), remote_(std::move(remote)) {}

  const Space& space() const { return space_; }
  const Array& array() const { return array_; }

  /// Pieces of a few MiB, in the order in which a packed file of that memory order holds them. They are in that order
  /// too.
  Tiles<3> chunks(int cell_bytes, const Order& order = {}) const;

  /// Such pieces of whole rows, in row-major order.
  Tiles<3> bands() const {
    const Index3 chunk = chunks(size_of(array_.type)).shape();
    return {array_.box, {chunk[0], chunk[1], array_.box.extent(2)}};
  }

  /// A part of the array, with `by` added to its indices.
  Transfer moved(const Box3& part, const Index3& by) const;
  /// One plane of a volume, as an image.
  Transfer plane(Index z) const;

  /// Calls `fill(piece)` to have a piece of the array's box filled with cells of `type`.
  template <class Fill>
  void put(const Box3& box, Type type, const Order& order, const Fill& fill) {
    if (remote_.open) near_ = remote_.open(box, false);
    Array piece = host_piece(box, type, order);
    fill(piece);
    if (decode) piece = decode(piece);
    if (piece.data != near_.piece(box).data) send(piece);
    if (remote_.store) remote_.store(near_);
  }
  /// A piece in row-major order, valid until the next call.
  Array get(const Box3& box);

  /// If set, it turns each piece that is put into the one to keep.
  std::function<Array(const Array&)> decode;

 private:
  bool matches(const Array& piece) const;
  Array host_piece(const Box3& box, Type type, const Order& order);
  Array device_piece(const Array& piece);
  void send(const Array& piece);

  Space space_;
  Array array_;
  Array near_;  ///< the array, or the open box of a remote one
  Remote remote_;
  std::vector<std::byte> host_;
  Buffer device_;
  std::size_t device_bytes_ = 0;
};

inline constexpr bool is_big_machine = std::endian::native == std::endian::big;

/// For work on the file's side.
inline Space host_beside(const Space& space) {
  return space.on_device() ? Space::default_instance(Space::Kind::host) : space;
}

/// The cells of the tiles at these positions, which are not none.
inline Box3 spanned_by(const Tiles<3>& tiles, const Box3& positions) {
  return {tiles.at(positions.begin).begin, tiles.at(positions.end - Index3{1, 1, 1}).end};
}

/// The value of an IEEE float of 16 bits.
float from_half(std::uint64_t bits);

/// Makes cells that came from a file fit for use: in this machine's byte order, and bools 0 or 1.
void settle_cells(const Array& piece, bool big_endian);

}  // namespace tessella::detail
