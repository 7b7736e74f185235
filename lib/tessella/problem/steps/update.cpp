#include <algorithm>
#include <limits>
#include <set>

#include "tessella/problem/detail/field_formulas.hpp"
#include "tessella/problem/detail/slabs.hpp"

namespace tessella::detail {
namespace {

/// Notes the first pass of a repeat in which each output is not finite. The kernels do that as they store, so it costs
/// no pass over memory; a device is asked only when the loop ends.
class FiniteWatch {
 public:
  FiniteWatch(Setup& setup, std::vector<const Node*> names)
      : space_(setup.space()),
        team_(setup.team()),
        warn_(setup.context.warn),
        names_(std::move(names)),
        first_(names_.size() + most_outputs, never),
        memory_(space_.allocate("tessella::watch", bytes())) {
    if (memory_) space_.upload(memory_.get(), first_.data(), bytes());
  }

  Watch at(std::size_t output, Index step) const { return {reinterpret_cast<Index*>(memory_.get()) + output, step}; }

  /// Collective, unless the run has `failed`.
  void report(bool failed) {
    if (reported_.size() == names_.size()) return;
    space_.download(first_.data(), memory_.get(), bytes());
    bool news = false;
    for (std::size_t i = 0; i < names_.size(); ++i) news |= first_[i] != never && !reported_.contains(i);
    if (!failed && team_.any(news)) {
      for (std::size_t i = 0; const Index step : team_.joined(first_)) {
        Index& least = first_[i++ % first_.size()];
        least = lesser(least, step);
      }
    }
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (first_[i] == never || !reported_.insert(i).second) continue;
      warn_(text(names_[i]->place.text(), ": warning: '", names_[i]->word,
                 "' is not finite: it holds an infinity or a NaN at step ", first_[i]));
    }
  }

 private:
  static constexpr Index never = std::numeric_limits<Index>::max();
  std::size_t bytes() const { return first_.size() * sizeof(Index); }

  Space space_;
  Team team_;
  std::function<void(const std::string&)> warn_;
  std::vector<const Node*> names_;
  std::vector<Index> first_;  ///< with room for the copies, which a blocked kernel watches too
  Buffer memory_;
  std::set<std::size_t> reported_;
};

/// Assignments that one kernel can make.
struct Group {
  std::vector<const Node*> names;
  std::vector<FieldFormula> formulas;
  std::set<int> fields;

  bool takes(const FieldFormula& formula) const {
    return formula.info.grid == formulas[0].info.grid && formulas.size() < most_outputs &&
           fields.size() + formula.fields.size() <= most_inputs;
  }
};

struct Part {
  std::shared_ptr<FormulaKernel> kernel;
  std::size_t first_output;
  std::size_t outputs;
  int tallied = -1;
};

/// The same assignments, copies too, for several passes at once.
Action plan_blocked(Setup& setup, const std::vector<const Node*>& names, const std::shared_ptr<FiniteWatch>& watch) {
  std::vector<FieldFormula> formulas;
  std::set<int> fields;
  Fusion fusion;
  for (const Node* name : names) {
    formulas.push_back(analyse_formula(setup, setup.keys.at(name->word), setup.existing(*name)));
    fields.insert(formulas.back().fields.begin(), formulas.back().fields.end());
    fusion.assigned.push_back(setup.field(*name));
    if (formulas.back().info.grid != formulas[0].info.grid) return {};
  }
  if (names.size() > most_outputs || fields.size() > most_inputs) return {};
  const auto kernel = std::make_shared<FormulaKernel>(setup, formulas, fusion);
  if (kernel->passes() == 1) return {};
  for (std::size_t i = 0; i < names.size(); ++i) setup.write(*names[i], formulas[i].info);
  const auto run = [kernel, watch, on_host = !setup.space().on_device()](const StepArguments& call) {
    kernel->run(call, call.out, call.workspace, watch->at(0, call.state.step().value_or(0)));
    if (on_host) watch->report(false);
  };
  return {.run = run,
          .algorithm = kernel->algorithm(),
          .workspace = kernel->workspace_bytes(),
          .fused = text(kernel->passes(), " steps a pass"),
          .passes = kernel->passes()};
}

Action plan_update(Setup& setup) {
  std::vector<Group> groups;
  std::vector<std::pair<const Node*, FieldFormula>> copies;
  for (std::size_t i = 0; i < setup.keys.keys.size(); ++i) {
    const Node& name = setup.keys.keys[i];
    FieldFormula formula = analyse_formula(setup, setup.keys.items[i], setup.existing(name));
    if (const auto bare = formula.bare_field(); bare && setup.state.fields[*bare].array.type == formula.info.type) {
      copies.emplace_back(&name, std::move(formula));
      continue;
    }
    const auto found =
        std::find_if(groups.begin(), groups.end(), [&](const Group& group) { return group.takes(formula); });
    Group& group = found != groups.end() ? *found : groups.emplace_back();
    group.names.push_back(&name);
    group.fields.insert(formula.fields.begin(), formula.fields.end());
    group.formulas.push_back(std::move(formula));
  }

  Action action{nullptr, "swap"};
  std::vector<Part> parts;
  std::vector<const Node*> computed;
  for (const Group& group : groups) {
    Fusion fusion;
    // A kernel that flushes subnormal numbers would tally those that it only passes on as 0, which a reduce does not.
    for (int i = 0; i < std::ssize(group.names) && !setup.context.flush_subnormals; ++i) {
      if (group.names[i]->word == setup.tallied_next) fusion.tallied = i;
    }
    Part& part = parts.emplace_back(
        Part{std::make_shared<FormulaKernel>(setup, group.formulas, fusion), computed.size(), group.names.size()});
    // Ranks may have different kernels, but must agree on who tallies.
    const bool tallies = part.kernel->tallies();
    if (fusion.tallied >= 0 && (setup.space().can_run() ? !setup.team().any(!tallies) : tallies)) {
      part.tallied = fusion.tallied;
      action.fused = "the next reduce";
    }
    for (std::size_t i = 0; i < group.names.size(); ++i)
      setup.write(*computed.emplace_back(group.names[i]), group.formulas[i].info);
    for (LinearRule rule : part.kernel->linear()) {
      rule.field = setup.contract.writes[part.first_output + rule.field].field;
      action.linear.push_back(rule);
    }
    if (parts.size() == 1) action.algorithm = part.kernel->algorithm();
    action.workspace = std::max(action.workspace, part.kernel->workspace_bytes());
  }
  for (const auto& [name, formula] : copies) {
    const int output = setup.write(*name, formula.info, setup.read(formula.fields[0]));
    action.linear.push_back({setup.contract.writes[output].field, {{formula.fields[0], {}, 1, 0}}, 0});
  }

  const auto watch = setup.state.step() && !parts.empty() ? std::make_shared<FiniteWatch>(setup, computed) : nullptr;
  if (watch) action.after_loop = [watch](bool failed) { watch->report(failed); };
  if (watch && parts.size() == 1) {
    for (const auto& [name, formula] : copies) computed.push_back(name);
    action.plan_blocked = [computed, watch](Setup& again) { return plan_blocked(again, computed, watch); };
  }
  action.run = [parts, watch, team = setup.team(), on_host = !setup.space().on_device()](const StepArguments& call) {
    for (const Part& part : parts) {
      part.kernel->run(call, call.out.subspan(part.first_output, part.outputs), call.workspace,
                       watch ? watch->at(part.first_output, call.state.step().value_or(0)) : Watch{});
      if (part.tallied >= 0 && !call.statistics.empty())
        call.statistics[part.first_output + part.tallied] = of_all_ranks(team, part.kernel->statistics());
    }
    if (watch && on_host) watch->report(false);
  };
  return action;
}

}  // namespace

void define_update(StepDefinitions& steps) {
  steps.push_back({"update", "assign formulas to fields, all at once: {field: formula, ...}", {}, plan_update});
}

}  // namespace tessella::detail
