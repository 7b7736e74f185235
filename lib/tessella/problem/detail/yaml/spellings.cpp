#include <algorithm>
#include <span>
#include <utility>

#include "tessella/core/detail/exec/cache.hpp"
#include "tessella/io/detail/words.hpp"
#include "tessella/problem/detail/yaml/parse.hpp"

// Checkpoints hold these paths and texts, so they are part of that format.
namespace tessella::detail {
namespace {

/// One spelling for a number, and none of a formula's spaces.
void append(std::string word, Spelling& to) {
  if (const auto number = cell_in(word)) return void(to.text += text(*number));
  std::string name;
  for (const char letter : word + ' ') {
    if (is_name(std::string{'_', letter})) {
      name += letter;
    } else if (!name.empty()) {
      to.names.insert(std::exchange(name, {}));
    }
  }
  std::erase_if(word, [](char c) { return blanks.find(c) != std::string_view::npos; });
  to.text += word;
}

void add(const Node& node, const std::string& path, Model& model) {
  if (node.is_scalar()) return append(node.word, model.spellings[path]);
  // A long list of numbers stays one entry.
  if (node.is_list() && std::ranges::all_of(node.items, &Node::is_scalar)) {
    Spelling& list = model.spellings[path] = {"["};
    for (const Node& item : node.items) {
      if (list.text.size() > 1) list.text += ',';
      append(item.word, list);
    }
    return void(list.text += ']');
  }
  if (node.items.empty()) model.spellings[path];
  for (std::size_t i = 0; i < node.items.size(); ++i)
    add(node.items[i], text(path, '.', node.is_map() ? node.keys[i].word : text(i)), model);
}

void add_steps(const Node& list, std::span<const Step> steps, Model& model) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    model.spellings[step.path] = {"a step"};
    if (list.items[i].is_scalar() || step.kind->traits.is_checkpoint) continue;
    const Node& keys = list.items[i].items[0];
    for (std::size_t k = 0; k < keys.keys.size(); ++k) {
      const std::string& key = keys.keys[k].word;
      const bool lifts_a_refusal = key == "overwrite" || key == "may_diverge" || key == "net_source";
      if (step.is_loop() && key == "steps") {
        add_steps(keys.items[k], std::span(step.body).subspan(step.evolves() ? 1 : 0), model);
      } else if (!lifts_a_refusal || step.kind->traits.assigns) {
        add(keys.items[k], step.path + "." + key, model);
      }
    }
  }
}

void spell_all(const Node& node, std::string& all) {
  all += text(node.word.size(), ':', node.word, '(');
  for (const auto* part : {&node.keys, &node.items}) {
    for (const Node& inner : *part) spell_all(inner, all);
  }
  all += ')';
}

}  // namespace

void add_spellings(const Node& root, Model& model) {
  for (const char* section : {"grid", "define", "fields"}) {
    if (const Node* node = root.find(section)) add(*node, section, model);
  }
  if (const Node* steps = root.find("steps")) add_steps(*steps, model.steps, model);
  std::string all;
  spell_all(root, all);
  model.checksum = checksum(all);
}

}  // namespace tessella::detail
