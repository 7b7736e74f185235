#include "tessella/problem/detail/planning/field_info.hpp"

#include <algorithm>

#include "tessella/io/detail/format.hpp"
#include "tessella/problem/detail/model/values.hpp"

namespace tessella::detail {
namespace {

std::string face_text(const FaceRule& face, Basis basis) {
  if (basis == Basis::unknown) return "none";
  const std::string name = rule_names.at(static_cast<int>(face.rule));
  const std::string value = face.formula != nullptr ? text('"', face.formula->word, '"') : text(face.value);
  if (face.rule == Rule::robin) return text("{robin: {a: ", face.a, ", b: ", face.b, ", value: ", value, "}}");
  const bool has_value = face.rule == Rule::constant || face.rule >= Rule::dirichlet;
  return has_value ? text('{', name, ": ", value, '}') : name;
}

}  // namespace

FieldInfo FieldInfo::as(Type other) const {
  FieldInfo result = *this;
  result.type = other;
  result.whole_bits = -1;
  return result;
}

FieldInfo FieldInfo::part(const Box3& box) const {
  FieldInfo result = *this;
  result.grid.shape = box.extents();
  result.grid.start_at(
      {static_cast<double>(box.begin[0]), static_cast<double>(box.begin[1]), static_cast<double>(box.begin[2])});
  return result;
}

FieldInfo FieldInfo::in_order(const Order& order) const {
  FieldInfo result{type, {grid.rank, order(grid.shape), grid}, order(rules), order(rule_basis), order(origin_basis)};
  result.grid.reorder(order);
  for (int face = 0; face < 6 && order != Order{}; ++face) {
    FaceRule& rule = result.rules[face / 2][face % 2];
    // The names of the axes now mean others.
    if (rule.formula != nullptr && std::ranges::any_of(names_in(rule.formula->syntax), is_grid_name))
      std::tie(rule, result.rule_basis[face / 2][face % 2]) = std::pair(FaceRule{}, Basis::unknown);
  }
  return result;
}

void FieldInfo::state_rules(int axis, const std::array<FaceRule, 2>& faces) {
  rules[axis] = faces;
  rule_basis[axis] = {Basis::stated, Basis::stated};
}

std::string FieldInfo::boundary_text() const {
  std::vector<std::string> faces, axes;
  for (int axis = 3 - grid.rank; axis < 3; ++axis) {
    const std::string low = faces.emplace_back(face_text(rules[axis][0], rule_basis[axis][0]));
    const std::string high = faces.emplace_back(face_text(rules[axis][1], rule_basis[axis][1]));
    axes.push_back(detail::text("zyx"[axis], ": ", low == high ? low : detail::text('[', low, ", ", high, ']')));
  }
  return std::ranges::count(faces, faces.at(0)) == std::ssize(faces) ? faces[0] : "{" + joined(axes) + "}";
}

ArrayInfo FieldInfo::described(const std::string& spacing_from) const {
  return array_info({type, grid.rank, grid.shape, grid, true, spacing_from});
}

}  // namespace tessella::detail
