#include "tessella/problem/detail/passes/passes.hpp"

namespace tessella::detail {

void check_bindings(const Model& model) {
  std::set<std::string> used;
  for (const Step& step : model.steps) {
    used.insert(step.reads.begin(), step.reads.end());
    used.insert(step.writes.begin(), step.writes.end());
  }
  for (const Declaration& field : model.fields) {
    if (!field.is_implicit) used.insert(field.name.word);
    for (const Keys::Entry& entry : field.keys.entries) used.merge(names_read(entry));
  }
  for (const Declaration& field : model.fields) {
    const std::string& name = field.name.word;
    if (field.is_bound && field.keys.has("file"))
      field.keys.place("file").fail("'", name,
                                    "' is bound to a View, so this file would not be read; drop one of them");
    if (used.contains(name)) continue;
    const std::string hint = suggestion(name, {used.begin(), used.end()});
    model.place.fail(field.is_supplied ? "an array is given for '" : "a View is bound to '", name,
                     "', but the problem has no field of that name",
                     hint.empty() ? "; to bind it all the same, declare it: fields: {" + name + ": {}}" : hint);
  }
}

}  // namespace tessella::detail
