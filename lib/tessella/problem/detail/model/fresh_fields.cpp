#include <algorithm>

#include "tessella/problem/detail/model/model.hpp"

namespace tessella::detail {
namespace {

class FreshFields {
 public:
  FreshFields(const Model& model, const Step& loop) : model_(model), loop_(loop) {
    for (const Step* step : model.all_steps) {
      if (!step->is_loop())
        (step->number < loop.number ? before_ : (step->number < loop.end ? inside_ : behind_)).push_back(step);
    }
  }

  std::set<std::string> find() {
    if (std::ranges::none_of(inside_, [](const Step* step) { return step->kind->traits.reads_file; })) return {};
    for (const std::string& name : loop_.writes) {
      if (is_made_anew(name)) fresh_.insert(name);
    }
    // Each stands behind the one that it is like.
    for (const Declaration& field : model_.fields) {
      if (follows_the_file(field)) fresh_.insert(field.name.word);
    }
    return fresh_;
  }

 private:
  using Steps = std::vector<const Step*>;

  static const Step* first_writer(const Steps& steps, const std::string& name) {
    const auto found = std::ranges::find_if(steps, [&](const Step* step) { return step->writes.contains(name); });
    return found != steps.end() ? *found : nullptr;
  }
  /// Whether a step reads it before one has replaced it.
  static bool is_read_first(const Steps& steps, const std::string& name) {
    const auto first = std::ranges::find_if(
        steps, [&](const Step* step) { return step->reads.contains(name) || step->writes.contains(name); });
    return first != steps.end() && (*first)->reads.contains(name);
  }
  const Declaration* declaration_of(const std::string& name) const {
    const auto found =
        std::ranges::find_if(model_.fields, [&](const Declaration& field) { return field.name.word == name; });
    return found != model_.fields.end() ? &*found : nullptr;
  }
  bool is_field(const std::string& name) const {
    return declaration_of(name) != nullptr || loop_.writes.contains(name) || first_writer(before_, name) != nullptr;
  }
  static bool brings_cells(const Declaration& field) {
    return field.is_bound || field.keys.has("file") || field.keys.has("values");
  }

  bool is_made_anew(const std::string& name) const {
    const Declaration* declared = declaration_of(name);
    if (is_read_first(inside_, name) ||
        (declared != nullptr && (brings_cells(*declared) || declared->keys.has("init"))))
      return false;
    if (declared == nullptr && first_writer(before_, name) == nullptr) return true;
    // A formula without fields takes the grid of the one that it assigns.
    const Step& step = *first_writer(inside_, name);
    return step.runs_in_every_pass() &&
           (step.kind->traits.reads_file ||
            std::ranges::any_of(step.reads, [&](const std::string& read) { return is_field(read); }));
  }

  /// One that is like a file's field is declared again for each file, unless an update of the loop's own adds to it.
  bool follows_the_file(const Declaration& field) const {
    const auto is_fresh = [&](const std::string& name) { return fresh_.contains(name); };
    const std::string& name = field.name.word;
    if (brings_cells(field) || !field.keys.has("like") || !is_fresh(field.keys.word("like").word)) return false;
    const Step* writer = first_writer(inside_, name);
    if (writer == nullptr || !is_read_first(inside_, name)) return true;
    if (field.keys.has("init") && std::ranges::any_of(names_read(field.keys.entry("init")), is_fresh)) return true;
    if (writer->depth == loop_.depth + 1 && writer->kind->traits.assigns) return false;
    if (is_read_first(behind_, name)) {
      field.keys.place("like").fail(
          "'", name, "' is used behind the loop on line ", loop_.name.line,
          ", and may be meant to go on from pass to pass or to begin anew. To go on, make it like a field that "
          "no step of the loop reads from a file; to begin anew, set it with an 'update' in each pass");
    }
    return true;
  }

  const Model& model_;
  const Step& loop_;
  Steps before_, inside_, behind_;  ///< without loops
  std::set<std::string> fresh_;
};

}  // namespace

std::set<std::string> fresh_fields(const Model& model, const Step& loop) {
  return loop.repeats() ? std::set<std::string>() : FreshFields(model, loop).find();
}

}  // namespace tessella::detail
