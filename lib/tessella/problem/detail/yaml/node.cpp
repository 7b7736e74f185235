#include "tessella/problem/detail/yaml/node.hpp"

#include <algorithm>
#include <utility>

#include "tessella/formula/detail/parse/syntax.hpp"

namespace tessella::detail {

const Node* Node::find(std::string_view key) const {
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (keys[i].word == key) return &items[i];
  }
  return nullptr;
}

Node* Node::find(std::string_view key) { return const_cast<Node*>(std::as_const(*this).find(key)); }

const Node& Node::at(std::string_view key) const {
  const Node* found = find(key);
  if (found == nullptr) fail("the key '", key, "' is missing");
  return *found;
}

const Node& Node::key(std::string_view name) const { return keys[&at(name) - items.data()]; }

void Node::expected(std::string_view what) const {
  constexpr const char* kinds[] = {"nothing", "", "a list", "a map"};
  fail("expected ", what, ", but found ", is_scalar() ? "'" + word.substr(0, 80) + "'" : kinds[static_cast<int>(kind)]);
}

const std::string& Node::scalar(std::string_view what) const {
  if (!is_scalar()) expected(what);
  return word;
}

const std::vector<Node>& Node::list(std::string_view what) const {
  if (!is_list()) expected(what);
  return items;
}

const Node& Node::map(std::string_view what) const {
  if (!is_map() && kind != Kind::empty) expected(what);
  return *this;
}

void Node::allow_keys(const std::vector<std::string>& known, std::string_view owner) const {
  for (const Node& name : map(text("the keys of ", owner, " (", joined(known), ")")).keys) {
    if (std::find(known.begin(), known.end(), name.word) != known.end()) continue;
    const std::string hint = suggestion(name.word, known);
    name.fail("unknown key '", name.word, "' in ", owner, hint.empty() ? "; the keys are " + joined(known) : hint);
  }
}

}  // namespace tessella::detail
