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

Keys parse_keys(const Node& map, const std::vector<StepKey>& known, std::string_view owner) {
  map.allow_keys(names_of(known), owner);
  Keys keys{map.place};
  for (std::size_t i = 0; i < map.keys.size(); ++i) {
    const Word key{map.keys[i].place, map.keys[i].word};
    const KeyType type = std::ranges::find(known, key.word, &StepKey::name)->type;
    if (type != KeyType::steps) keys.entries.push_back({key, type, parse_value(map.items[i], type)});
  }
  return keys;
}

/// Names of the user's own, each with a formula.
Keys parse_assignments(const Node& map) {
  Keys keys{map.place};
  for (std::size_t i = 0; i < map.keys.size(); ++i) {
    keys.entries.push_back(
        {{map.keys[i].place, map.keys[i].word}, KeyType::formula, parse_value(map.items[i], KeyType::formula)});
  }
  return keys;
}

Execution parse_execution(const Node& node) {
  const Keys keys = parse_keys(node, execution_keys(), "execution");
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

Declaration parse_declaration(const Node& name, const Node& node, bool is_bound) {
  Declaration field{{name.place, name.word}, parse_keys(node, field_keys(), "a field"), is_bound};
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

/// The numbers of the declarations, each after the one that it is `like`.
std::vector<std::size_t> declaration_order(const Node& fields) {
  std::vector<std::size_t> order;
  std::vector<bool> met(fields.keys.size());
  for (std::size_t first = 0; first < fields.keys.size(); ++first) {
    std::vector<std::size_t> chain;
    for (std::size_t at = first; !met[at];) {
      met[at] = true;
      chain.push_back(at);
      const Node* like = fields.items[at].find("like");
      const Node* model = like != nullptr ? fields.find(like->word) : nullptr;
      if (model == nullptr) break;
      at = model - fields.items.data();
      if (std::ranges::count(chain, at) > 0) like->fail("'like' leads in a circle, back to '", like->word, "'");
    }
    order.insert(order.end(), chain.rbegin(), chain.rend());
  }
  return order;
}

std::vector<Declaration> parse_fields(const ProblemText& problem) {
  const Node& fields = section(problem.root, "fields");
  std::vector<Declaration> declarations;
  for (const std::string& name : problem.bound) {
    if (fields.find(name) == nullptr)
      declarations.push_back({{problem.root.place, name}, {problem.root.place}, true, true});
  }
  for (const std::size_t i : declaration_order(fields))
    declarations.push_back(
        parse_declaration(fields.keys[i], fields.items[i], problem.bound.contains(fields.keys[i].word)));
  return declarations;
}

LoopHead loop_head(const Keys& keys, const Step* outer) {
  LoopHead loop{.may_diverge = (outer != nullptr && outer->head.may_diverge) ||
                               (keys.has("may_diverge") && keys.word("may_diverge").flag())};
  if (keys.has("until")) loop.until = keys.at<Formula>("until");
  if (keys.has("times")) {
    loop.times = keys.at<Formula>("times");
    return loop;
  }
  loop.variable = keys.word("each");
  if (loop.variable.word.empty()) loop.variable.fail("expected a name, but found ''");
  const auto& values = keys.at<NumberList>("in");
  if (!values.is_list) values.fail("expected a list of numbers, but found '", values.items[0].word, "'");
  loop.values = values.items;
  return loop;
}

void note_names(Step& step) {
  for (const Keys::Entry& entry : step.keys.entries) {
    const std::set<std::string> read = names_read(entry);
    step.reads.insert(read.begin(), read.end());
    if (entry.type == KeyType::any) step.writes.insert(read.begin(), read.end());
    if (entry.type == KeyType::output || entry.type == KeyType::in_place)
      step.writes.insert(std::get<Word>(entry.value).word);
    if (step.kind->traits.assigns == KeyType::output) step.writes.insert(entry.key.word);
  }
  for (const Step& inner : step.body) {
    step.reads.insert(inner.reads.begin(), inner.reads.end());
    step.writes.insert(inner.writes.begin(), inner.writes.end());
  }
}

class StepParser {
 public:
  explicit StepParser(const std::vector<StepKind>& kinds) : kinds_(kinds) {}

  std::vector<Step> parse(const Node& list, const Step* outer) {
    std::vector<Step> steps;
    if (list.kind == Node::Kind::empty) return steps;
    for (const Node& item : list.list("a list of steps, each after a dash"))
      steps.push_back(parse_step(item, outer, text(outer != nullptr ? outer->path + "." : "", "steps.", steps.size())));
    return steps;
  }

 private:
  /// A step without keys may be a bare word.
  const StepKind& kind_of(const Node& item) const {
    const auto bare = std::ranges::find(kinds_, item.word, &StepKind::name);
    if (item.is_scalar() && bare != kinds_.end() && !bare->traits.assigns) return *bare;
    if (item.keys.empty()) item.expected("a step with its keys, as in dilate: {...}");
    const Node& name = item.keys[0];
    const StepKind& kind = name.place.blame([&]() -> const StepKind& { return kind_named(kinds_, name.word); });
    if (item.keys.size() > 1)
      item.keys[1].fail("'", item.keys[1].word, "' stands beside '", name.word,
                        "': indent it to make it a key of that step, or give it a dash to make it a step");
    return kind;
  }

  static Keys keys_of(const Node& map, const StepKind& kind, const Place& name) {
    if (kind.traits.assigns && map.keys.empty()) map.expected("names with their formulas");
    if (kind.traits.assigns) return parse_assignments(map);
    map.allow_keys(names_of(kind.keys), kind.name);
    for (const StepKey& key : kind.keys) {
      if (key.required && map.find(key.name) == nullptr)
        name.fail(kind.name, " needs the key '", key.name, "': ", key.help);
    }
    return parse_keys(map, kind.keys, kind.name);
  }

  Step parse_step(const Node& item, const Step* outer, const std::string& path) {
    const StepKind& kind = kind_of(item);
    const Node no_keys{.place = item.place};
    const Node& map = item.is_scalar() ? no_keys : item.items[0];
    const Word name{item.is_scalar() ? item.place : item.keys[0].place, kind.name};
    Step step{name, &kind, keys_of(map, kind, name), path + "." + kind.name, count_++};
    if (outer != nullptr) {
      step.depth = outer->depth + 1;
      step.in_repeat = outer->in_repeat || outer->repeats();
    }
    if (!kind.traits.assigns && step.keys.has("every")) {
      if (!step.in_repeat) map.key("every").fail("'every' counts the passes of a repeat, but this step is in none");
      step.every = formula_from(step.keys.word("every"));
    }
    if (step.is_loop()) {
      step.head = loop_head(step.keys, outer);
      step.body = parse(map.at("steps"), &step);
    }
    step.end = count_;
    note_names(step);
    return step;
  }

  const std::vector<StepKind>& kinds_;
  int count_ = 0;
};

void list_steps(const std::vector<Step>& steps, std::vector<const Step*>& all) {
  for (const Step& step : steps) {
    all.push_back(&step);
    list_steps(step.body, all);
  }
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
  section(root, "fields").map("names with their declarations");
}

std::shared_ptr<const Model> parse_model(const ProblemText& problem) {
  const Node& root = problem.root;
  check_outline(root);
  const auto model = std::make_shared<Model>();
  model->place = root.place;
  model->file = problem.file;
  model->kinds = problem.kinds;
  model->execution = parse_execution(section(root, "execution"));
  model->grid = parse_keys(section(root, "grid"), grid_keys(), "the grid");
  model->parameters = parse_assignments(section(root, "parameters"));
  model->fields = parse_fields(problem);
  model->steps = StepParser(model->kinds).parse(section(root, "steps"), nullptr);
  list_steps(model->steps, model->all_steps);
  add_spellings(root, *model);
  return model;
}

}  // namespace tessella::detail
