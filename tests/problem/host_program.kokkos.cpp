#include "tessella/problem/problem.hpp"
#include "views.hpp"

namespace tessella::test {
namespace {

Resident counting(const Random::Placement& placement) {
  return {default_space(), Cells(SmallArray{2, {1, 2, 3}, {1, 2, 3, 4, 5, 6}}), Type::float32, placement};
}

TEST(HostProgram, ABoundViewEndsWithTheFieldsValue) {
  for (const Random::Placement& placement : {Random::Placement{{}, {}, 1}, left_placement, {{}, {0, 0, 2}, 2}}) {
    for (const int times : {0, 1, 2, 3}) {
      const Resident u = counting(placement);
      Problem problem = Problem::parse(
          "parameters: {n: 0}\nsteps: [{repeat: {times: n, steps: [{update: {old: u, u: 2 * u}}]}}, {reduce: {name: "
          "total, sum: u}}]",
          {"n=" + std::to_string(times)});
      problem.bind("u", strided<float**>(u));
      EXPECT_EQ(problem.run(Exec()).result("total"), 21 << times);
      EXPECT_EQ(u.read().values[4], 5 << times);
    }
  }
}

TEST(HostProgram, ABoundFieldKeepsItsShapeAndType) {
  const Resident u = counting({{}, {}, 1});
  const auto attempt = [&](const std::string& step, const auto& view) {
    Problem problem = Problem::parse("steps: [{update: {u: u + 1}}, " + step + "]");
    problem.bind("u", view);
    EXPECT_THROW(problem.run(Exec()), InputError) << step;
    EXPECT_EQ(u.read().values[0], 1);
  };
  attempt("{permute: {input: u, output: u, axes: [1, 0]}}", strided<float**>(u));
  attempt("{update: {b: u > 2}}, {dilate: {input: b, output: u, element: {box: 3}}}", strided<float**>(u));
  attempt("", strided<const float**>(u));
}

struct Scale {
  float factor;
  KOKKOS_FUNCTION float operator()(float v) const { return factor * v; }
};

StepKind scale_step(std::vector<const float*>& inputs) {
  return {"scale",
          "multiply a field",
          {{"input", "a float32 image"}, {"output", "the product"}, {"by", "the factor"}},
          [&inputs](StepSetup& setup) -> StepWork {
            const auto in = setup.input<float, 2>("input");
            const auto out = setup.output<float>("output", in);
            return [&inputs, in, out, factor = static_cast<float>(setup.number("by"))](const StepCall& call) {
              inputs.push_back(call.view(Exec(), in).data());
              transform("test", Exec(), call.view(Exec(), in), call.view(Exec(), out), Scale{factor});
            };
          }};
}

TEST(HostProgram, ItsOwnStepIsLikeAnyOther) {
  const Resident u = counting({{}, {}, 1});
  std::vector<const float*> inputs;
  const auto problem_with = [&](const std::string& keys) {
    Problem problem = Problem::parse("fields: {row: {values: [1]}}\nsteps:\n- scale: {" + keys +
                                     "}\n- probe: {name: last, field: v, at: [1, 2]}");
    problem.bind("u", strided<const float**>(u));
    problem.add_step(scale_step(inputs));
    return problem;
  };
  const Problem good = problem_with("input: u, output: v, by: 1 + 2");
  const Report report = good.run(Exec());
  EXPECT_EQ(report.result("last"), 18);
  EXPECT_EQ(inputs, std::vector<const float*>{u.array().at<float>({})}) << "the bound View is not copied";
  EXPECT_NE(report.json().find("\"scale\""), std::string::npos);
  EXPECT_NE(good.help("scale").find("the factor"), std::string::npos);
  expect_error("problem:3:", [&] { problem_with("input: u, output: v, bye: 3").run(Exec()); });
  expect_error("'by'", [&] { problem_with("input: u, output: v").run(Exec()); });
  expect_error("float32 of rank 2", [&] { problem_with("input: row, output: v, by: 3").run(Exec()); });
}

int allocations = 0;

TEST(HostProgram, ALongerRepeatAllocatesNoMore) {
  const auto count = [](int times) {
    const Problem problem = Problem::parse(
        "fields: {u: {shape: [9, 10, 11], init: random(1)}}\nsteps: [{repeat: {times: " + std::to_string(times) +
        ", steps: [{update: {u: u + 0.1 * laplacian(u)}}, {opening: {input: u, output: v, element: {ball: 2}}}]}}]");
    allocations = 0;
    // On Cuda, Kokkos reports an allocation of no bytes for each launch of teams.
    Kokkos::Tools::Experimental::set_allocate_data_callback(
        [](Kokkos_Profiling_SpaceHandle, const char*, const void*, std::uint64_t bytes) {
          allocations += bytes > 0 ? 1 : 0;
        });
    problem.run(Exec());
    Kokkos::Tools::Experimental::set_callbacks({});
    return allocations;
  };
  count(1);  // Kokkos makes its own scratch once
  EXPECT_EQ(count(40), count(2));
}

}  // namespace
}  // namespace tessella::test
