#include "tessella/io/detail/transfer.hpp"

#include <algorithm>

#include "tessella/arrays/detail/copy/copy.hpp"

namespace tessella::detail {

Tiles<3> Transfer::chunks(int cell_bytes, const Order& order) const {
  const Box3 box = order(array_.box);
  Index cells = (Index{16} << 20) / cell_bytes;
  Index3 chunk{};
  for (int axis = 2; axis >= 0; --axis) {
    chunk[axis] = std::clamp<Index>(cells, 1, std::max<Index>(1, box.extent(axis)));
    cells = chunk[axis] < box.extent(axis) ? 1 : cells / chunk[axis];
  }
  return {box, chunk};
}

Transfer Transfer::moved(const Box3& part, const Index3& by) const {
  Transfer other(space_, array_.piece(part).moved_to(part.begin + by));
  other.decode = decode;
  if (!remote_.open) return other;
  other.remote_.open = [by, whole = remote_.open](const Box3& box, bool gets) {
    return whole({box.begin - by, box.end - by}, gets).moved_to(box.begin);
  };
  other.remote_.store = [by, whole = remote_.store](const Array& cells) {
    whole(cells.moved_to(cells.box.begin - by));
  };
  return other;
}

Transfer Transfer::plane(Index z) const {
  Box3 part = array_.box;
  part.end[0] = (part.begin[0] = z) + 1;
  Transfer image = moved(part, {-z, 0, 0});
  image.array_.rank = image.near_.rank = 2;
  return image;
}

bool Transfer::matches(const Array& piece) const {
  const Array own = near_.piece(piece.box);
  return piece.type == own.type && same_cells(piece.with_data(own.data), own);
}

Array Transfer::host_piece(const Box3& box, Type type, const Order& order) {
  const Array piece = packed_array(nullptr, type, array_.rank, box, order);
  if (!space_.on_device() && matches(piece)) return piece.with_data(near_.address(box.begin));
  if (host_.size() < piece.bytes()) host_.resize(piece.bytes());
  return piece.with_data(host_.data());
}

Array Transfer::device_piece(const Array& piece) {
  if (matches(piece)) return piece.with_data(near_.address(piece.box.begin));
  if (device_bytes_ < piece.bytes()) {
    device_bytes_ = piece.bytes();
    device_ = space_.allocate("tessella::transfer", device_bytes_);
  }
  return piece.with_data(device_.get());
}

void Transfer::send(const Array& piece) {
  const Array near = space_.on_device() ? device_piece(piece) : piece;
  if (space_.on_device()) space_.upload(near.data, piece.data, piece.bytes());
  if (const Array own = near_.piece(piece.box); near.data != own.data) copy_cells(space_, near, own);
}

Array Transfer::get(const Box3& box) {
  if (remote_.open) near_ = remote_.open(box, true);
  const Array piece = host_piece(box, array_.type, {});
  const Array near = space_.on_device() ? device_piece(piece) : piece;
  if (!matches(piece)) copy_cells(space_, near_.piece(box), near);
  if (space_.on_device()) space_.download(piece.data, near.data, piece.bytes());
  return piece;
}

float from_half(std::uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<float>(bits & 1023);
  float value = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) value = fraction == 0 ? highest<float> : not_a_number<float>;
  return (bits & 0x8000) != 0 ? -value : value;
}

void settle_cells(const Array& piece, bool big_endian) {
  auto* bytes = static_cast<std::uint8_t*>(piece.data);
  const std::size_t total = piece.bytes();
  if (piece.type == Type::boolean)
    std::transform(bytes, bytes + total, bytes, [](std::uint8_t byte) { return byte != 0 ? 1 : 0; });
  if (big_endian == is_big_machine) return;
  visit_size(size_of(piece.type), [&]<class T>(T) {
    for (std::size_t at = 0; sizeof(T) > 1 && at < total; at += sizeof(T))
      std::reverse(bytes + at, bytes + at + sizeof(T));
  });
}

}  // namespace tessella::detail
