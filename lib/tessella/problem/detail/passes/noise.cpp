#include <algorithm>

#include "tessella/problem/detail/passes/passes.hpp"

namespace tessella::detail {
namespace {

using NameSet = std::set<std::string>;

/// A field's new value, and what it is made from.
struct Flow {
  std::string target;
  NameSet sources;
  const Formula* formula = nullptr;
  bool counts_passes = false;  ///< whether `step` in it is the loop's own
};

bool meet(const NameSet& a, const NameSet& b) {
  return std::ranges::any_of(a, [&](const std::string& name) { return b.contains(name); });
}

/// For each step in the loop, those that it has all at once.
void gather_flows(const Step& loop, bool counts_passes, std::vector<std::vector<Flow>>& pass) {
  for (const Step& step : loop.body) {
    gather_flows(step, counts_passes && !step.repeats(), pass);
    std::vector<Flow>& flows = pass.emplace_back();
    if (step.kind->traits.assigns == KeyType::output) {
      for (const Keys::Entry& entry : step.keys.entries)
        flows.push_back({entry.key.word, names_read(entry), &std::get<Formula>(entry.value), counts_passes});
      const bool adds_to_fields = loop.evolves() && &step == loop.body.data();
      for (Flow& flow : std::span(flows).first(adds_to_fields ? flows.size() : 0)) flow.sources.insert(flow.target);
    } else if (!step.is_loop()) {
      for (const std::string& field : step.writes) flows.push_back({field, step.reads});
    }
  }
}

/// A call of `random` whose seed names nothing that is `changing`, or null.
const Expression* fixed_noise(const Syntax& syntax, const NameSet& changing) {
  for (const Expression& part : syntax.expressions) {
    const bool draws = part.kind == Expression::Kind::call && part.name == "random";
    if (draws && !meet(names_in(syntax, part.operands.at(0)), changing)) return &part;
  }
  return nullptr;
}

/// The fields that hold some of what `holding` did, after those flows. `source` adds its own.
NameSet spread(const NameSet& holding, const std::vector<Flow>& flows, const Flow* source) {
  NameSet after = holding;
  for (const Flow& flow : flows) {
    after.erase(flow.target);
    if (&flow == source || meet(flow.sources, holding)) after.insert(flow.target);
  }
  return after;
}

/// A field in which the source's values of two passes meet, or nothing.
std::string accumulator(const std::vector<std::vector<Flow>>& pass, const Flow& source) {
  NameSet earlier, later;
  for (const auto& flows : pass) earlier = spread(earlier, flows, &source);
  for (int again = 0; again < 2; ++again) {
    for (const auto& flows : pass) {
      earlier = spread(earlier, flows, nullptr);
      later = spread(later, flows, &source);
    }
  }
  const auto found = std::ranges::find_if(earlier, [&](const std::string& name) { return later.contains(name); });
  return found != earlier.end() ? *found : "";
}

std::string advice(const Step& loop, const Flow& flow) {
  const std::string frozen = ". For frozen noise, read a field: noise: {init: random(1)}";
  if (flow.counts_passes)
    return "For new noise in each pass, write random(step), or random(2 * step + 1) and the like for several" + frozen;
  return text("For new noise each time, write random(draw), with 'compute: {draw: 0}' before the loop on line ",
              loop.name.line, " and 'compute: {draw: draw + 1}' before this step", frozen);
}

void check_loop(const Step& loop, const NameSet& results) {
  std::vector<std::vector<Flow>> pass;
  gather_flows(loop, true, pass);
  for (const auto& flows : pass) {
    for (const Flow& flow : flows) {
      NameSet changing = results;
      if (flow.counts_passes) changing.insert("step");
      const Expression* noise = flow.formula != nullptr ? fixed_noise(flow.formula->syntax, changing) : nullptr;
      const std::string field = noise != nullptr ? accumulator(pass, flow) : "";
      if (field.empty()) continue;
      const std::string message = text("this gives the same numbers in every pass of the loop on line ", loop.name.line,
                                       ", and '", field, "' would take them in again and again. ", advice(loop, flow));
      flow.formula->with_caret([&] { throw FormulaError(message, noise->position); });
    }
  }
}

}  // namespace

void check_noise(const Trace& trace, const Schedule& schedule) {
  std::set<const Step*> checked;
  for (const Trace::Event& event : trace.events) {
    const bool repeats = event.kind == Trace::Event::Kind::loop_end && event.step->repeats() && event.passes > 1;
    if (repeats && checked.insert(event.step).second) check_loop(*event.step, schedule[*event.step].results);
  }
}

}  // namespace tessella::detail
