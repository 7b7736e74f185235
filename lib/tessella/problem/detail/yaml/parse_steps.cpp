#include <algorithm>

#include "tessella/problem/detail/batches/fresh_fields.hpp"
#include "tessella/problem/detail/model/keys.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"
#include "tessella/problem/detail/yaml/parse.hpp"

namespace tessella::detail {
namespace {

/// Names of the user's own, each with a formula.
Keys parse_assignments(const Node& map, Model& model) {
  if (map.keys.empty()) map.expected("names with their formulas");
  Keys keys{map.place};
  std::set<std::string> assigned;
  for (std::size_t i = 0; i < map.keys.size(); ++i) {
    for (const auto& [name, scope] : components_of(map.keys[i], model)) {
      if (!assigned.insert(name.word).second) name.fail("this step assigns '", name.word, "' twice");
      keys.entries.push_back({name, KeyType::formula, parse_value(map.items[i], KeyType::formula, scope)});
    }
  }
  return keys;
}

LoopHead loop_head(const Keys& keys, const Step* outer) {
  LoopHead loop{.may_diverge = (outer != nullptr && outer->head.may_diverge) ||
                               (keys.has("may_diverge") && keys.word("may_diverge").flag())};
  if (keys.has("until")) loop.until = keys.at<Formula>("until");
  if (keys.has("times")) loop.times = keys.at<Formula>("times");
  if (keys.has("dt"))
    loop.order = keys.has("method") ? 1 + keys.word("method").choice({"euler", "rk2", "rk3", "rk4"}, "a method") : 3;
  if (loop.times || loop.order > 0) return loop;
  loop.variable = keys.word("each");
  if (loop.variable.word.empty()) loop.variable.fail("expected a name, but found ''");
  const std::array sources{"in", "range", "files"};
  if (std::ranges::count_if(sources, [&](const char* key) { return keys.has(key); }) != 1)
    keys.fail("for needs just one of the keys 'in', 'range' and 'files'");
  loop.over_files = keys.has("files");
  if (const auto* values = keys.find<NumberList>("in"); values != nullptr && !values->is_list)
    values->fail("expected a list of numbers, but found '", values->items[0].word, "'");
  if (const auto* range = keys.find<NumberList>("range");
      range != nullptr && (range->items.size() < 2 || range->items.size() > 3))
    range->fail("expected [from, to] or [from, to, step]");
  return loop;
}

void note_names(Step& step, const Definitions& definitions) {
  for (const Keys::Entry& entry : step.keys.entries) {
    const std::set<std::string> read = names_read(entry, definitions);
    step.reads.insert(read.begin(), read.end());
    if (entry.type == KeyType::any) step.writes.insert(read.begin(), read.end());
    if (entry.type == KeyType::output || entry.type == KeyType::in_place)
      step.writes.insert(std::get<Word>(entry.value).word);
    if (step.kind->traits.assigns == KeyType::output) step.writes.insert(entry.key.word);
    if (step.kind == &rates_step()) step.reads.insert(entry.key.word);
  }
  step.reads_file = step.kind->traits.reads_file;
  for (const Step& inner : step.body) {
    step.reads_file |= inner.reads_file;
    step.reads.insert(inner.reads.begin(), inner.reads.end());
    step.writes.insert(inner.writes.begin(), inner.writes.end());
  }
}

class StepParser {
 public:
  explicit StepParser(Model& model) : model_(model), kinds_(model.kinds) {}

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

  Keys keys_of(const Node& map, const StepKind& kind, const Place& name) const {
    if (kind.traits.assigns) return parse_assignments(map, model_);
    map.allow_keys(names_of(kind.keys), kind.name);
    for (const StepKey& key : kind.keys) {
      if (key.required && map.find(key.name) == nullptr)
        name.fail(kind.name, " needs the key '", key.name, "': ", key.help);
    }
    return parse_keys(map, kind.keys, kind.name, {model_});
  }

  Step parse_step(const Node& item, const Step* outer, const std::string& path) {
    const StepKind& kind = kind_of(item);
    const Node no_keys{.place = item.place};
    const Node& map = item.is_scalar() ? no_keys : item.items[0];
    const Word name{item.is_scalar() ? item.place : item.keys[0].place, kind.name};
    return step_of(name, kind, map, outer, path + "." + kind.name);
  }

  Step step_of(const Word& name, const StepKind& kind, const Node& map, const Step* outer, const std::string& path) {
    Step step{name, &kind, keys_of(map, kind, name), path, count_++};
    if (outer != nullptr) {
      step.depth = outer->depth + 1;
      step.in_repeat = outer->in_repeat || outer->repeats();
    }
    kind.traits.assigns ? refuse_timing(step) : parse_timing(step);
    if (step.is_loop()) step.head = loop_head(step.keys, outer);
    if (step.is_loop()) step.body = step.evolves() ? evolve_body(step, map) : parse(map.at("steps"), &step);
    step.end = count_;
    note_names(step, model_.definitions);
    return step;
  }

  /// The key would become a name, and the step would run each time.
  void refuse_timing(const Step& step) const {
    for (const char* key : {"every", "interval"}) {
      if (in_evolve_ && step.keys.has(key))
        step.keys.entry(key).key.fail("'", step.name.word, "' acts in every time step, and takes no '", key,
                                      "'; if that is a name of yours, choose another");
    }
  }

  void parse_timing(Step& step) const {
    const Keys& keys = step.keys;
    if (keys.has("every")) {
      if (!step.in_repeat)
        keys.entry("every").key.fail("'every' counts the passes of a repeat or an evolve, but this step is in none");
      step.every = formula_from(keys.word("every"), model_.definitions);
    }
    if (!keys.has("interval") || keys.entry("interval").type != KeyType::interval) return;
    const Word& key = keys.entry("interval").key;
    if (!in_evolve_) key.fail("'interval' is a time of an evolve, but this step is in none; in a repeat, use 'every'");
    if (step.every) key.fail("a step has 'every' or 'interval', but this has both");
    step.interval = keys.at<Formula>("interval");
  }

  std::vector<Step> evolve_body(const Step& loop, const Node& map) {
    if (std::exchange(in_evolve_, true)) loop.name.fail("an evolve cannot stand inside another, as there is one time");
    const Word name{map.key("rates").place, "rates"};
    Step rates = step_of(name, rates_step(), map.at("rates"), &loop, loop.path + ".rates");
    std::vector<Step> body = map.find("steps") != nullptr ? parse(map.at("steps"), &loop) : std::vector<Step>();
    body.insert(body.begin(), std::move(rates));
    in_evolve_ = false;
    return body;
  }

  Model& model_;
  bool in_evolve_ = false;
  const std::vector<StepKind>& kinds_;
  int count_ = 0;
};

void list_steps(const std::vector<Step>& steps, std::vector<const Step*>& all) {
  for (const Step& step : steps) {
    all.push_back(&step);
    list_steps(step.body, all);
  }
}

void find_fresh_fields(std::vector<Step>& steps, const Model& model) {
  for (Step& step : steps) {
    if (step.is_batch()) step.head.fresh = fresh_fields(model, step);
    find_fresh_fields(step.body, model);
  }
}

}  // namespace

void parse_steps(const Node& list, Model& model) {
  model.steps = StepParser(model).parse(list, nullptr);
  list_steps(model.steps, model.all_steps);
  find_fresh_fields(model.steps, model);
}

}  // namespace tessella::detail
