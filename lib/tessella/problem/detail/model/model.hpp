#pragma once

#include <filesystem>
#include <map>

#include "tessella/problem/detail/model/values.hpp"
#include "tessella/problem/step_kind.hpp"

// A problem as it is after parsing: every value has its type, and every step knows the names that it reads and writes.
namespace tessella::detail {

/// The keys of a step or a section, in the order of the file.
struct Keys : Place {
  struct Entry {
    Word key;
    KeyType type;
    KeyValue value;
  };
  std::vector<Entry> entries{};

  bool has(std::string_view key) const { return lookup(key) != nullptr; }
  /// Throws if the key is missing.
  const Entry& entry(std::string_view key) const;
  /// That of the key's value.
  const Place& place(std::string_view key) const;
  /// Null if the key is missing, or of another type.
  template <class Value>
  const Value* find(std::string_view key) const {
    const Entry* found = lookup(key);
    return found != nullptr ? std::get_if<Value>(&found->value) : nullptr;
  }
  template <class Value>
  const Value& at(std::string_view key) const {
    const Value* value = std::get_if<Value>(&entry(key).value);
    if (value == nullptr) place(key).fail("the step reads '", key, "' as another type than its kind declares");
    return *value;
  }
  /// The text of a value that is no list.
  const Word& word(std::string_view key) const;

 private:
  const Entry* lookup(std::string_view key) const;
};

/// The names that a key's value reads, but for those in numbers that no field can stand in.
std::set<std::string> names_read(const Keys::Entry& entry, const Definitions& definitions = {});

struct Declaration {
  Word name;
  Keys keys{};
  bool is_bound = false;     ///< to a host program's View
  bool is_implicit = false;  ///< only the binding declares it
  bool is_supplied = false;  ///< it begins with a host program's cells, and is bound to them if they never change
};

/// A `repeat` has `times`, an `evolve` an order, and a `for` a variable. Its keys give that its values.
struct LoopHead {
  int order = 0;  ///< of its Runge-Kutta method, which has as many stages
  std::optional<Formula> times{}, until{};
  Word variable{};
  bool over_files = false;
  std::set<std::string> fresh{};  ///< of a batch: the fields that each pass begins without
  bool may_diverge = false;       ///< by its own key, or that of a loop around it
};

struct Step {
  Word name;
  const StepKind* kind = nullptr;
  Keys keys{};
  std::string path{};  ///< "steps.0.repeat"
  int number = 0;      ///< in the order of the file
  int end = 0;         ///< the number after that of its last inner step
  int depth = 0;       ///< the loops around it
  bool in_repeat = false;
  bool reads_file = false;  ///< or one of its inner steps does
  std::optional<Formula> every{}, interval{};
  LoopHead head{};
  std::vector<Step> body{};  ///< that of an evolve begins with its rates
  /// With those of its inner steps. A key of KeyType::any adds to both.
  std::set<std::string> reads{}, writes{};

  bool is_loop() const { return !kind->plan; }
  bool evolves() const { return head.order > 0; }
  /// Whether `step` counts its passes.
  bool repeats() const { return head.times || evolves(); }
  /// Whether it is a `for` that has a `read` in it.
  bool is_batch() const { return is_loop() && !repeats() && reads_file; }
  bool runs_in_every_pass() const { return !every && !interval; }
  bool contains(int other) const { return number < other && other < end; }
};

struct Execution {
  std::optional<Word> space{};  ///< empty for auto, as the others are
  std::optional<Layout> layout{};
  std::optional<NumberList> tile{};
  std::optional<Formula> block_steps{};
  std::optional<NumberList> decomposition{};
  bool portable = false;
  bool flush_subnormals = false;
};

/// A value in one spelling, to tell whether two problems are the same.
struct Spelling {
  std::string text{};
  std::set<std::string> names{};
};

struct Model {
  Place place{};
  std::filesystem::path file{};  ///< empty if it came from none
  std::vector<StepKind> kinds{};
  Execution execution{};
  Keys grid{}, parameters{};
  Definitions definitions{};  ///< no formula of the model has any left
  std::map<std::string, BoundaryValue> defined_boundaries{};
  std::map<std::string, FaceFormula> face_formulas{};  ///< by key
  std::vector<Declaration> fields{};                   ///< each after the one that it is `like`
  std::vector<Step> steps{};
  std::vector<const Step*> all_steps{};         ///< by number
  std::map<std::string, Spelling> spellings{};  ///< by dotted path; what a restart compares
  std::uint64_t checksum = 0;                   ///< of everything

  Model() = default;
  Model(const Model&) = delete;

  bool has_checkpoint() const;
  /// Null if there is none.
  const Step* first_evolve() const;
  /// Whether a step replaces the field before any reads it.
  bool is_written_first(const std::string& field) const;
};

}  // namespace tessella::detail
