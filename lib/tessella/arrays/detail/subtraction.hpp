#pragma once

#include "tessella/core/detail/exec/operation.hpp"

namespace tessella::detail {

/// What a kernel can do to each result as it stores it: a saturated difference with the same cell of another array,
/// which has the output's type and strides.
struct Subtraction {
  enum class Kind : std::uint8_t {
    none,
    without_sign,
    with_sign,
    real,
    dropping_sign
  };  ///< the last is of signed cells, as unsigned ones
  Kind kind = Kind::none;
  bool from_other = false;  ///< other - result, not result - other
  bool from_zero = false;   ///< whether a negative difference gives 0
  Index distance = 0;       ///< in cells, from the output to the other array

  /// On cells as unsigned integers of their size.
  template <Kind Known, class Bits>
  TESSELLA_INLINE Bits difference(Bits a, Bits b) const {
    constexpr auto sign = static_cast<Bits>(highest<Bits> - highest<Bits> / 2);
    auto bits = static_cast<Bits>(a - b);
    if constexpr (Known == Kind::without_sign) {
      bits = a > b ? bits : Bits{};
    } else if constexpr (Known == Kind::dropping_sign) {
      bits = (a ^ sign) > (b ^ sign) ? bits : Bits{};
    } else if constexpr (Known == Kind::with_sign) {
      if (((a ^ b) & (a ^ bits) & sign) != 0) bits = (a & sign) != 0 ? sign : static_cast<Bits>(sign - 1);
      bits = from_zero && (bits & sign) != 0 ? Bits{} : bits;
    } else if constexpr (sizeof(Bits) >= 4) {
      std::conditional_t<sizeof(Bits) == 4, float, double> x = 0, y = 0;
      __builtin_memcpy(&x, &a, sizeof a);
      __builtin_memcpy(&y, &b, sizeof b);
      x = from_zero && x < y ? 0 : x - y;
      __builtin_memcpy(&bits, &x, sizeof bits);
    }
    return bits;
  }

  template <class Bits>
  TESSELLA_INLINE Bits operator()(Bits result, Bits other) const {
    const Bits a = from_other ? other : result;
    const Bits b = from_other ? result : other;
    if (kind == Kind::without_sign) return difference<Kind::without_sign>(a, b);
    if (kind == Kind::dropping_sign) return difference<Kind::dropping_sign>(a, b);
    return kind == Kind::with_sign ? difference<Kind::with_sign>(a, b) : difference<Kind::real>(a, b);
  }
  TESSELLA_INLINE explicit operator bool() const { return kind != Kind::none; }
};

class SubtractingOperation : public UnaryOperation {
 public:
  void apply(const Array& in, const Array& out, std::byte* workspace) const final {
    run_subtracting(in, out, workspace, {});
  }
  virtual void run_subtracting(const Array& in, const Array& out, std::byte* workspace,
                               const Subtraction& subtraction) const = 0;
  virtual bool can_subtract() const { return true; }
};

/// Null unless the operation can subtract.
inline const SubtractingOperation* as_subtracting(const OperationPtr& operation) {
  const auto* able = dynamic_cast<const SubtractingOperation*>(operation.get());
  return able != nullptr && able->can_subtract() ? able : nullptr;
}

}  // namespace tessella::detail
