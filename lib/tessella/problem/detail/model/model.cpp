#include "tessella/problem/detail/model/model.hpp"

#include <algorithm>

namespace tessella::detail {
namespace {

void add_names_of_any(const Word& word, const Definitions& definitions, std::set<std::string>& names) {
  try {
    names.merge(names_in(formula_from(word, definitions).syntax));
  } catch (const InputError&) {
    return;  // the step has its own use for the word
  }
}

}  // namespace

const Keys::Entry* Keys::lookup(std::string_view key) const {
  const auto found = std::ranges::find_if(entries, [&](const Entry& each) { return each.key.word == key; });
  return found != entries.end() ? &*found : nullptr;
}

const Keys::Entry& Keys::entry(std::string_view key) const {
  const Entry* found = lookup(key);
  if (found == nullptr) fail("the key '", key, "' is missing");
  return *found;
}

const Place& Keys::place(std::string_view key) const {
  return std::visit([](const Place& value) -> const Place& { return value; }, entry(key).value);
}

const Word& Keys::word(std::string_view key) const {
  if (const auto* plain = find<Word>(key)) return *plain;
  if (const auto* formula = find<Formula>(key)) return *formula;
  if (const auto* pattern = find<FilePattern>(key)) return *pattern;
  place(key).fail("expected one word or number for '", key, "'");
}

std::set<std::string> names_read(const Keys::Entry& entry, const Definitions& definitions) {
  std::set<std::string> names;
  const auto add_cells = [&](const CellsValue* cells) {
    if (cells != nullptr && cells->field) names.insert(cells->field->word);
  };
  add_cells(std::get_if<CellsValue>(&entry.value));
  if (const auto* element = std::get_if<ElementValue>(&entry.value)) {
    for (const auto* cells : {&element->footprint, &element->heights}) add_cells(*cells ? &**cells : nullptr);
  } else if (const auto* formula = std::get_if<Formula>(&entry.value)) {
    names = names_in(formula->syntax);
  } else if (entry.type == KeyType::input || entry.type == KeyType::in_place) {
    names.insert(std::get<Word>(entry.value).word);
  } else if (entry.type == KeyType::inputs) {
    for (const Word& field : std::get<WordList>(entry.value).items) names.insert(field.word);
  } else if (entry.type == KeyType::any) {
    const auto* list = std::get_if<WordList>(&entry.value);
    for (const Word& word : list != nullptr ? list->items : std::vector{std::get<Word>(entry.value)})
      add_names_of_any(word, definitions, names);
  }
  return names;
}

bool Model::has_checkpoint() const {
  return std::ranges::any_of(all_steps, [](const Step* step) { return step->kind->traits.is_checkpoint; });
}

const Step* Model::first_evolve() const {
  const auto found = std::ranges::find_if(all_steps, &Step::evolves);
  return found != all_steps.end() ? *found : nullptr;
}

bool Model::is_written_first(const std::string& field) const {
  const auto first = std::ranges::find_if(all_steps, [&](const Step* step) {
    return !step->is_loop() && (step->reads.contains(field) || step->writes.contains(field));
  });
  return first != all_steps.end() && !(*first)->reads.contains(field);
}

}  // namespace tessella::detail
