#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tessella/problem/detail/state.hpp"

// What a kind of step declares. Validation, help, the memory estimate and the report all follow from it.
namespace tessella::detail {

class FiniteWatch;
class Setup;
struct Node;

struct StepArguments {
  std::span<const Array> in;   ///< in the order of Setup::read
  std::span<const Array> out;  ///< in the order of Setup::write; they overlap no input
  std::byte* workspace;
  State& state;
  /// Where a step may leave an output's statistics, to spare the next reduction its pass.
  std::span<std::optional<Statistics>> statistics{};
};

/// A term of a field's new value, where that is linear in fields. Its weight is `fixed + scaled`.
struct LinearTerm {
  int field;
  Index3 offset;
  double fixed;
  double scaled;  ///< the part that the formula's leading factor multiplies
};

struct LinearRule {
  int field;
  std::vector<LinearTerm> terms;
  double factor;  ///< that leading factor, or 0
};

/// A step that is ready to run.
struct Action {
  std::function<void(const StepArguments&)> run;
  std::string algorithm{};
  std::size_t workspace = 0;
  /// Where its kernels note the first outputs' values that are not finite.
  std::shared_ptr<FiniteWatch> watch{};
  std::vector<LinearRule> linear{};
  /// What it does in the same pass over memory, for the report.
  std::string fused{};
  /// Plans a twin that takes several `passes` of the loop around it at once. That has no `run` if it cannot be had.
  std::function<Action(Setup&)> plan_blocked{};
  int passes = 1;
};

struct Key {
  std::string name;
  std::string help;
  bool required = true;
};

std::vector<std::string> names_of(const std::vector<Key>& keys);

struct StepDefinition {
  std::string name;
  std::string summary;
  /// Empty if the keys are names of the user's.
  std::vector<Key> keys;
  /// Reads the keys, declares what the step reads and writes, and runs nothing. Null for a loop.
  std::function<Action(Setup&)> plan;
  /// Whether it acts beyond the problem's fields and results, so that tuning leaves it out.
  bool has_effects = false;
  /// The field whose statistics are all that the step needs, if any. The step before may take them as it stores.
  std::function<std::string(const Node& keys)> tallied_field{};
};

using StepDefinitions = std::vector<StepDefinition>;

inline const Key input_key{"input", "the field to read"};
inline const Key output_key{"output", "the field to make or replace; it may be the input"};
inline const Key boundary_key{"boundary", "what lies outside; default: the input's own", false};
inline const Key name_key{"name", "the result's name"};
inline const Key file_key{"file",
                          "relative to the output folder; {step}, {step:04} and loop variables may stand in it"};
/// A step that lists this key runs only on some passes.
inline const Key every_key{"every", "inside a repeat: run when step + 1 divides by this", false};

const StepDefinitions& built_in_steps();
/// Throws, with a suggestion, if there is none of that name.
const StepDefinition& step_named(const StepDefinitions& steps, const std::string& name);
/// One step's keys, or with an empty name a line for each step.
std::string step_help(const StepDefinitions& steps, const std::string& name);

}  // namespace tessella::detail
