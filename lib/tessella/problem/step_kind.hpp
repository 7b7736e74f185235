#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tessella/core/boundary.hpp"
#include "tessella/io/array_info.hpp"

// How a kind of step is defined, by tessella and by a host program alike. Parsing, validation, help, the memory
// estimate and the report all follow from it.
namespace tessella {
namespace detail {
class Planner;
struct StepArguments;
}  // namespace detail

/// A field that a step reads or writes.
struct AnyFieldHandle {
  int place;
  bool is_output;
};

/// One whose type and rank are known at compile time. `T` is const for an input.
template <class T, int Rank>
struct FieldHandle : AnyFieldHandle {};

struct ResultHandle {
  int number;
};

/// Reads a step's keys, and declares what the step needs. A wrong value is refused with its place in the file.
class StepSetup {
 public:
  explicit StepSetup(detail::Planner& planner) : planner_(planner) {}

  bool has(const std::string& key) const;
  std::string word(const std::string& key) const;
  /// A list, or one word.
  std::vector<std::string> words(const std::string& key) const;
  /// The place of the key's word among `words`. `what` is such as "a unit".
  int choice(const std::string& key, const std::vector<std::string>& words, const std::string& what) const;
  /// False if the key is missing.
  bool flag(const std::string& key) const;
  /// A formula of parameters, loop variables and results. The step is planned again when it changes. While the problem
  /// is validated, results have no values, and a formula of them gives `stand_in`.
  double number(const std::string& key, double stand_in = 1);
  /// A list, or one number.
  std::vector<double> numbers(const std::string& key, double stand_in = 1);
  Index whole(const std::string& key, Index least, Index most);
  [[noreturn]] void refuse(const std::string& key, const std::string& why) const;

  /// The field that the key names. With a `reach`, its array has so many more cells on each side of each axis, which
  /// come from the other ranks and from the field's boundary.
  AnyFieldHandle input(const std::string& key, Index reach = 0);
  /// One that must have this type and rank.
  template <class T, int Rank>
  FieldHandle<const T, Rank> input(const std::string& key, Index reach = 0) {
    return {input_of(key, reach, detail::type_of<std::remove_const_t<T>>(), Rank)};
  }
  /// The type, shape, spacing and origin of the whole field.
  ArrayInfo info(AnyFieldHandle field) const;
  Boundary boundary(AnyFieldHandle field) const;

  /// The field to make or replace. Its memory is never an input's, and the step sets every cell. It has the type,
  /// shape, spacing, origin and unit in `info`. On the same axes as `like`, it takes its boundary.
  AnyFieldHandle output(const std::string& key, AnyFieldHandle like, const ArrayInfo& info);
  /// One on the grid of `like`, or with another `shape` of the same spacing and origin.
  template <class T, class Other, int Rank>
  FieldHandle<T, Rank> output(const std::string& key, FieldHandle<const Other, Rank> like,
                              std::optional<Indices<Rank>> shape = {}) {
    static_assert(detail::is_cell_type<T> && !std::is_const_v<T>,
                  "tessella: an output's cells must be bool, an integer, float or double");
    ArrayInfo made = info(like);
    made.type = detail::type_of<T>();
    for (int axis = 0; shape && axis < Rank; ++axis) made.shape[axis] = (*shape)[axis];
    return {output(key, like, made)};
  }
  ResultHandle result(const std::string& key);

  /// Asks for scratch memory in the problem's space. It counts in the peak, and keeps nothing between calls.
  void set_workspace(std::size_t bytes);
  /// For `check` and the report.
  void set_algorithm(const std::string& name);

  /// For the steps that plan the library's own kernels.
  detail::Planner& planner() const { return planner_; }

 private:
  AnyFieldHandle input_of(const std::string& key, Index reach, CellType type, int rank);

  detail::Planner& planner_;
};

/// One run of a step.
class StepCall {
 public:
  explicit StepCall(const detail::StepArguments& arguments) : arguments_(arguments) {}

  /// This rank's cells of a field, for this call only: buffers are swapped between steps.
  AnyArray array(AnyFieldHandle field) const;
  /// The same as an unmanaged strided View.
  template <class Exec, class T, int Rank>
  auto view(const Exec& exec, FieldHandle<T, Rank> field) const {
    return array(field).template view<T, Rank>(exec);
  }
  /// The field's indices of that View's first cell: negative in a halo, and positive behind other ranks' cells.
  template <class T, int Rank>
  Indices<Rank> first_cell(FieldHandle<T, Rank> field) const {
    const AnyArray cells = array(field);
    Indices<Rank> first{};
    for (int axis = 0; axis < Rank; ++axis) first[axis] = cells.first(axis);
    return first;
  }
  std::byte* workspace() const;
  /// The instance that the problem runs on. Throws if it is no `Exec`.
  template <class Exec>
  const Exec& instance() const {
    return *static_cast<const Exec*>(instance_named(Exec::name()));
  }
  void set(ResultHandle result, double value) const;

  /// The same in the form that the library's own kernels take.
  operator const detail::StepArguments&() const { return arguments_; }

 private:
  const void* instance_named(const std::string& space) const;

  const detail::StepArguments& arguments_;
};

/// What a key's value is parsed as. It also tells the checks which names a step reads and makes.
enum class KeyType {
  any,       ///< a word, a number or a list of them, which counts as reading every name in it
  word,      ///< that names nothing in the problem
  words,     ///< one, or a list
  flag,      ///< true or false
  formula,   ///< of numbers or of fields
  numbers,   ///< one formula, or a list
  input,     ///< the name of a field that the step reads
  output,    ///< that of one which it makes or replaces
  in_place,  ///< that of one which it reads and replaces
  result,    ///< that of a result which it makes
  // Only the Planner evaluates the rest.
  boundary,
  element,
  cells,     ///< nested lists, or a field's name
  file,      ///< an output's path, which may hold {name}
  steps,     ///< a loop's body
  rates,     ///< the fields that an evolve advances, each with a formula
  interval,  ///< the time between a step's runs inside an evolve
  points,    ///< positions, or a file of them
  inputs,    ///< a list of fields that the step reads
  files      ///< one path that may hold {name}, or a list
};

struct StepKey {
  std::string name;
  std::string help;
  bool required = true;
  KeyType type = KeyType::any;
};

/// What the passes over a problem may take for granted of a step. All but `has_effects` need the Planner.
struct StepTraits {
  /// If set, the keys are the user's own names for outputs or for results, each with a formula.
  std::optional<KeyType> assigns{};
  /// It acts beyond the problem's fields and results, so tuning leaves it out.
  bool has_effects = false;
  /// It saves all that a restart needs.
  bool is_checkpoint = false;
  /// Its plan opens a file, so validation plans it in every pass of a `for`.
  bool reads_file = false;
  /// Of a formula that is a bare field, it needs only the statistics.
  bool reduces = false;
  /// It can take an output's statistics as it stores, and several passes of its loop at once.
  bool fuses = false;
};

using StepWork = std::function<void(const StepCall&)>;

struct StepKind {
  std::string name;
  std::string summary;
  /// A key named "every" makes the step run only on some passes of a repeat or an evolve, and brings "interval".
  std::vector<StepKey> keys;
  /// Reads the keys and returns the work. It is also called to validate, so it must run nothing itself.
  std::function<StepWork(StepSetup&)> plan;
  /// Whether it is right on many ranks, where each sees only its block of a field, which may be empty, and all must
  /// set the same results.
  bool on_shares = false;
  StepTraits traits{};
};

}  // namespace tessella
