#include <algorithm>

#include "tessella/problem/detail/model/keys.hpp"
#include "tessella/problem/detail/yaml/parse.hpp"

// The section `define`, and fields with components, which are tables of fields.
namespace tessella::detail {
namespace {

using Kind = Expression::Kind;

constexpr Index most_components = 1000;

std::shared_ptr<const DefinedText> text_of(const Word& word, const std::string& owner) {
  return std::make_shared<const DefinedText>(DefinedText{owner, word.where(), word.word, formula_from(word).syntax});
}

void gather_items(const Node& node, std::size_t axis, Definition& table) {
  if (axis == table.shape.size())
    return table.texts.push_back(text_of({node.place, node.scalar("a number or a formula")}, table.name));
  if (std::ssize(node.list("a list, like the ones before it")) != table.shape[axis])
    node.fail("this list has ", node.items.size(), " values, but the first has ", table.shape[axis]);
  for (const Node& item : node.items) gather_items(item, axis + 1, table);
}

Definition definition_of(const Node& key, const Node& value) {
  const Signature signature = signature_of(key);
  Definition definition{signature.name.word, key.place.where(), signature.parameters};
  if (value.is_map()) {
    value.allow_keys(names_of(definition_keys()), "a definition");
    if (value.find("formula") == nullptr) key.fail("a definition with keys needs the key 'formula'");
    definition.has_boundary = value.find("boundary") != nullptr;
  }
  for (const Node* level = &value; level->is_list(); level = level->items.data()) {
    if (level->items.empty()) level->fail("this list is empty");
    definition.shape.push_back(std::ssize(level->items));
  }
  if (value.is_list() && !signature.parameters.empty())
    key.fail("a table's indices have no names; write '", definition.name, "'. If this is a formula, put it in quotes");
  gather_items(value.is_map() ? value.at("formula") : value, 0, definition);
  return definition;
}

/// Calls `visit` with each index of that shape, in row-major order.
void each_index(const std::vector<Index>& shape, const std::function<void(const std::vector<Index>&)>& visit) {
  for (std::vector<Index> index(shape.size());;) {
    visit(index);
    std::size_t axis = shape.size();
    while (axis > 0 && ++index[axis - 1] == shape[axis - 1]) index[--axis] = 0;
    if (axis == 0) return;
  }
}

std::vector<Index> component_counts(const Node& given, Model& model) {
  std::vector<Index> shape;
  Index all = 1;
  const KeyValue counts = parse_value(given, KeyType::numbers, {model});
  for (const Formula& count : std::get<NumberList>(counts).items) {
    const auto value = model.definitions.value_of(count.syntax);
    if (!value) count.fail("the number of components may use only numbers, parameters and tables");
    all *= shape.emplace_back(whole_from(count, *value, 1, most_components));
    if (all > most_components) given.fail("a field has at most ", most_components, " components");
  }
  if (shape.empty()) given.fail("this list is empty");
  return shape;
}

}  // namespace

Signature signature_of(const Node& key) {
  const Word word{key.place, key.word};
  if (key.word.find('(') == std::string::npos) return {word};
  if (key.word.find(')') == std::string::npos)
    key.fail("'", key.word, "' lacks its ')'; inside YAML's braces, put a name with commas in quotes");
  const Formula head = formula_from(word);
  const Expression& call = head.syntax.root();
  Signature signature{{key.place, call.name}};
  for (const int operand : call.operands) {
    const Expression& parameter = head.syntax.expressions[operand];
    if (call.kind != Kind::call || parameter.kind != Kind::name || !is_name(parameter.name))
      key.fail("expected a name, or one with the names of its arguments as in minmod(a, b), but found '", key.word,
               "'");
    if (std::ranges::count(signature.parameters, parameter.name) > 0)
      key.fail("two arguments have the name '", parameter.name, "'");
    signature.parameters.push_back(parameter.name);
  }
  return signature;
}

void parse_definitions(const Node& section, Model& model) {
  for (std::size_t i = 0; i < section.keys.size(); ++i) {
    const Node& key = section.keys[i];
    Definition definition = definition_of(key, section.items[i]);
    if (!is_name(definition.name))
      key.fail("'", key.word, "' cannot name a definition: a name has letters, digits and _, and begins with no digit");
    key.place.blame([&] { model.definitions.add(std::move(definition)); });
  }
}

void finish_definitions(const Node& section, Model& model) {
  for (std::size_t i = 0; i < section.keys.size(); ++i) {
    const Definition& definition = *model.definitions.find(signature_of(section.keys[i]).name.word);
    for (const auto& text : definition.texts) {
      const Formula shown{{Place::of_flag(text->where), text->text}};
      shown.with_caret([&] { model.definitions.check(definition, *text); });
    }
    if (definition.has_boundary) {
      model.defined_boundaries[definition.name] =
          std::get<BoundaryValue>(parse_value(section.items[i].at("boundary"), KeyType::boundary, {model}));
    }
  }
}

void define_components(const Node& key, const Node& declaration, Model& model) {
  const Signature signature = signature_of(key);
  const std::string& name = signature.name.word;
  const Node* given = declaration.find("components");
  if (given == nullptr && name != key.word) key.fail("'", key.word, "' has an index, so it needs 'components'");
  if (given == nullptr) return;
  if (!is_name(name)) key.fail("'", name, "' cannot name a field: a name has letters, digits and _");
  Definition table{
      .name = name, .where = key.place.where(), .shape = component_counts(*given, model), .is_field = true};
  if (!signature.parameters.empty() && signature.parameters.size() != table.shape.size())
    key.fail("'", key.word, "' needs as many indices as 'components' has numbers");
  each_index(table.shape, [&](const std::vector<Index>& index) {
    std::string own = name;
    for (const Index number : index) own += text('_', number);
    table.texts.push_back(text_of({key.place, own}, name));
  });
  key.place.blame([&] { model.definitions.add(std::move(table)); });
}

std::vector<std::pair<Word, Scope>> components_of(const Node& key, Model& model) {
  const Word word{key.place, key.word};
  if (key.word.find('(') == std::string::npos) return {{word, {model}}};
  if (key.word.find(')') == std::string::npos) signature_of(key);  // it says what is wrong
  const Syntax head = formula_from(word).syntax;
  const Definition* table = model.definitions.find(head.root().name);
  if (table == nullptr || table->shape.size() != head.root().operands.size())
    key.fail("'", key.word,
             "' is no component of a field that declares 'components', nor an item of a table of fields");
  std::vector<std::string> names;
  std::vector<Index> counts;
  for (std::size_t axis = 0; axis < table->shape.size(); ++axis) {
    const Expression& index = head.expressions[head.root().operands[axis]];
    const bool is_known = model.parameters.has(index.name) || model.definitions.find(index.name) != nullptr;
    if (index.kind != Kind::name || is_known || std::ranges::count(names, index.name) > 0) continue;
    names.push_back(index.name);
    counts.push_back(table->shape[axis]);
  }
  std::vector<std::pair<Word, Scope>> components;
  each_index(counts, [&](const std::vector<Index>& index) {
    Scope scope{model};
    for (std::size_t i = 0; i < names.size(); ++i) scope.indices.emplace_back(names[i], index[i]);
    const std::string name = scope.formula(word).bare_name();
    if (name.empty()) key.fail("the table '", table->name, "' has an item that is no name, so it cannot be assigned");
    components.emplace_back(Word{key.place, name}, scope);
  });
  return components;
}

}  // namespace tessella::detail
