#include "tessella/problem/problem.hpp"
#include "views.hpp"

namespace tessella::test {
namespace {

template <class View>
struct Difference {
  View in;
  Unmanaged<double*> out;
  KOKKOS_FUNCTION void operator()(Index x) const { out(x) = in(2 * x + 4) - in(2 * x); }
};

/// Each second cell of u[2] - u[-2], over the spacing.
StepWork plan_coarse_difference(StepSetup& setup) {
  const auto in = setup.input<double, 1>("input", 2);
  ArrayInfo info = setup.info(in);
  info.shape[0] /= 2;
  info.spacing[0] *= 2;
  const FieldHandle<double, 1> out{setup.output("output", in, info)};
  return [=](const StepCall& call) {
    const Exec& exec = call.instance<Exec>();
    EXPECT_EQ(call.first_cell(in)[0], -2);
    const auto cells = call.view(exec, in);
    for_each("test", exec, call.view(exec, out), Difference<decltype(cells)>{cells, call.view(exec, out)});
  };
}

TEST(HostStep, GetsAHaloAndMakesAnotherShape) {
  Problem problem = Problem::parse(R"(
fields: {u: {values: [1, 2, 4, 8], spacing: 0.5, boundary: {x: [{constant: 7}, mirror]}}}
steps:
  - coarse: {input: u, output: v}
  - probe: {name: first, field: v, at: 0}
  - probe: {name: second, field: v, at: 1}
  - reduce: {name: last, max: x + 0 * v})");
  problem.add_step({"coarse", "", {{"input", ""}, {"output", ""}}, plan_coarse_difference});
  const Report report = problem.run(Exec());
  EXPECT_EQ(report.result("first"), 4 - 7);
  EXPECT_EQ(report.result("second"), 4 - 1);
  EXPECT_EQ(report.result("last"), 1);
}

TEST(HostStep, RunsAtIntervalsWithDefinitionsAndTheFacesOfTheMoment) {
  Problem problem = Problem::parse(R"(
define: {twice: 2 * t}
fields: {u: {shape: [4], boundary: {x: [{constant: twice}, mirror]}}}
steps:
  - evolve:
      rates: {u: 0}
      dt: 0.75
      to: 2
      steps:
        - coarse: {input: u, output: v, at: twice, interval: 1}
        - probe: {name: ends, field: v, points: [0, 2], interval: 1})");
  const auto plan = [](StepSetup& setup) {
    EXPECT_GE(setup.number("at"), 2);
    return plan_coarse_difference(setup);
  };
  problem.add_step({"coarse", "", {{"input", ""}, {"output", ""}, {"at", ""}, {"every", "", false}}, plan});
  EXPECT_EQ(problem.run(Exec()).values("ends"), (std::vector<double>{-2, 0, -4, 0}));
}

TEST(HostStep, TakesListsResultsAndAWorkspace) {
  Problem problem = Problem::parse(R"(
fields: {u: {values: [1, 2, 3]}}
steps:
  - reduce: {name: total, sum: u}
  - add: {numbers: [total, 10], by: total / 12, words: [a, b], name: sum})");
  const auto plan = [](StepSetup& setup) -> StepWork {
    const std::vector<double> numbers = setup.numbers("numbers");
    const double by = setup.number("by", 0.25);
    if (by >= 1) setup.refuse("by", "too much");
    EXPECT_EQ(setup.words("words"), (std::vector<std::string>{"a", "b"}));
    setup.set_workspace(1 << 20);
    return [=, sum = setup.result("name")](const StepCall& call) {
      EXPECT_NE(call.workspace(), nullptr);
      call.set(sum, by * (numbers[0] + numbers[1]));
    };
  };
  problem.add_step({"add", "", {{"numbers", ""}, {"by", ""}, {"words", ""}, {"name", ""}}, plan});
  EXPECT_GE(problem.check().summary().peak_bytes, 1U << 20);
  EXPECT_EQ(problem.run(Exec()).result("sum"), 8);
}

TEST(HostStep, NeedsNoKeys) {
  Problem problem = Problem::parse("steps: [{tick: {}}, {tick: }, tick, {repeat: {times: 2, steps: [tick]}}]");
  int ticks = 0;
  problem.add_step({"tick", "", {}, [&](StepSetup&) { return [&](const StepCall&) { ++ticks; }; }});
  problem.check();
  EXPECT_EQ(ticks, 0);
  problem.run(Exec());
  EXPECT_EQ(ticks, 5);
}

}  // namespace
}  // namespace tessella::test
