#include "tessella/problem/detail/batches/fresh_fields.hpp"

#include <algorithm>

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
    for (const std::string& name : loop_.writes) {
      if (!is_replaced(name)) continue;
      per_file_.insert(name);
      const Declaration* declared = declaration_of(name);
      if (declared == nullptr || !(brings_cells(*declared) || declared->keys.has("init"))) fresh_.insert(name);
    }
    // Each stands behind the one that it is like.
    for (const Declaration& field : model_.fields) {
      if (!follows_the_file(field)) continue;
      per_file_.insert(field.name.word);
      fresh_.insert(field.name.word);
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

  /// Whether each pass writes it before it reads it.
  bool is_replaced(const std::string& name) const {
    if (is_read_first(inside_, name)) return false;
    if (declaration_of(name) == nullptr && first_writer(before_, name) == nullptr) return true;
    // A formula without fields takes the grid of the one that it assigns.
    const Step& step = *first_writer(inside_, name);
    return step.runs_in_every_pass() &&
           (step.kind->traits.reads_file ||
            std::ranges::any_of(step.reads, [&](const std::string& read) { return is_field(read); }));
  }

  /// Without those of other batches that have a use of their own for the field.
  Steps around(Steps steps, const std::string& name) const {
    for (const Step* other : model_.all_steps) {
      if (other->is_batch() && other != &loop_ && !other->contains(loop_.number) && other->writes.contains(name))
        std::erase_if(steps, [&](const Step* step) { return other->contains(step->number); });
    }
    return steps;
  }

  /// Whether a field that is like a file's is declared again for each file.
  bool follows_the_file(const Declaration& field) const {
    const auto is_per_file = [&](const std::string& name) { return per_file_.contains(name); };
    const std::string& name = field.name.word;
    if (brings_cells(field) || !field.keys.has("like") || !is_per_file(field.keys.word("like").word)) return false;
    if (!loop_.writes.contains(name))
      return first_writer(before_, name) == nullptr && first_writer(behind_, name) == nullptr;
    if (!is_read_first(inside_, name)) return true;
    if (first_writer(around(before_, name), name) != nullptr) return false;
    if (field.keys.has("init") && std::ranges::any_of(names_read(field.keys.entry("init")), is_per_file)) return true;
    return !goes_on(field);
  }

  /// For one that a pass reads and then changes. A sum over the files goes on, and a simulation for each does not.
  bool goes_on(const Declaration& field) const {
    const std::string& name = field.name.word;
    const bool is_only_updated = std::ranges::all_of(inside_, [&](const Step* step) {
      return !step->writes.contains(name) || (step->depth == loop_.depth + 1 && step->kind->traits.assigns);
    });
    if (is_only_updated == is_read_first(around(behind_, name), name)) return is_only_updated;
    field.keys.place("like").fail(
        "in the loop on line ", loop_.name.line, ", '", name,
        "' may be meant to go on from pass to pass, or to begin anew. To go on, make it like a field that the "
        "loop does not read, such as one with the first file; to begin anew, set it with an 'update' in each pass");
  }

  const Model& model_;
  const Step& loop_;
  Steps before_, inside_, behind_;  ///< without loops
  std::set<std::string> per_file_, fresh_;
};

}  // namespace

std::set<std::string> fresh_fields(const Model& model, const Step& loop) { return FreshFields(model, loop).find(); }

}  // namespace tessella::detail
