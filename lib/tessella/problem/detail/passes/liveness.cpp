#include "tessella/problem/detail/passes/passes.hpp"

namespace tessella::detail {

void find_last_uses(const Model& model, const std::vector<std::string>& kept, Schedule& schedule) {
  if (model.has_checkpoint()) return;  // it holds every field
  std::set<std::string> live(kept.begin(), kept.end());
  std::set<std::string> fields;
  for (const Step& step : model.steps) fields.insert(step.writes.begin(), step.writes.end());
  for (const Declaration& field : model.fields) {
    if (field.is_bound) live.insert(field.name.word);
    // One that is like a step's output is made late, and perhaps from others.
    const auto* like = field.keys.find<Word>("like");
    if (like != nullptr && field.keys.has("init")) live.merge(names_read(field.keys.entry("init")));
    fields.insert(field.name.word);
  }
  for (auto step = model.steps.rbegin(); step != model.steps.rend(); ++step) {
    for (const auto* names : {&step->reads, &step->writes}) {
      for (const std::string& name : *names) {
        const bool is_last = live.insert(name).second;
        if (is_last && fields.contains(name) && step != model.steps.rbegin()) schedule[*step].frees.insert(name);
      }
    }
  }
  for (const Declaration& field : model.fields) {
    if (!live.contains(field.name.word)) schedule.unused.insert(field.name.word);
  }
}

}  // namespace tessella::detail
