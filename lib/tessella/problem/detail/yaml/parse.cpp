#include "tessella/problem/detail/yaml/parse.hpp"

#include <algorithm>

#include "tessella/problem/detail/model/keys.hpp"

namespace tessella::detail {
namespace {

constexpr int format_version = 1;

const Node& section(const Node& root, const char* key) {
  static const Node absent;
  const Node* found = root.find(key);
  return found != nullptr ? *found : absent;
}

void parse_parameters(const Node& map, Model& model) {
  model.parameters = {map.place};
  for (std::size_t i = 0; i < map.keys.size(); ++i) {
    const KeyValue value = parse_value(map.items[i], KeyType::formula, {model});
    model.definitions.add_parameter(map.keys[i].word, std::get<Formula>(value).syntax);
    model.parameters.entries.push_back({{map.keys[i].place, map.keys[i].word}, KeyType::formula, value});
  }
}

Execution parse_execution(const Node& node, const Scope& scope) {
  const Keys keys = parse_keys(node, execution_keys(), "execution", scope);
  const auto is_given = [&](const char* key) { return keys.has(key) && node.at(key).word != "auto"; };
  Execution execution;
  if (keys.has("space") && keys.word("space").choice({"auto", "openmp", "cuda", "serial"}, "a space") > 0)
    execution.space = keys.word("space");
  if (keys.has("layout"))
    execution.layout = static_cast<Layout>(keys.word("layout").choice({"right", "left"}, "a layout"));
  if (is_given("tile")) execution.tile = keys.at<NumberList>("tile");
  if (is_given("block_steps")) execution.block_steps = keys.at<Formula>("block_steps");
  if (is_given("decomposition")) execution.decomposition = keys.at<NumberList>("decomposition");
  execution.portable =
      keys.has("kernels") && keys.word("kernels").choice({"auto", "portable"}, "a set of kernels") == 1;
  execution.flush_subnormals = keys.has("flush_subnormals") && keys.word("flush_subnormals").flag();
  return execution;
}

Declaration parse_declaration(const Word& name, const Node& node, const Scope& scope) {
  Declaration field{name, parse_keys(node, field_keys(), "a field", scope)};
  for (Keys::Entry& entry : field.keys.entries) {
    const Definition* model =
        entry.key.word == "like" ? scope.model.definitions.find(field.keys.word("like").word) : nullptr;
    if (model != nullptr && model->is_field) std::get<Word>(entry.value).word = model->texts[0]->text;
  }
  const char* source = nullptr;
  for (const char* key : {"file", "values", "init"}) {
    if (!field.keys.has(key)) continue;
    if (source != nullptr)
      node.key(key).fail("a field takes its cells from one place, but this has '", source, "' and '", key, "'");
    source = key;
  }
  for (const StepKey& key : file_option_keys()) {
    if (field.keys.has(key.name) && !field.keys.has("file")) node.key(key.name).fail("'", key.name, "' needs a 'file'");
  }
  if (const Node* values = node.find("values")) values->list("nested lists of numbers");
  return field;
}

/// Each after the one that it is `like`.
std::vector<Declaration> in_order_of_likeness(std::vector<Declaration> fields) {
  std::map<std::string, std::size_t> numbers;
  for (const Declaration& field : fields) {
    if (!numbers.emplace(field.name.word, numbers.size()).second)
      field.name.fail("the field '", field.name.word, "' is declared twice");
  }
  std::vector<Declaration> ordered;
  std::vector<bool> met(fields.size());
  for (std::size_t first = 0; first < fields.size(); ++first) {
    std::vector<std::size_t> chain;
    for (std::size_t at = first; !met[at];) {
      met[at] = true;
      chain.push_back(at);
      const Word* like = fields[at].keys.find<Word>("like");
      if (like == nullptr || !numbers.contains(like->word)) break;
      at = numbers[like->word];
      if (std::ranges::count(chain, at) > 0) like->fail("'like' leads in a circle, back to '", like->word, "'");
    }
    for (auto at = chain.rbegin(); at != chain.rend(); ++at) ordered.push_back(std::move(fields[*at]));
  }
  return ordered;
}

/// The declaration's name; or each of its components, with the values of the indices that its key names.
std::vector<std::pair<Word, Scope>> declared_names(const Node& key, Model& model) {
  const Signature signature = signature_of(key);
  const Definition* table = model.definitions.find(signature.name.word);
  if (table == nullptr || !table->is_field) return {{signature.name, {model}}};
  std::vector<std::pair<Word, Scope>> names;
  for (const auto& component : table->texts) {
    Scope scope{model};
    Index rest = std::ssize(names);
    for (std::size_t axis = signature.parameters.size(); axis-- > 0; rest /= table->shape[axis])
      scope.indices.emplace_back(signature.parameters[axis], rest % table->shape[axis]);
    names.emplace_back(Word{key.place, component->text}, scope);
  }
  return names;
}

/// The host program's cells take the place of those that the problem would read or make up.
void take_supplied(Declaration& field, Type type, const Model& model) {
  std::vector<std::string> replaced = names_of(file_option_keys());
  std::erase(replaced, "convert_to");
  replaced.insert(replaced.end(), {"file", "init", "values", "shape"});
  std::erase_if(field.keys.entries,
                [&](const Keys::Entry& entry) { return std::ranges::count(replaced, entry.key.word) > 0; });
  const auto writes = [&](const Step& step) { return step.writes.contains(field.name.word); };
  const bool converts = field.keys.has("type") && type_named(field.keys.word("type").word) != type;
  field.is_supplied = true;
  // One that is like another may have to wait for it. The batches have been analysed with every such field as bound.
  field.is_bound = !converts && !field.keys.has("like") && std::ranges::none_of(model.steps, writes);
}

std::vector<Declaration> parse_fields(const ProblemText& problem, Model& model) {
  const Node& fields = section(problem.root, "fields");
  std::vector<Declaration> declared;
  std::set<std::string> only_bound = problem.bound;
  for (std::size_t i = 0; i < fields.keys.size(); ++i) define_components(fields.keys[i], fields.items[i], model);
  for (std::size_t i = 0; i < fields.keys.size(); ++i) {
    for (const auto& [name, scope] : declared_names(fields.keys[i], model))
      declared.emplace_back(parse_declaration(name, fields.items[i], scope)).is_bound = only_bound.erase(name.word) > 0;
  }
  std::vector<Declaration> all;
  all.reserve(only_bound.size() + declared.size());
  for (const std::string& name : only_bound)
    all.push_back({{problem.root.place, name}, {problem.root.place}, true, true});
  std::ranges::move(in_order_of_likeness(std::move(declared)), std::back_inserter(all));
  return all;
}

}  // namespace

void check_outline(const Node& root) {
  if (root.kind == Node::Kind::empty) root.fail("the problem is empty: it needs 'fields' and 'steps'");
  root.map("a problem, with the keys 'fields' and 'steps'");
  // First, because a later version may have keys that this one does not know.
  if (const Node* version = root.find("version")) {
    const auto given = formula_from({version->place, version->scalar("a number")}).literal;
    if (!given) version->expected("a number");
    if (const Index number = whole_from(version->place, *given, 1, longest_axis); number > format_version)
      version->fail("this problem has version ", number, ", but this tessella reads up to version ", format_version);
  }
  root.allow_keys(names_of(problem_keys()), "a problem");
  section(root, "parameters").map("names with their numbers");
  section(root, "define").map("names with their formulas");
  section(root, "fields").map("names with their declarations");
}

std::shared_ptr<const Model> parse_model(const ProblemText& problem) {
  const Node& root = problem.root;
  check_outline(root);
  const auto model = std::make_shared<Model>();
  model->place = root.place;
  model->file = problem.file;
  model->kinds = problem.kinds;
  parse_definitions(section(root, "define"), *model);
  parse_parameters(section(root, "parameters"), *model);
  model->execution = parse_execution(section(root, "execution"), {*model});
  model->grid = parse_keys(section(root, "grid"), grid_keys(), "the grid", {*model});
  model->fields = parse_fields(problem, *model);
  parse_steps(section(root, "steps"), *model);
  for (Declaration& field : model->fields) {
    if (const auto given = problem.supplied.find(field.name.word); given != problem.supplied.end())
      take_supplied(field, given->second, *model);
  }
  finish_definitions(section(root, "define"), *model);
  model->definitions.end_parsing();
  add_spellings(root, *model);
  return model;
}

}  // namespace tessella::detail
