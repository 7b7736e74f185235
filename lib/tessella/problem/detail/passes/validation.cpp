#include <algorithm>

#include "tessella/problem/detail/batches/bad_files.hpp"
#include "tessella/problem/detail/fields/declarations.hpp"
#include "tessella/problem/detail/formulas/varying_faces.hpp"
#include "tessella/problem/detail/passes/passes.hpp"
#include "tessella/problem/detail/passes/walk.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {
namespace {

using Kind = Trace::Event::Kind;

/// A loop is followed for as long as a pass changes some plan, up to these bounds.
constexpr Index most_followed_passes = 1000;
constexpr Index most_swept_passes = 10000;  // of a `for` over numbers
constexpr Index most_plans = 20000;
constexpr std::size_t most_events = 1 << 21;
/// One that opens a file for each pass is followed further, but the trace keeps only some passes.
constexpr Index most_reading_passes = 1'000'000;
constexpr Index most_traced_plans = 2000;

struct TooLarge {};

/// How far validation had come when a loop's pass began.
struct Mark {
  Index plans = 0;
  std::size_t events = 0;
};

class Validation final : public Walk {
 public:
  Validation(const Context& context, Schedule& schedule, Trace& trace, std::size_t most_bytes, const KnownCells& known)
      : Walk(context.model, trace.state),
        context_(context),
        schedule_(schedule),
        trace_(trace),
        state_(trace.state),
        most_bytes_(most_bytes),
        known_(known),
        pending_(context.model),
        contracts_(context.model.all_steps.size()),
        before_pass_(contracts_.size()) {}

  void run() {
    Planner grid(context_, state_, context_.model.grid);
    check_grid(grid);
    declare_due();
    trace_.events.push_back({Kind::outer_end});
    for (const Step& step : context_.model.steps) {
      walk(step);
      trace_.events.push_back({Kind::outer_end, &step});
    }
    check_face_names(context_.model, state_);
    for (const std::string& name : context_.options.keep) grid.field({Place::of_flag("keep"), name});
  }

 private:
  void declare_due() {
    pending_.declare_due(state_, [&](const Declaration& field) {
      apply(
          {Kind::declaration, nullptr, std::make_shared<Contract>(plan_declaration(context_, state_, field).contract)});
      if (const auto cells = known_.find(field.name.word); cells != known_.end())
        state_.fields[state_.claim_field(field.name.word)].known = cells->second;
    });
  }

  void apply(const Trace::Event& event) {
    for (const Contract::Write& write : trace_.events.emplace_back(event).contract->writes) {
      Field& field = state_.fields[write.field];
      field.assign(field.declared ? write.info.as(*field.declared) : write.info);
      const bool allocates = field.binding == nullptr && write.aliases < 0;
      if (allocates && context_.geometry(write.info).bytes() > most_bytes_) throw TooLarge();
    }
  }

  void visit(const Step& step) override {
    std::shared_ptr<const Contract>& contract = contracts_[step.number];
    if (!contract || !contract->holds(state_)) {
      const auto before = std::exchange(contract, nullptr);
      contract =
          std::make_shared<Contract>(plan_step(context_, state_, step, {schedule_[step].statistics_of}).contract);
      note_plan(step, *contract, before.get());
    }
    if (const auto& output = contract->output) note_file(step, *output);
    apply({Kind::step, &step, contract});
    declare_due();
  }

  void note_plan(const Step& step, const Contract& contract, const Contract* before) {
    // Another file of the same kind changes nothing for the passes.
    const bool reads_file = step.kind->traits.reads_file;
    for (const Loop& loop : state_.loops) {
      const auto is_its = [&](const auto& value) { return value.first == loop.variable; };
      if (reads_file && std::ranges::any_of(contract.values, is_its)) reading_loops_.insert(loop.step);
    }
    if (!reads_file || before == nullptr || before->writes[0].info != contract.writes[0].info) ++plans_;
    for (const int result : contract.results) {
      for (const Loop& loop : state_.loops) schedule_[*loop.step].results.insert(state_.scalars[result].name);
      schedule_[step].results.insert(state_.scalars[result].name);
    }
    for (const auto& [field, version] : contract.versions) {
      if (version == 1 && !state_.fields[field].known) trace_.wanted_cells.insert(state_.fields[field].name);
    }
  }

  void note_file(const Step& step, const FileOutput& output) {
    if (std::ranges::any_of(state_.loops, [](const Loop& loop) { return loop.repeats() && loop.pass > 1; })) return;
    const std::vector<Path> paths = output.paths(state_, FileName::Unknown::zero);
    for (Index slice = 0; slice < output.slices; ++slice) {
      trace_.files.push_back({&step,
                              {contracts_[step.number], &output},
                              paths[slice],
                              output.name.path(state_, FileName::Unknown::name, slice),
                              loop_values_for(state_, output.name)});
    }
  }

  bool opens_files(const Step& loop) const {
    const auto inner = std::span(context_.model.all_steps).subspan(loop.number, loop.end - loop.number);
    return reading_loops_.contains(&loop) ||
           (!loop.repeats() && std::ranges::any_of(inner, [](const Step* step) { return step->head.over_files; }));
  }

  void begin_pass(const Step& loop) override {
    before_pass_[loop.number] = {plans_, trace_.events.size()};
    const std::string* file = loop.head.over_files ? &state_.file_of(state_.loops.back().variable) : nullptr;
    trace_.events.push_back({.kind = Kind::pass, .step = &loop, .file = file});
    pending_.begin_afresh(loop, state_);
    if (!loop.head.fresh.empty()) declare_due();
  }

  void walk_pass(const Step& loop) override {
    loop.head.over_files ? walk_file(loop) : Walk::walk_pass(loop);
    if (opens_files(loop) && !is_worth_tracing(loop)) trace_.events.resize(before_pass_[loop.number].events);
  }

  /// A file that is refused does not keep the others from being looked at.
  void walk_file(const Step& loop) {
    const std::size_t depth = state_.loops.size();
    const std::string& file = state_.file_of(state_.loops.back().variable);
    try {
      Walk::walk_pass(loop);
    } catch (const InputError& error) {
      bad_files_[&loop].add(file, error.what());
      while (state_.loops.size() > depth) state_.leave_loop();
    }
  }

  /// A pass with new plans is; among very many, only one whose fields are the largest so far.
  bool is_worth_tracing(const Step& loop) {
    std::size_t bytes = 0;
    for (const Field& field : state_.fields) bytes += field.info ? field.info->bytes() : 0;
    std::size_t& largest = largest_pass_[&loop];
    const bool is_largest = bytes > largest;
    largest = greater(largest, bytes);
    return is_largest || state_.loops.back().pass < 3 ||
           (plans_ > before_pass_[loop.number].plans && plans_ <= most_traced_plans);
  }

  bool goes_on(const Loop& loop) override {
    const Step& step = *loop.step;
    if (loop.repeats() && loop.pass == 0) check_until(step);
    if (loop.repeats() && loop.pass == 1) plan_block(loop);
    if (step.head.until) return loop.pass < 1;
    if (opens_files(step)) return step.head.over_files || loop.pass + 1 < most_reading_passes;
    const bool is_within_bounds = plans_ <= most_plans && trace_.events.size() <= most_events;
    if (!loop.repeats()) return is_within_bounds && loop.pass + 1 < most_swept_passes;
    return loop.pass < 2 ||
           (is_within_bounds && plans_ > before_pass_[step.number].plans && loop.pass + 1 < most_followed_passes);
  }

  void end_loop(const Loop& loop) override {
    if (const auto bad = bad_files_.extract(loop.step))
      bad.mapped().refuse(loop.step->keys.place("files"), static_cast<Index>(loop.passes));
    trace_.events.push_back({Kind::loop_end, loop.step, {}, loop.passes});
  }

  /// Looking up its names is the check.
  void check_until(const Step& loop) const {
    if (const auto& until = loop.head.until) ScalarFormula(state_, *until, &context_.model.grid).ready(state_);
  }

  /// Single passes come first, which settle the fields' types.
  void plan_block(const Loop& loop) {
    const Step* step = schedule_[*loop.step].blocked;
    if (step == nullptr || !contracts_[step->number]->holds(state_)) return;
    StepPlan plan = step->name.blame([&] { return plan_step(context_, state_, *step, {.blocks_in_time = true}); });
    const auto interrupts = [&](const Step& other) {
      if (other.interval) return estimate(*other.interval).value_or(0) < plan.contract.passes * loop.clock.dt;
      return other.every && count(*other.every, 1).value_or(1) < plan.contract.passes;
    };
    if (plan.work && loop.passes >= plan.contract.passes && std::ranges::none_of(loop.step->body, interrupts))
      trace_.events.push_back({Kind::block, step, std::make_shared<Contract>(std::move(plan.contract))});
  }

  /// Its steps must be valid too, but leave no mark.
  void skip(const Step& loop) override {
    const std::deque<Field> fields = state_.fields;
    const PendingDeclarations pending = pending_;
    const std::size_t events = trace_.events.size(), files = trace_.files.size();
    state_.enter_loop(loop, 1);
    state_.begin_pass(0, loop.repeats() ? 0 : 1);
    for (const Step& inner : loop.body) walk(inner);
    check_until(loop);
    state_.leave_loop();
    // Plans keep the numbers of names, so only what the fields hold goes back.
    for (std::size_t i = 0; i < state_.fields.size(); ++i)
      state_.fields[i] = i < fields.size() ? fields[i] : Field{state_.fields[i].name};
    pending_ = pending;
    trace_.events.erase(trace_.events.begin() + static_cast<Index>(events), trace_.events.end());
    trace_.files.erase(trace_.files.begin() + static_cast<Index>(files), trace_.files.end());
  }

  const Context& context_;
  Schedule& schedule_;
  Trace& trace_;
  State& state_;
  std::size_t most_bytes_;
  const KnownCells& known_;
  PendingDeclarations pending_;
  std::vector<std::shared_ptr<const Contract>> contracts_;
  std::vector<Mark> before_pass_;
  Index plans_ = 0;
  std::set<const Step*> reading_loops_;  ///< whose variable decides what a step reads
  std::map<const Step*, std::size_t> largest_pass_;
  std::map<const Step*, BadFiles> bad_files_;
};

}  // namespace

Trace validate(const Context& context, Schedule& schedule, std::size_t most_bytes, const KnownCells& known) {
  Trace trace{.state = context.initial_state()};
  try {
    Validation(context, schedule, trace, most_bytes, known).run();
  } catch (const TooLarge&) {
    return trace;  // the memory pass says how large
  }
  return trace;
}

}  // namespace tessella::detail
