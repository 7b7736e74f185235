#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tessella/arrays/detail/statistics.hpp"
#include "tessella/core/detail/array/small_array.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/formula/detail/ir/lower.hpp"
#include "tessella/problem/detail/history.hpp"
#include "tessella/problem/detail/pool.hpp"

// Everything that has a name while a problem runs.
namespace tessella::detail {

struct FieldInfo {
  Type type = Type::float64;
  Grid grid{};
  FaceRules rules{};

  FieldInfo as(Type other) const { return {other, grid, rules}; }
  /// The field of these cells, which stay at their positions.
  FieldInfo part(const Box3& box) const {
    FieldInfo result = *this;
    result.grid.shape = box.extents();
    result.grid.start_at(box.begin);
    return result;
  }
  FieldInfo in_order(const Order& order) const {
    FieldInfo result{type, {grid.rank, order(grid.shape), grid}, order(rules)};
    result.grid.reorder(order);
    return result;
  }
  std::size_t bytes() const { return static_cast<std::size_t>(volume(grid.shape)) * size_of(type); }
  /// "float32 (4, 5)"
  std::string text() const { return type_name(type) + " " + shape_text(grid.shape, grid.rank); }
  friend bool operator==(const FieldInfo&, const FieldInfo&) = default;
};

/// Memory of the host program that stands for a field.
struct Binding {
  Array array;
  bool writable = true;
  std::shared_ptr<const void> owner{};
  bool on_host = true;  ///< whether those spaces can reach it
  bool on_device = true;
  bool converts = false;  ///< whether the problem declares its type, so that outputs are converted to it
  /// On many ranks, each one's box. They follow each other on the first axis.
  std::vector<Box3> boxes{};

  Index3 shape() const { return boxes.empty() ? array.box.end : boxes.back().end; }
};

/// The cells that are not finite which a field may hold on purpose. Each takes in those before it.
enum class Gaps : std::uint8_t {
  none,
  some_nan,  ///< beside finite cells
  some,      ///< infinities too
  any
};

struct Node;

/// What a loop knows of a field's cells being finite.
struct Finiteness {
  std::optional<Gaps> allowed{};     ///< empty until a loop has looked at the cells, or made them
  const Node* unverified = nullptr;  ///< the step that made them, if nothing has watched it
  bool may_diverge = false;          ///< whether that step's loop says so
};

struct Field {
  std::string name;
  std::optional<FieldInfo> info{};  ///< empty until a step has made it
  std::optional<Type> declared{};
  BlockPtr block{};
  Array array{};      ///< this rank's share
  Index version = 0;  ///< counts the writes
  std::optional<Statistics> statistics{};
  /// The statistics that its writer took, for the next step alone: their sums are in another order, and a restarted
  /// run would not have them.
  std::optional<Statistics> tally{};
  std::shared_ptr<const SmallArray> known{};  ///< its cells, where a plan can have them without running
  std::optional<Binding> binding{};
  Finiteness finiteness{};
  BlockPtr home{};  ///< the bound memory, if steps can work in it as it is
};

struct Scalar {
  enum class Kind { parameter, loop, result, histogram };

  std::string name;
  Kind kind = Kind::parameter;
  std::optional<long double> value{};  ///< empty for a result that no step has made yet
  History history{};
};

struct Loop {
  int variable;
  bool repeats;  ///< a `repeat`, not a `for`
  double passes;
  Index pass = 0;
  Index first = 0;             ///< passes of this run of the loop have this number or a higher one
  Index row = Passes::none;    ///< the number under which this pass's own results stand
  Index outer = Passes::none;  ///< that to which the passes inside it refer
  Index earlier = 0;           ///< the passes that a repeat has made in earlier passes of the repeats right around it
  bool rises = true;           ///< whether its values do
  bool may_diverge = false;
};

class State {
 public:
  struct Name {
    bool is_field;
    int number;
  };

  std::optional<Name> find(const std::string& name) const;
  std::vector<std::string> all_names() const;
  /// "a field", "a parameter", ...
  std::string describe(const Name& name) const;

  /// The field of that name, which is added if it is new. Throws if the name is taken or cannot be one.
  int claim_field(const std::string& name);
  int claim_scalar(const std::string& name, Scalar::Kind kind);

  /// `name` is empty for a `repeat`.
  void enter_loop(const std::string& name, double count);
  void begin_pass(Index pass, double value);
  void leave_loop();
  /// The innermost `repeat`'s pass.
  std::optional<Index> step() const;

  double scalar_value(int number) const;
  void set_result(int number, const Value& value);

  /// The rows that can still gain a result.
  std::vector<Index> open_rows() const;

  std::deque<Field> fields;
  std::deque<Scalar> scalars;
  std::vector<Loop> loops;
  std::map<int, Index> earlier_passes;  ///< for `Loop::earlier`, by the loop's number among the steps
  Passes passes;
  Index outside_row = Passes::none;     ///< for what a loop has made before, and a step outside makes again
  int position = 0;                     ///< the number of the running step
  std::map<std::string, Index> series;  ///< the time steps written to each file
  std::string last_checkpoint;
  /// The names that a rehearsal made. A run may lack some, if their steps have not been due.
  std::vector<std::string> foreseen;

 private:
  Index add_pass(std::size_t depth);
  void require_free(const std::string& name, const char* wanted) const;

  std::map<std::string, Name> names_;
  std::map<std::pair<std::string, std::size_t>, int>
      loop_variables_;  ///< by name and depth, so that plans outlive a loop
};

}  // namespace tessella::detail
