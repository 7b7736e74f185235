#include <algorithm>

#include "tessella/problem/detail/formulas/formula_kernel.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

namespace tessella::detail {
namespace {

/// Assignments that one kernel can make.
struct Group {
  std::vector<const Word*> names;
  std::vector<FieldFormula> formulas;

  bool takes(const FieldFormula& formula) const { return share_a_kernel(formulas, formula); }
  void add(const Word& name, const FieldFormula& formula) {
    names.push_back(&name);
    formulas.push_back(formula);
  }
};

struct Assignments {
  std::vector<Group> groups;
  Group copies;  ///< of bare fields, for which no cell moves
};

Assignments assignments_of(Planner& planner) {
  Assignments all;
  for (const Keys::Entry& entry : planner.keys.entries) {
    const FieldFormula formula = bind_assignment(planner, entry.key, std::get<Formula>(entry.value));
    if (const auto bare = formula.bare_field(); bare && planner.state.fields[*bare].now().type == formula.info.type) {
      all.copies.add(entry.key, formula);
      continue;
    }
    const auto found = std::ranges::find_if(all.groups, [&](const Group& group) { return group.takes(formula); });
    (found != all.groups.end() ? *found : all.groups.emplace_back()).add(entry.key, formula);
  }
  return all;
}

void add_outputs(Planner& planner, const Group& group) {
  for (std::size_t i = 0; i < group.names.size(); ++i) {
    const FieldFormula& formula = group.formulas[i];
    Contract::Write& write = planner.write(*group.names[i], formula.info);
    write.gaps = gap_sources(planner.state, formula.source->syntax, !formula.fields.empty());
    write.from_all_reads = false;
  }
}

/// The same assignments, copies too, for several passes at once.
StepWork plan_blocked(Planner& planner, const Assignments& all) {
  if (all.groups.size() != 1) return {};
  Group group = all.groups[0];
  for (std::size_t i = 0; i < all.copies.names.size(); ++i) {
    if (!group.takes(all.copies.formulas[i])) return {};
    group.add(*all.copies.names[i], all.copies.formulas[i]);
  }
  Fusion fusion;
  for (const Word* name : group.names) fusion.assigned.push_back(planner.field(*name));
  const auto kernel = std::make_shared<FormulaKernel>(planner, group.formulas, fusion);
  if (kernel->passes() == 1) return {};
  add_outputs(planner, group);
  Contract& contract = planner.contract;
  contract.algorithm = kernel->algorithm();
  contract.workspace = kernel->workspace_bytes();
  contract.passes = kernel->passes();
  contract.fused = text(contract.passes, " steps a pass");
  contract.watched = all.groups[0].names.size();
  return [kernel](const StepArguments& call) {
    kernel->run(call, {.out = call.out, .workspace = call.workspace, .watch = call.watch});
  };
}

/// A group's kernel, with its place among the step's outputs.
struct Part {
  std::shared_ptr<FormulaKernel> kernel;
  std::size_t first_output;
  std::size_t outputs;
  int reduced = -1;

  void run(const StepArguments& call) const {
    const Watch watch{call.watch.first != nullptr ? call.watch.first + first_output : nullptr, call.watch.tick};
    kernel->run(call, {.out = call.out.subspan(first_output, outputs), .workspace = call.workspace, .watch = watch});
    if (reduced >= 0) call.statistics[first_output + reduced] = kernel->statistics();
  }
};

Part plan_group(Planner& planner, const Group& group) {
  Contract& contract = planner.contract;
  Fusion fusion;
  for (int i = 0; i < std::ssize(group.names); ++i) {
    if (group.names[i]->word == planner.request.statistics_of) fusion.reduced = i;
  }
  Part part{std::make_shared<FormulaKernel>(planner, group.formulas, fusion), contract.writes.size(),
            group.names.size()};
  if (part.kernel->reduces()) {
    part.reduced = fusion.reduced;
    contract.fused = "the next reduce";
  }
  add_outputs(planner, group);
  for (const LinearRule& rule : part.kernel->linear())
    contract.linear.emplace_back(rule).field = contract.writes[part.first_output + rule.field].field;
  contract.workspace = std::max(contract.workspace, part.kernel->workspace_bytes());
  return part;
}

StepWork plan_update(StepSetup& setup) {
  Planner& planner = setup.planner();
  Contract& contract = planner.contract;
  const Assignments all = assignments_of(planner);
  if (planner.request.blocks_in_time) return plan_blocked(planner, all);

  std::vector<Part> parts(all.groups.size());
  std::ranges::transform(all.groups, parts.begin(), std::bind_front(plan_group, std::ref(planner)));
  setup.set_algorithm(parts.empty() ? "swap" : parts[0].kernel->algorithm());
  std::size_t output = contract.writes.size();
  if (planner.state.step()) contract.watched = output;
  add_outputs(planner, all.copies);
  for (const FieldFormula& copy : all.copies.formulas) {
    Contract::Write& write = contract.writes[output++];
    write.aliases = planner.read(copy.fields[0]);
    contract.linear.push_back({write.field, {{copy.fields[0], {}, 1, 0}}});
  }
  return [parts](const StepArguments& call) {
    for (const Part& part : parts) part.run(call);
  };
}

}  // namespace

StepKinds update_steps() {
  return {{.name = "update",
           .summary = "assign formulas to fields, all at once: {field: formula, ...}",
           .keys = {},
           .plan = plan_update,
           .traits = {.assigns = KeyType::output, .fuses = true}}};
}

}  // namespace tessella::detail
