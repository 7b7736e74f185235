#include "tessella/problem/detail/passes/passes.hpp"

namespace tessella::detail {
namespace {

/// The field whose statistics are all that the step needs, if any.
std::string reduced_field(const Step& step) {
  if (!step.kind->traits.reduces || step.reads.size() != 1 || step.keys.entries.size() != 2) return {};
  for (const Keys::Entry& entry : step.keys.entries) {
    if (const auto* formula = std::get_if<Formula>(&entry.value)) return formula->bare_name();
  }
  return {};
}

void fuse_in(const std::vector<Step>& steps, Schedule& schedule) {
  for (std::size_t next = 1; next < steps.size(); ++next) {
    const Step& step = steps[next - 1];
    const std::string field = reduced_field(steps[next]);
    if (step.kind->traits.fuses && step.writes.contains(field)) schedule[step].statistics_of = field;
  }
}

}  // namespace

void fuse_reductions(const Model& model, Schedule& schedule) {
  // A kernel that flushes subnormal numbers would count those that it only passes on as 0, which a reduce does not.
  if (model.execution.flush_subnormals) return;
  // Outside loops, a signal's checkpoint may fall between the two steps.
  if (!model.has_checkpoint()) fuse_in(model.steps, schedule);
  for (const Step* step : model.all_steps) fuse_in(step->body, schedule);
}

}  // namespace tessella::detail
