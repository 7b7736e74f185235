#pragma once

#include <optional>
#include <vector>

#include "tessella/distributed/detail/halos.hpp"
#include "tessella/formula/detail/interpret/evaluator.hpp"
#include "tessella/problem/detail/setup.hpp"

// Formulas of a problem's fields.
namespace tessella::detail {

struct FieldFormula {
  const Node* node;
  Syntax syntax;
  std::vector<int> fields;  ///< that it names, in order
  FieldInfo info;           ///< of its value
  bool wide;
  bool sizes_terms = false;  ///< whether to compute `size_of_terms` in its place

  /// The field, if the formula is nothing but its name.
  std::optional<int> bare_field() const {
    return fields.size() == 1 && syntax.expressions.size() == 1 ? std::optional(fields[0]) : std::nullopt;
  }
};

/// Settles a formula's grid and precision. `target` is the field that it assigns, if that exists; `beside` is a grid
/// that it has to agree with.
FieldFormula analyse_formula(Setup& setup, const Node& node, const std::optional<FieldInfo>& target = {},
                             const std::optional<Grid>& beside = {});

/// Work that a kernel may take over from the steps around it.
struct Fusion {
  /// The formula whose statistics are wanted.
  int reduced_output = -1;
  /// To take several passes of the loop at once: the field that each formula assigns.
  std::vector<int> assigned{};
};

/// Formulas of one grid, evaluated in one pass. It adds the fields that they read to the step's inputs.
class FormulaKernel {
 public:
  FormulaKernel(Setup& setup, const std::vector<FieldFormula>& formulas, const Fusion& fusion = {});

  /// The passes that a run takes. If several were asked for and cannot be had, it is 1, and the kernel is of no use.
  int passes() const { return passes_; }
  bool reduces() const { return evaluator_->reduces(); }
  /// Of this rank's cells in the last `run`, if it tallies.
  const Statistics& statistics() const { return statistics_; }

  /// Fills an array for each formula, with any part of a piece.
  using Compute = std::function<void(std::span<const Array> out)>;
  /// Collective. Calls `visit(box, compute)` for each piece of this rank's share.
  void each_piece(const StepArguments& call, std::byte* workspace, const Watch& watch,
                  const std::function<void(const Box3&, const Compute&)>& visit);
  /// Collective. `out` has an array for each formula, which holds the share.
  void run(const StepArguments& call, std::span<const Array> out, std::byte* workspace, const Watch& watch = {});
  std::string algorithm() const { return evaluator_->algorithm(); }
  std::size_t workspace_bytes() const { return halos_->workspace_bytes() + evaluator_->workspace_bytes(); }
  /// The terms of each formula that is linear in its fields. `field` holds the formula's number.
  const std::vector<LinearRule>& linear() const { return linear_; }

 private:
  std::size_t first_input_;
  std::size_t inputs_ = 0;
  int passes_ = 1;
  Statistics statistics_;
  std::unique_ptr<Halos> halos_;
  std::unique_ptr<Evaluator> evaluator_;
  std::vector<LinearRule> linear_;
};

}  // namespace tessella::detail
