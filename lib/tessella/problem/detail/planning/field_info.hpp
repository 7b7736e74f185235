#pragma once

#include "tessella/core/detail/text.hpp"
#include "tessella/formula/detail/ir/lower.hpp"
#include "tessella/io/array_info.hpp"

namespace tessella::detail {

/// What a property of a field rests on.
enum class Basis : std::uint8_t {
  assumed,  ///< a default
  stated,   ///< by the problem or a file, or derived from what they state
  unknown   ///< the fields that it was made from give none
};

/// All that a plan may know of a field. Its grid says how the spacing is known.
struct FieldInfo {
  Type type = Type::float64;
  Grid grid{};
  FaceRules rules{};  ///< reflect where they are unknown
  std::array<std::array<Basis, 2>, 3> rule_basis{};
  std::array<Basis, 3> origin_basis{};
  /// If a formula has made its float32 cells, and they are whole: they are at most 2 to this power. Else -1.
  int whole_bits = -1;

  /// For other values in the same places.
  FieldInfo as(Type other) const;
  /// The field of these cells, which stay at their positions.
  FieldInfo part(const Box3& box) const;
  FieldInfo in_order(const Order& order) const;
  void state_rules(int axis, const std::array<FaceRule, 2>& faces);

  std::size_t bytes() const { return static_cast<std::size_t>(volume(grid.shape)) * size_of(type); }
  /// "float32 (4, 5)"
  std::string text() const { return type_name(type) + " " + shape_text(grid.shape, grid.rank); }
  /// As a problem file would give it, with "none" for an unknown face.
  std::string boundary_text() const;
  ArrayInfo described(const std::string& spacing_from = {}) const;
  friend bool operator==(const FieldInfo&, const FieldInfo&) = default;
};

/// The type of a floating-point result computed from cells of `type`.
inline Type computed_type(Type type) {
  return size_of(type) <= 2 || type == Type::float32 ? Type::float32 : Type::float64;
}

/// In the order of Rule.
inline constexpr std::array rule_names{"reflect", "mirror",    "nearest", "periodic", "constant",
                                       "ignore",  "dirichlet", "neumann", "robin"};

}  // namespace tessella::detail
