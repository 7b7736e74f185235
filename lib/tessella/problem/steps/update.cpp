#include <algorithm>
#include <set>

#include "tessella/problem/detail/divergence.hpp"
#include "tessella/problem/detail/field_formulas.hpp"
#include "tessella/problem/detail/slabs.hpp"

namespace tessella::detail {
namespace {

void write_formula(Setup& setup, const Node& name, const FieldFormula& formula, int shares = -1) {
  Contract::Write& write = setup.contract.writes[setup.write(name, formula.info, shares)];
  write.gaps = gap_sources(setup.state, formula.syntax, !formula.fields.empty());
  write.from_all_reads = false;
}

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
  int reduced_output = -1;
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
  for (std::size_t i = 0; i < names.size(); ++i) write_formula(setup, *names[i], formulas[i]);
  const auto run = [kernel, watch](const StepArguments& call) {
    kernel->run(call, call.out, call.workspace, watch->at(0, call.state.step().value_or(0)));
  };
  return {.run = run,
          .algorithm = kernel->algorithm(),
          .workspace = kernel->workspace_bytes(),
          .watch = watch,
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
      if (group.names[i]->word == setup.tallied_next) fusion.reduced_output = i;
    }
    Part& part = parts.emplace_back(
        Part{std::make_shared<FormulaKernel>(setup, group.formulas, fusion), computed.size(), group.names.size()});
    // Ranks may have different kernels, but must agree on who tallies.
    const bool tallies = part.kernel->reduces();
    if (fusion.reduced_output >= 0 && (setup.space().can_run() ? !setup.comm().any(!tallies) : tallies)) {
      part.reduced_output = fusion.reduced_output;
      action.fused = "the next reduce";
    }
    for (std::size_t i = 0; i < group.names.size(); ++i)
      write_formula(setup, *computed.emplace_back(group.names[i]), group.formulas[i]);
    for (LinearRule rule : part.kernel->linear()) {
      rule.field = setup.contract.writes[part.first_output + rule.field].field;
      action.linear.push_back(rule);
    }
    if (parts.size() == 1) action.algorithm = part.kernel->algorithm();
    action.workspace = std::max(action.workspace, part.kernel->workspace_bytes());
  }
  for (const auto& [name, formula] : copies) {
    write_formula(setup, *name, formula, setup.read(formula.fields[0]));
    action.linear.push_back({setup.contract.writes.back().field, {{formula.fields[0], {}, 1, 0}}, 0});
  }

  const auto watch =
      setup.state.step() && !parts.empty() ? std::make_shared<FiniteWatch>(setup.space(), computed.size()) : nullptr;
  action.watch = watch;
  if (watch && parts.size() == 1) {
    for (const auto& [name, formula] : copies) computed.push_back(name);
    action.plan_blocked = [computed, watch](Setup& again) { return plan_blocked(again, computed, watch); };
  }
  action.run = [parts, watch, comm = setup.comm()](const StepArguments& call) {
    for (const Part& part : parts) {
      part.kernel->run(call, call.out.subspan(part.first_output, part.outputs), call.workspace,
                       watch ? watch->at(part.first_output, call.state.step().value_or(0)) : Watch{});
      if (part.reduced_output >= 0 && !call.statistics.empty())
        call.statistics[part.first_output + part.reduced_output] = of_all_ranks(comm, part.kernel->statistics());
    }
  };
  return action;
}

}  // namespace

void define_update(StepDefinitions& steps) {
  steps.push_back({"update", "assign formulas to fields, all at once: {field: formula, ...}", {}, plan_update});
}

}  // namespace tessella::detail
