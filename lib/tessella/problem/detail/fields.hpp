#pragma once

#include <map>
#include <string>
#include <vector>

#include "tessella/problem/detail/setup.hpp"

// The `fields` section. A declaration is planned and run like a step that writes one field.
namespace tessella::detail {

extern const std::vector<Key> field_keys;

/// The numbers of the declarations, each after the one that it is `like`.
std::vector<std::size_t> declaration_order(const Node& fields);

/// `setup.keys` is the declaration.
Action plan_field(Setup& setup, const Node& name);
/// The same for a field whose cells the host program has. Returns what it is like.
FieldInfo bound_field(Setup& setup, const Binding& binding);

}  // namespace tessella::detail
