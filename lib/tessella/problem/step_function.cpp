#include "tessella/problem/step_function.hpp"

#include <algorithm>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/exec/arena.hpp"
#include "tessella/core/detail/exec/profiling.hpp"
#include "tessella/problem/detail/fields/declarations.hpp"
#include "tessella/problem/detail/report/record.hpp"
#include "tessella/problem/detail/runtime/ranks.hpp"
#include "tessella/problem/detail/runtime/run.hpp"

namespace tessella {
namespace detail {
namespace {

const Step& only_step(const Model& model) {
  if (model.all_steps.size() != 1)
    model.place.fail("a function is made of one step, but this problem has ", model.all_steps.size());
  const Step& step = model.steps[0];
  if (step.is_loop() || step.kind->traits.has_effects || step.kind->traits.reads_file)
    step.name.fail("'", step.name.word, "' does more than map arrays to arrays and results, so it makes no function");
  return step;
}

/// Whether the step takes the field as an element or as weights.
bool is_part_of_plan(const Step& step, const std::string& field) {
  return std::ranges::any_of(step.keys.entries, [&](const Keys::Entry& entry) {
    return (entry.type == KeyType::element || entry.type == KeyType::cells) && names_read(entry).contains(field);
  });
}

}  // namespace

/// What stands behind a StepFunction. It does for one step what the executor and the store do for a run, but in the
/// caller's memory.
class PlannedStep {
 public:
  PlannedStep(std::shared_ptr<const Model> model, const BoundViews& views, const Space& space)
      : model_(std::move(model)),
        step_(only_step(*model_)),
        region_("tessella::step::" + step_.name.word),
        context_(*model_, space, {}, options_, bindings_of({}, views, true)),
        state_(context_.initial_state()) {
    for (const Declaration& field : model_->fields) {
      if (field.is_supplied) field.name.blame([&] { declare(field); });
    }
    std::ranges::sort(inputs, {}, &FieldSummary::name);
    for (const FieldSummary& input : inputs) input_fields_.push_back(state_.claim_field(input.name));
    plan_ = step_.name.blame([&] { return plan_step(context_, state_, step_); });
    for (const Contract::Write& write : plan_.contract.writes) add_output(write);
    arena_.lend(plan_.contract.workspace);
  }

  std::size_t workspace_bytes() const { return arena_.bytes() > 0 ? arena_.bytes() + alignment : 0; }
  const std::vector<std::string>& warnings() const { return *context_.warnings; }

  std::map<std::string, ResultValue> run(std::span<const AnyArray> in, std::span<const AnyArray> out,
                                         std::span<std::byte> workspace) {
    const ProfilingRegion region(region_);
    if (in.size() != inputs.size() || out.size() != outputs.size() || workspace.size() < workspace_bytes())
      fail("this function takes ", inputs.size(), " inputs, ", outputs.size(), " outputs and a workspace of ",
           workspace_bytes(), " bytes");
    take_inputs(in);
    std::byte* memory =
        workspace.data() + (alignment - reinterpret_cast<Index>(workspace.data()) % alignment) % alignment;
    take_outputs(in, out, memory);
    call(arena_.scratch(memory));
    for (std::size_t i = 0; i < out.size(); ++i) {
      const int aliased = plan_.contract.writes[i].aliases;
      if (aliased >= 0 || targets_[i].unconverted)
        copy_cells(context_.space, aliased >= 0 ? in_[aliased] : out_[i], targets_[i].cells);
    }
    return take_results();
  }

  std::vector<FieldSummary> inputs, outputs;

 private:
  struct Target {
    Array cells;
    std::optional<Arena::Cells> unconverted{};  ///< what the step makes, if the field declares another type
  };

  void declare(const Declaration& declaration) {
    const Contract contract = plan_declaration(context_, state_, declaration).contract;
    const FieldInfo& info = contract.writes[0].info;
    Field& field = state_.fields[contract.writes[0].field];
    field.assign(info);
    field.array = context_.geometry(info);
    if (!is_part_of_plan(step_, field.name))
      return inputs.push_back({field.name, info.described(contract.spacing_from), info.boundary_text()});
    const AnyArray& cells = context_.bindings.at(field.name).view;
    if (!cells.access().on_host) fail("'", field.name, "' is part of the plan, so it must lie on the host");
    field.known = std::make_shared<const SmallArray>(read_small_array(cells.cells()));
  }

  void add_output(const Contract::Write& write) {
    const Field& field = state_.fields[write.field];
    const FieldInfo kept = write.info.as(field.declared.value_or(write.info.type));
    outputs.push_back({field.name, kept.described(), kept.boundary_text()});
    Target& target = targets_.emplace_back(Target{context_.geometry(kept)});
    if (kept.type != write.info.type) target.unconverted = arena_.take(context_.geometry(write.info));
  }

  /// The planned geometry, at the given address.
  Array checked(const AnyArray& given, const Array& planned, const FieldSummary& field) const {
    const Array cells = planned.with_data(given.data());
    if (given.type() != cells.type || given.rank() != cells.rank || !same_cells(given.cells(), cells))
      fail("'", field.name, "' must be ", field.info.cells_text(), ", without gaps and in the layout that was planned");
    if (!(context_.space.on_device() ? given.access().on_device : given.access().on_host))
      fail(context_.space.name(), " cannot reach the memory of '", field.name, "'");
    return cells;
  }

  void take_inputs(std::span<const AnyArray> in) {
    for (std::size_t i = 0; i < in.size(); ++i) {
      Field& field = state_.fields[input_fields_[i]];
      field.array = checked(in[i], field.array, inputs[i]);
      field.statistics.reset();
    }
    in_.clear();
    for (const int number : plan_.contract.reads) {
      const Field& field = state_.fields[number];
      if (field.known) fail("'", field.name, "' cannot be both an input and an element or weights");
      in_.push_back(field.array);
    }
  }

  void take_outputs(std::span<const AnyArray> in, std::span<const AnyArray> out, std::byte* workspace) {
    out_.clear();
    for (std::size_t i = 0; i < out.size(); ++i) {
      Target& target = targets_[i];
      target.cells = checked(out[i], target.cells, outputs[i]);
      const auto meets = [&](const AnyArray& other) { return overlap(other.cells(), target.cells); };
      if (!out[i].access().writable || std::ranges::any_of(in, meets) || std::ranges::any_of(out.first(i), meets))
        fail("the output '", outputs[i].name, "' must be writable, and overlap no other array");
      out_.push_back(target.unconverted ? target.unconverted->in(workspace) : target.cells);
    }
  }

  void call(std::byte* workspace) {
    // A solver's set-up is for these very cells, and holds memory.
    const auto forget = [](State* state) { state->kept.clear(); };
    const std::unique_ptr<State, decltype(forget)> for_one_call(&state_, forget);
    statistics_.assign(out_.size(), std::nullopt);
    if (plan_.work) plan_.work(StepCall({in_, out_, workspace, state_, context_.space, statistics_}));
  }

  std::map<std::string, ResultValue> take_results() {
    std::map<std::string, ResultValue> results;
    for (const int number : plan_.contract.results) {
      Scalar& result = state_.scalars[number];
      const History made = std::exchange(result.history, {});
      if (!made.empty()) results.emplace(result.name, owned_copy(made.last()));
    }
    return results;
  }

  const std::shared_ptr<const Model> model_;
  const Step& step_;
  const std::string region_;
  const RunOptions options_{};
  const Context context_;
  State state_;
  StepPlan plan_;
  Arena arena_;
  std::vector<int> input_fields_;
  std::vector<Target> targets_;
  std::vector<Array> in_, out_;
  std::vector<std::optional<Statistics>> statistics_;
};

StepFunction function_of(std::shared_ptr<const Model> model, const BoundViews& views, const Space& space) {
  return StepFunction(std::make_shared<PlannedStep>(std::move(model), views, space));
}

}  // namespace detail

const std::vector<FieldSummary>& StepFunction::inputs() const { return planned_->inputs; }
const std::vector<FieldSummary>& StepFunction::outputs() const { return planned_->outputs; }
std::size_t StepFunction::workspace_bytes() const { return planned_->workspace_bytes(); }
const std::vector<std::string>& StepFunction::warnings() const { return planned_->warnings(); }

std::map<std::string, ResultValue> StepFunction::run(std::span<const AnyArray> inputs,
                                                     std::span<const AnyArray> outputs,
                                                     std::span<std::byte> workspace) const {
  return planned_->run(inputs, outputs, workspace);
}

}  // namespace tessella
