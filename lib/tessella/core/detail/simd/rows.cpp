#include "tessella/core/detail/simd/rows.hpp"

#include "tessella/core/detail/simd/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/core/detail/simd/rows.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// The compiler vectorises these for each target.
template <class From, class To>
void convert_cells(const void* from, void* to, Index count) {
  using Stored = std::conditional_t<std::is_same_v<From, bool>, std::uint8_t, From>;
  const auto* HWY_RESTRICT source = static_cast<const Stored*>(from);
  auto* HWY_RESTRICT target = static_cast<To*>(to);
  for (Index i = 0; i < count; ++i) target[i] = convert<To>(source[i]);
}

/// One of the two types is float32 or float64, and neither is int128.
void convert_real(const void* from, Type from_type, void* to, Type to_type, Index count) {
  const bool loads = is_float(to_type);
  visit_real(loads ? to_type : from_type, [&]<class Real>(Real) {
    visit_type(loads ? from_type : to_type, [&]<class Other>(Other) {
      if constexpr (sizeof(Other) <= 8) {
        (loads ? convert_cells<Other, Real> : convert_cells<Real, Other>)(from, to, count);
      }
    });
  });
}

void stream(std::uint8_t* to, const std::uint8_t* from, std::size_t bytes) {
  // Only whole cache lines: a partly streamed line costs more than a cached one.
  constexpr std::size_t line = 64;
  const hn::CappedTag<std::uint8_t, line> d;
  const std::size_t head = std::min(bytes, (line - reinterpret_cast<std::uintptr_t>(to) % line) % line);
  const std::size_t end = head + (bytes - head) / line * line;
  if (head > 0) std::memcpy(to, from, head);
  for (std::size_t i = head; i < end; i += hn::Lanes(d)) hn::Stream(hn::LoadU(d, from + i), d, to + i);
  if (end < bytes) std::memcpy(to + end, from + end, bytes - end);
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::detail {
namespace {

HWY_EXPORT(convert_real);
HWY_EXPORT(stream);
HWY_EXPORT(target_name);

void move_cells(const void* from, Index from_stride, void* to, Index to_stride, Index count, int size) {
  if (from_stride == 1 && to_stride == 1) {
    std::memcpy(to, from, count * size);
    return;
  }
  const auto move = [&]<class T>(T) {
    const auto* source = static_cast<const std::byte*>(from);
    auto* target = static_cast<std::byte*>(to);
    if (from_stride == 0 && to_stride == 1) {
      T value;
      std::memcpy(&value, source, sizeof value);
      for (Index i = 0; i < count; ++i) std::memcpy(target + i * Index{sizeof(T)}, &value, sizeof value);
      return;
    }
    for (Index i = 0; i < count; ++i) {
      std::memcpy(target + i * to_stride * Index{sizeof(T)}, source + i * from_stride * Index{sizeof(T)}, sizeof(T));
    }
  };
  if (size == 16) return move(Int128{});
  visit_size(size, move);
}

/// In pieces of a fixed size, of which the last overlaps the one before.
template <Index Piece>
void copy_pieces(const std::byte* from, Index from_pitch, std::byte* to, Index to_pitch, Index bytes, Index rows) {
  if constexpr (Piece > 1) {
    if (bytes < Piece) return copy_pieces<Piece / 2>(from, from_pitch, to, to_pitch, bytes, rows);
  }
  for (; rows > 0; --rows, from += from_pitch, to += to_pitch) {
    std::memcpy(to, from, Piece);
    if constexpr (Piece == 64) {
      for (Index i = Piece; i + Piece < bytes; i += Piece) std::memcpy(to + i, from + i, Piece);
    }
    if (bytes > Piece) std::memcpy(to + bytes - Piece, from + bytes - Piece, Piece);
  }
}

void convert_packed(const void* from, Type from_type, void* to, Type to_type, Index count) {
  const Type carrier = exact_carrier(from_type);
  if (from_type != Type::int128 && to_type != Type::int128 && (is_float(from_type) || is_float(to_type))) {
    HWY_DYNAMIC_DISPATCH(convert_real)(from, from_type, to, to_type, count);
  } else if (carrier == Type::int128 || to_type == Type::int128) {
    for (Index i = 0; i < count; ++i) store_as(to, to_type, i, load_as<Int128>(from, from_type, i));
  } else {
    constexpr Index part = 512;
    double carried[part];
    for (Index i = 0; i < count; i += part) {
      const Index cells = std::min(part, count - i);
      convert_packed(static_cast<const std::byte*>(from) + i * size_of(from_type), from_type, carried, carrier, cells);
      convert_packed(carried, carrier, static_cast<std::byte*>(to) + i * size_of(to_type), to_type, cells);
    }
  }
}

}  // namespace

void convert_row(const void* from, Type from_type, Index from_stride, void* to, Type to_type, Index to_stride,
                 Index count) {
  if (from_type == to_type) return move_cells(from, from_stride, to, to_stride, count, size_of(to_type));
  if (from_stride == 1 && to_stride == 1) return convert_packed(from, from_type, to, to_type, count);
  constexpr Index part = 256;
  Int128 gathered[part];
  Int128 converted[part];
  for (Index i = 0; i < count; i += part) {
    const Index cells = std::min(part, count - i);
    move_cells(static_cast<const std::byte*>(from) + i * from_stride * size_of(from_type), from_stride, gathered, 1,
               cells, size_of(from_type));
    convert_packed(gathered, from_type, converted, to_type, cells);
    move_cells(converted, 1, static_cast<std::byte*>(to) + i * to_stride * size_of(to_type), to_stride, cells,
               size_of(to_type));
  }
}

void copy_short_rows(const void* from, Index from_pitch, void* to, Index to_pitch, Index bytes, Index rows) {
  if (bytes > 0)
    copy_pieces<64>(static_cast<const std::byte*>(from), from_pitch, static_cast<std::byte*>(to), to_pitch, bytes,
                    rows);
}

void stream_bytes(void* to, const void* from, std::size_t bytes) {
  HWY_DYNAMIC_DISPATCH(stream)(static_cast<std::uint8_t*>(to), static_cast<const std::uint8_t*>(from), bytes);
}

void finish_streaming() { hwy::FlushStream(); }

std::string vector_target() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace tessella::detail
#endif
