#include <algorithm>

#include "tessella/io/detail/stream/files.hpp"
#include "tessella/io/detail/words.hpp"
#include "tessella/problem/detail/model/keys.hpp"
#include "tessella/problem/detail/yaml/parse.hpp"

namespace tessella::detail {
namespace {

Word word_of(const Node& node, std::string_view what) { return {node.place, node.scalar(what)}; }
Formula number_of(const Scope& scope, const Node& node) { return scope.formula(word_of(node, "a number")); }

template <class Parse>
auto list_of(const Node& node, const Parse& parse) {
  ListOf<decltype(parse(node))> list{node.place, {}, node.is_list()};
  if (!node.is_list()) list.items.push_back(parse(node));
  for (std::size_t i = 0; node.is_list() && i < node.items.size(); ++i) list.items.push_back(parse(node.items[i]));
  return list;
}

/// A component, as in f(3), or a definition that is nothing but a name, stands for its field.
Word field_of(const Scope& scope, const Node& node) {
  Word name = word_of(node, "a field's name");
  const Definition* used = scope.model.definitions.find(name.word.substr(0, name.word.find('(')));
  if (used == nullptr || (used->name == name.word && used->arguments() > 0)) return name;
  if (const std::string field = scope.formula(name).bare_name(); !field.empty()) name.word = field;
  return name;
}

const FaceFormula* face_formula(const Scope& scope, const Formula& value) {
  if (value.literal) return nullptr;
  // Checkpoints hold this key: the text without blanks, and the indices that it names.
  std::string key = value.word;
  std::erase_if(key, [](char letter) { return blanks.find(letter) != std::string_view::npos; });
  const std::set<std::string> names = names_in(formula_from(value).syntax);
  for (const auto& [name, index] : scope.indices) key += names.contains(name) ? text(';', name, '=', index) : "";
  return &scope.model.face_formulas.try_emplace(key, FaceFormula{value, key}).first->second;
}

FaceValue robin_of(const Scope& scope, const Node& node) {
  const std::vector<std::string> keys{"value", "a", "b"};
  node.map("{a: 1, b: 1, value: 0}, for a u + b du/dn = value").allow_keys(keys, "a robin face");
  FaceValue face{Rule::robin};
  for (const std::string& key : keys) {
    if (node.find(key) == nullptr) node.fail("a robin face needs '", key, "', for a u + b du/dn = value");
    face.numbers.push_back(number_of(scope, node.at(key)));
  }
  return face;
}

FaceValue face_of(const Scope& scope, const Node& node) {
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
  FaceValue face =
      rule == Rule::robin ? robin_of(scope, node.items[0]) : FaceValue{rule, {number_of(scope, node.items[0])}};
  face.formula = face_formula(scope, face.numbers[0]);
  return face;
}

AxisFaces faces_of(const Scope& scope, const Node& node) {
  if (!node.is_list()) return {{}, {face_of(scope, node), face_of(scope, node)}};
  if (node.items.size() != 2) node.fail("an axis has two faces, low and high, but this lists ", node.items.size());
  const std::array faces{face_of(scope, node.items[0]), face_of(scope, node.items[1])};
  if ((faces[0].rule == Rule::periodic) != (faces[1].rule == Rule::periodic))
    node.fail("periodic must stand on both faces of an axis");
  return {{}, faces};
}

BoundaryValue boundary_of(const Scope& scope, const Node& node) {
  const auto is_axis = [](const Node& key) { return key.word == "z" || key.word == "y" || key.word == "x"; };
  if (std::ranges::none_of(node.keys, is_axis)) return list_of(node, std::bind_front(faces_of, scope));
  BoundaryValue boundary{node.place};
  for (std::size_t i = 0; i < node.keys.size(); ++i)
    boundary.items.push_back({word_of(node.keys[i], ""), faces_of(scope, node.items[i]).faces});
  return boundary;
}

void gather(const Scope& scope, const Node& node, int axis, CellsValue& cells) {
  if (axis == 3) {
    Formula& number = cells.numbers.emplace_back(number_of(scope, node));
    if (number.literal) number.syntax = {};  // there may be a million
    return;
  }
  if (std::ssize(node.list("a list, like the ones before it")) != cells.shape[axis])
    node.fail("this list has ", node.items.size(), " values, but the first has ", cells.shape[axis]);
  for (const Node& item : node.items) gather(scope, item, axis + 1, cells);
}

CellsValue cells_of(const Scope& scope, const Node& node) {
  if (node.is_scalar() && is_name(field_of(scope, node).word)) return {node.place, field_of(scope, node)};
  node.list("nested lists or a field's name");
  CellsValue cells{node.place};
  for (const Node* level = &node; level->is_list(); level = level->items.data()) {
    if (level->items.empty()) level->fail("this list is empty");
    if (++cells.rank > 3) level->fail("lists nest at most three deep, because an array has 1 to 3 axes");
    cells.shape = {cells.shape[1], cells.shape[2], std::ssize(level->items)};
  }
  gather(scope, node, 3 - cells.rank, cells);
  return cells;
}

PointsValue points_of(const Scope& scope, const Node& node) {
  if (node.is_scalar()) return {node.place, word_of(node, "")};
  if (!node.is_map()) return {node.place, {}, cells_of(scope, node)};
  const std::vector<std::string> keys{"from", "to", "count"};
  node.allow_keys(keys, "a line of points");
  for (const std::string& key : keys) {
    if (node.find(key) == nullptr) node.fail("a line of points needs '", key, "'");
  }
  const Node ends{Node::Kind::list, node.place, {}, {node.at("from"), node.at("to")}};
  return {node.place, {}, cells_of(scope, ends), number_of(scope, node.at("count"))};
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

ElementValue element_of(const Scope& scope, const Node& node) {
  using Kind = ElementSpec::Kind;
  std::vector<std::string> keys = element_kinds();
  keys.insert(keys.end(), {"origin", "units", "height"});
  node.map("an element, such as {ball: 3}").allow_keys(keys, "an element");
  ElementValue element{node.place, element_kind_of(node)};
  if (element.kind != Kind::cells)
    element.size = list_of(node.at(keys[static_cast<int>(element.kind)]), std::bind_front(number_of, scope));
  if (const Node* height = node.find("height")) {
    if (element.kind != Kind::rolling_ball)
      node.key("height").fail("only a rolling_ball has a 'height'; did you mean 'heights'?");
    element.height = number_of(scope, *height);
  }
  if (const Node* units = node.find("units")) {
    if (element.kind == Kind::cells)
      node.key("units").fail("a footprint and heights are given cell by cell, so they have no 'units'");
    if (word_of(*units, "a unit").choice({"cells", "physical"}, "a unit") == 1) element.physical = units->place;
  }
  if (const Node* footprint = node.find("footprint")) element.footprint = cells_of(scope, *footprint);
  if (const Node* heights = node.find("heights")) element.heights = cells_of(scope, *heights);
  if (const Node* origin = node.find("origin")) element.origin = list_of(*origin, std::bind_front(number_of, scope));
  return element;
}

FilePattern pattern_of(const Node& node) {
  if (node.keys.size() == 1 && node.items[0].kind == Node::Kind::empty)
    node.fail("YAML takes these braces for a map; put the name in quotes, as in \"{", node.keys[0].word, "}\"");
  FilePattern pattern{word_of(node, "a file's name"), {{}}};
  const std::string& given = pattern.word;
  if (given.empty() || given.find('\0') != std::string::npos) node.expected("a file's name");
  const bool in_home = given.starts_with("~/");
  if (in_home) pattern.parts[0].before = pattern.blame([] { return with_home("~/").string(); });
  for (std::size_t at = in_home ? 2 : 0; at < given.size(); ++at) {
    const std::size_t close = given[at] == '{' ? given.find('}', at) : std::string::npos;
    const std::string inside = close != std::string::npos ? given.substr(at + 1, close - at - 1) : "";
    const std::string whole = inside.substr(0, inside.find(':'));
    const std::string name = whole.substr(0, whole.find('.'));
    const std::string piece = whole.substr(std::min(whole.size(), name.size() + 1));
    if (!is_name(name) || (name != whole && !is_name(piece))) {
      pattern.parts.back().before += given[at];
      continue;
    }
    std::string width = inside.substr(std::min(inside.size(), whole.size() + 1));
    if (width.ends_with('d')) width.pop_back();
    if (width.size() > 3 || width.find_first_not_of("0123456789") != std::string::npos)
      node.fail("after the colon stands a width, as in {", name, ":04}");
    pattern.parts.back().name = name;
    pattern.parts.back().piece = piece;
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

KeyValue parse_value(const Node& node, KeyType type, const Scope& scope) {
  switch (type) {
    case KeyType::word: return word_of(node, "a word");
    case KeyType::words: return list_of(node, [](const Node& item) { return word_of(item, "a name"); });
    case KeyType::flag: word_of(node, "true or false").flag(); return word_of(node, "");
    case KeyType::interval:
    case KeyType::formula: return scope.formula(word_of(node, "a number or a formula"));
    case KeyType::numbers: return list_of(node, std::bind_front(number_of, scope));
    case KeyType::input:
    case KeyType::output:
    case KeyType::in_place: return field_of(scope, node);
    case KeyType::result: return word_of(node, "a result's name");
    case KeyType::boundary: return boundary_of(scope, node);
    case KeyType::element: return element_of(scope, node);
    case KeyType::cells: return cells_of(scope, node);
    case KeyType::file: return pattern_of(node);
    case KeyType::files: return list_of(node, pattern_of);
    case KeyType::inputs: return list_of(node, std::bind_front(field_of, scope));
    case KeyType::points: return points_of(scope, node);
    default: return any_of(node);
  }
}

Keys parse_keys(const Node& map, const std::vector<StepKey>& known, std::string_view owner, const Scope& scope) {
  map.allow_keys(names_of(known), owner);
  Keys keys{map.place};
  for (std::size_t i = 0; i < map.keys.size(); ++i) {
    const Word key{map.keys[i].place, map.keys[i].word};
    const KeyType type = std::ranges::find(known, key.word, &StepKey::name)->type;
    if (type != KeyType::steps && type != KeyType::rates)
      keys.entries.push_back({key, type, parse_value(map.items[i], type, scope)});
  }
  return keys;
}

}  // namespace tessella::detail
