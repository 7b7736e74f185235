#include <algorithm>

#include "tessella/io/detail/stream/files.hpp"
#include "tessella/problem/detail/yaml/parse.hpp"

namespace tessella::detail {
namespace {

Word word_of(const Node& node, std::string_view what) { return {node.place, node.scalar(what)}; }
Formula number_of(const Node& node) { return formula_from(word_of(node, "a number")); }

template <class Parse>
auto list_of(const Node& node, const Parse& parse) {
  ListOf<decltype(parse(node))> list{node.place, {}, node.is_list()};
  if (!node.is_list()) list.items.push_back(parse(node));
  for (std::size_t i = 0; node.is_list() && i < node.items.size(); ++i) list.items.push_back(parse(node.items[i]));
  return list;
}

FaceValue robin_of(const Node& node) {
  const std::vector<std::string> keys{"value", "a", "b"};
  node.map("{a: 1, b: 1, value: 0}, for a u + b du/dn = value").allow_keys(keys, "a robin face");
  FaceValue face{Rule::robin};
  for (const std::string& key : keys) {
    if (node.find(key) == nullptr) node.fail("a robin face needs '", key, "', for a u + b du/dn = value");
    face.numbers.push_back(number_of(node.at(key)));
  }
  return face;
}

FaceValue face_of(const Node& node) {
  if (!node.is_map()) {
    if (node.word == "robin") node.fail("'robin' needs its numbers, as in {robin: {a: 1, b: 1, value: 0}}");
    if (node.word == "constant" || node.word == "dirichlet" || node.word == "neumann")
      node.fail("'", node.word, "' needs a value, as in {", node.word, ": 0}");
    constexpr Rule rules[] = {Rule::reflect, Rule::mirror, Rule::nearest, Rule::periodic, Rule::periodic, Rule::ignore};
    return {rules[word_of(node, "a boundary")
                      .choice({"reflect", "mirror", "nearest", "periodic", "wrap", "ignore"}, "a boundary")]};
  }
  if (node.keys.size() != 1) node.fail("a face has one rule, but this has ", node.keys.size());
  constexpr Rule rules[] = {Rule::constant, Rule::dirichlet, Rule::neumann, Rule::robin};
  const Rule rule =
      rules[word_of(node.keys[0], "").choice({"constant", "dirichlet", "neumann", "robin"}, "a boundary with a value")];
  return rule == Rule::robin ? robin_of(node.items[0]) : FaceValue{rule, {number_of(node.items[0])}};
}

AxisFaces faces_of(const Node& node) {
  if (!node.is_list()) return {{}, {face_of(node), face_of(node)}};
  if (node.items.size() != 2) node.fail("an axis has two faces, low and high, but this lists ", node.items.size());
  const std::array faces{face_of(node.items[0]), face_of(node.items[1])};
  if ((faces[0].rule == Rule::periodic) != (faces[1].rule == Rule::periodic))
    node.fail("periodic must stand on both faces of an axis");
  return {{}, faces};
}

BoundaryValue boundary_of(const Node& node) {
  const auto is_axis = [](const Node& key) { return key.word == "z" || key.word == "y" || key.word == "x"; };
  if (std::ranges::none_of(node.keys, is_axis)) return list_of(node, faces_of);
  BoundaryValue boundary{node.place};
  for (std::size_t i = 0; i < node.keys.size(); ++i)
    boundary.items.push_back({word_of(node.keys[i], ""), faces_of(node.items[i]).faces});
  return boundary;
}

void gather(const Node& node, int axis, CellsValue& cells) {
  if (axis == 3) {
    Formula& number = cells.numbers.emplace_back(number_of(node));
    if (number.literal) number.syntax = {};  // there may be a million
    return;
  }
  if (std::ssize(node.list("a list, like the ones before it")) != cells.shape[axis])
    node.fail("this list has ", node.items.size(), " values, but the first has ", cells.shape[axis]);
  for (const Node& item : node.items) gather(item, axis + 1, cells);
}

CellsValue cells_of(const Node& node) {
  if (node.is_scalar() && is_name(node.word)) return {node.place, word_of(node, "")};
  node.list("nested lists or a field's name");
  CellsValue cells{node.place};
  for (const Node* level = &node; level->is_list(); level = level->items.data()) {
    if (level->items.empty()) level->fail("this list is empty");
    if (++cells.rank > 3) level->fail("lists nest at most three deep, because an array has 1 to 3 axes");
    cells.shape = {cells.shape[1], cells.shape[2], std::ssize(level->items)};
  }
  gather(node, 3 - cells.rank, cells);
  return cells;
}

ElementSpec::Kind element_kind_of(const Node& node) {
  const std::vector<std::string>& kinds = element_kinds();
  constexpr auto cells = static_cast<std::size_t>(ElementSpec::Kind::cells);
  std::size_t found = kinds.size();
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    if (node.find(kinds[kind]) == nullptr) continue;
    if (found < cells)
      node.key(kinds[kind]).fail("an element has one kind, but this has '", kinds[found], "' and '", kinds[kind], "'");
    found = kind;
  }
  if (found == kinds.size()) node.fail("an element needs one of ", joined(kinds));
  return static_cast<ElementSpec::Kind>(std::min(found, cells));
}

ElementValue element_of(const Node& node) {
  using Kind = ElementSpec::Kind;
  std::vector<std::string> keys = element_kinds();
  keys.insert(keys.end(), {"origin", "units", "height"});
  node.map("an element, such as {ball: 3}").allow_keys(keys, "an element");
  ElementValue element{node.place, element_kind_of(node)};
  if (element.kind != Kind::cells) element.size = list_of(node.at(keys[static_cast<int>(element.kind)]), number_of);
  if (const Node* height = node.find("height")) {
    if (element.kind != Kind::rolling_ball)
      node.key("height").fail("only a rolling_ball has a 'height'; did you mean 'heights'?");
    element.height = number_of(*height);
  }
  if (const Node* units = node.find("units")) {
    if (element.kind == Kind::cells)
      node.key("units").fail("a footprint and heights are given cell by cell, so they have no 'units'");
    if (word_of(*units, "a unit").choice({"cells", "physical"}, "a unit") == 1) element.physical = units->place;
  }
  if (const Node* footprint = node.find("footprint")) element.footprint = cells_of(*footprint);
  if (const Node* heights = node.find("heights")) element.heights = cells_of(*heights);
  if (const Node* origin = node.find("origin")) element.origin = list_of(*origin, number_of);
  return element;
}

FilePattern pattern_of(const Node& node) {
  FilePattern pattern{word_of(node, "a file's name"), {{}}};
  const std::string& given = pattern.word;
  if (given.empty() || given.find('\0') != std::string::npos) node.expected("a file's name");
  const bool in_home = given.starts_with("~/");
  if (in_home) pattern.parts[0].before = pattern.blame([] { return with_home("~/").string(); });
  for (std::size_t at = in_home ? 2 : 0; at < given.size(); ++at) {
    const std::size_t close = given[at] == '{' ? given.find('}', at) : std::string::npos;
    const std::string inside = close != std::string::npos ? given.substr(at + 1, close - at - 1) : "";
    const std::string name = inside.substr(0, inside.find(':'));
    if (!is_name(name)) {
      pattern.parts.back().before += given[at];
      continue;
    }
    std::string width = inside.substr(std::min(inside.size(), name.size() + 1));
    if (width.ends_with('d')) width.pop_back();
    if (width.size() > 3 || width.find_first_not_of("0123456789") != std::string::npos)
      node.fail("after the colon stands a width, as in {", name, ":04}");
    pattern.parts.back().name = name;
    pattern.parts.back().width = width.empty() ? 0 : std::stoul(width);
    pattern.parts.emplace_back();
    at = close;
  }
  return pattern;
}

/// A step that does not declare the key's type may want no more than to know that it is there.
KeyValue any_of(const Node& node) {
  if (node.is_scalar()) return word_of(node, "");
  const auto item_of = [](const Node& item) { return Word{item.place, item.word}; };
  return node.is_list() ? list_of(node, item_of) : WordList{node.place};
}

}  // namespace

KeyValue parse_value(const Node& node, KeyType type) {
  switch (type) {
    case KeyType::word: return word_of(node, "a word");
    case KeyType::words: return list_of(node, [](const Node& item) { return word_of(item, "a name"); });
    case KeyType::flag: word_of(node, "true or false").flag(); return word_of(node, "");
    case KeyType::formula: return formula_from(word_of(node, "a number or a formula"));
    case KeyType::numbers: return list_of(node, number_of);
    case KeyType::input:
    case KeyType::output:
    case KeyType::in_place: return word_of(node, "a field's name");
    case KeyType::result: return word_of(node, "a result's name");
    case KeyType::boundary: return boundary_of(node);
    case KeyType::element: return element_of(node);
    case KeyType::cells: return cells_of(node);
    case KeyType::file: return pattern_of(node);
    default: return any_of(node);
  }
}

}  // namespace tessella::detail
